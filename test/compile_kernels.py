"""Compiles, with no GPU, each kernel that the full size launches. Takes a capability, processors and shared bytes."""

import json
import sys
from dataclasses import replace

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime.jit import create_function_from_signature

from pi05_ros.engines.engine import Engine
from pi05_ros.engines.kernels.ops import Gpu, TritonOps
from pi05_ros.engines.quantised import quantise
from pi05_ros.model.config import SIZES
from pi05_ros.model.weights import empty_network

capability, *gpu = map(int, sys.argv[1:])
target, binaries = GPUTarget("cuda", capability, 32), {}
backend = make_backend(target)


class Compiler(TritonOps):
    def launch(self, kernel, grid, *arguments, **constants):
        """Specialises on the arguments as a real launch does, since alignment decides how loads are made."""
        constants["enable_fp_fusion"] = True
        bind = create_function_from_signature(kernel.signature, kernel.params, backend)
        options, signature, constexprs, attributes = kernel._pack_args(
            backend, constants, *bind(*arguments, **constants)
        )
        if (key := repr((kernel, signature, constexprs, attributes))) not in binaries:
            binary = triton.compile(ASTSource(kernel, signature, constexprs, attributes), target, options.__dict__)
            binaries[key] = {
                "name": binary.name,
                "constants": constants,
                "shared_bytes": binary.metadata.shared,
                "instructions": [name for name in ("wgmma", "mma.sync", "cp.async") if name in binary.asm["ptx"]],
            }


network = empty_network(replace(SIZES["full"], depth=2, flow_steps=1), torch.bfloat16)
engine = Engine(network, "triton", network.using(Compiler(Gpu(*gpu))))
for dtype in ("bfloat16", "fp8")[: 1 + (capability >= 89)]:
    if dtype == "fp8":
        quantise(network, dtype)
    with torch.device("meta"):
        images, slots, tokens = torch.empty(3, 224, 224, 3), torch.arange(3), torch.arange(128)[None]
        for method in ("guided", "pinned"):
            engine._action_pass(method, images, slots, tokens, tokens > 0, *torch.empty(3, 50, 32))
        cache = engine._prefix_pass(*engine._vision_pass(images, slots), tokens, tokens > 0)
        for count in (1, 32):
            engine._decode_pass(tokens[:, :count], slots[:1], *cache)
print(json.dumps(list(binaries.values())))
