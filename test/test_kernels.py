"""The Triton kernels against the plain operations: on a GPU if there is one, and otherwise in Triton's interpreter.

The interpreter's bfloat16 products are wrong, so these use float16 and float32.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from pi05_ros.engines.choice import disagreement, random_inputs, relative_rms
from pi05_ros.engines.engine import Engine
from pi05_ros.engines.kernels.ops import Gpu, TritonOps
from pi05_ros.engines.quantised import QuantisedLinear
from pi05_ros.model.config import SIZES
from pi05_ros.model.ops import Ops, rotation
from pi05_ros.model.weights import random_network

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
GPUS = [Gpu.of("cuda")] if DEVICE == "cuda" else [Gpu(132, 232_448), Gpu(4, 101_376)]


@pytest.fixture(params=GPUS, ids=lambda gpu: f"{gpu.processors} processors")
def kernels(request):
    torch.manual_seed(0)
    return TritonOps(request.param)


def draw(*shape):
    return torch.randn(shape, device=DEVICE, dtype=torch.float16)


def linear(inputs, outputs):
    return torch.nn.Linear(inputs, outputs, bias=False).to(DEVICE, torch.float16).requires_grad_(False)


def agree(kernels, operation, *arguments, limit=2e-3):
    ours, plain = (getattr(ops, operation)(*arguments) for ops in (kernels, Ops()))
    for actual, expected in zip(ours, plain, strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        assert relative_rms(actual.float().cpu().numpy(), expected.float().cpu().numpy()) < limit


@pytest.mark.parametrize("tokens", [1, 50, 139])
@pytest.mark.parametrize(("width", "size"), [(256, 64), (72, 48)])
def test_projecting_and_gating(kernels, tokens, width, size):
    x, turn = draw(1, tokens, width), rotation(700 + torch.arange(tokens, device=DEVICE)[None], size)
    agree(kernels, "project", x, linear(width, 4 * size), turn)
    agree(kernels, "gated", x, linear(width, 6 * size))


@pytest.mark.parametrize(("tokens", "tables"), [(1, 0), (10, 1), (50, 50), (70, 0)])
@pytest.mark.parametrize(("inputs", "width"), [(1024, 64), (200, 72)])
def test_merging_a_branch(kernels, tokens, tables, inputs, width):
    gate, gain, shift = draw(1, max(tables, 1), 3, width).float().unbind(2)
    gate, shift = (gate, shift) if tables else (None, None)
    agree(kernels, "merge", draw(1, tokens, width), draw(1, tokens, inputs), linear(inputs, width), gate, (gain, shift))


@pytest.mark.parametrize(
    ("tokens", "past", "causal"), [(1, 300, True), (7, 200, True), (50, 203, False), (90, 0, False)]
)
@pytest.mark.parametrize("size", [48, 64])
def test_attention_with_whole_splits_of_padding(kernels, tokens, past, causal, size):
    heads = draw(1, tokens, 5, size)
    keys = torch.arange(past + tokens, device=DEVICE)
    visible = ((keys < 60) | (keys >= max(past, 70)))[None, None]
    if causal:
        visible = visible & (keys <= keys[past:, None])
    cache = (draw(1, past, size), draw(1, past, size)) if past else None
    agree(kernels, "attend", heads[:, :, :3], heads[:, :, 3], heads[:, :, 4], visible, cache)


@pytest.mark.skipif(DEVICE == "cuda" and torch.cuda.get_device_capability() < (8, 9), reason="the GPU has no FP8")
@pytest.mark.parametrize("tokens", [3, 70])
def test_fp8(kernels, tokens):
    def exact(*shape):
        """Rows of different scales that need no rounding, in which the interpreter loses the carry."""
        values = (64 * draw(1, *shape)).to(torch.float8_e4m3fn).half()
        values[..., 5] = -448
        return values / 2 ** torch.randint(5, 8, (1, tokens, 1), device=DEVICE)

    gate_up, down = (QuantisedLinear(linear(*shape), torch.float8_e4m3fn) for shape in ((256, 128), (512, 64)))
    agree(kernels, "gated", exact(tokens, 256), gate_up, limit=0.01)
    agree(kernels, "merge", draw(1, tokens, 64), exact(tokens, 512), down, None, (draw(64).float(), None), limit=0.01)


def test_a_whole_network_on_the_kernels():
    config = replace(SIZES["nano"], depth=2, flow_steps=2)
    network = random_network(config, torch.float32, DEVICE)
    fast, plain = Engine(network, "triton", network.using(TritonOps(GPUS[-1])), text_bucket=64), Engine(network)
    assert disagreement(fast, plain) < 5e-3
    inputs = random_inputs(config, np.random.default_rng(1), 2, 9)
    pinned = ("pinned", inputs[3] / 2, np.tile(np.arange(50)[:, None] < 10, 32).astype(np.float32))
    assert relative_rms(fast.actions(*inputs, pinned), plain.actions(*inputs, pinned)) < 5e-3


@pytest.mark.parametrize(
    ("capability", "processors", "shared_bytes"),
    [(80, 108, 166_912), (87, 16, 166_912), (89, 128, 101_376), (90, 132, 232_448)],
)
def test_every_full_size_launch_compiles_and_fits(capability, processors, shared_bytes):
    environment = {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"}
    command = [
        sys.executable,
        Path(__file__).with_name("compile_kernels.py"),
        *map(str, (capability, processors, shared_bytes)),
    ]
    binaries = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)
    assert {binary["name"] for binary in binaries} >= {"paired_matmul", "attend_split", "merge_and_norm"}
    for binary in binaries:
        assert binary["shared_bytes"] <= shared_bytes, binary
        if binary["name"] in ("paired_matmul", "attend_split"):
            hopper = capability == 90 and binary["constants"]["BLOCK_M"] >= 64
            assert ("wgmma" if hopper else "mma.sync") in binary["instructions"], binary
            assert "cp.async" in binary["instructions"], binary  # loads are pipelined
