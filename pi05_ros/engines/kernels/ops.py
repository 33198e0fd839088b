"""Shapes the kernels' tiles to the GPU, and launches them: eight launches for a layer of the expert."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from triton import cdiv, next_power_of_2

from pi05_ros.engines.kernels import attention, matmul, rows
from pi05_ros.model.ops import EPSILON, KeysAndValues, Norm, Ops, Rotation

_FEW_ROWS = 64  # up to here, a product's time goes into reading its weights
_MAX_SPLITS = 16


class Gpu(NamedTuple):
    processors: int
    shared_bytes: int  # for one program

    @classmethod
    def of(cls, device: str) -> "Gpu":
        properties: Any = torch.cuda.get_device_properties(device)
        return cls(properties.multi_processor_count, properties.shared_memory_per_block_optin)


class TritonOps(Ops):
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu

    def launch(self, kernel: Any, grid: tuple[int, ...], *arguments: Any, **constants: Any) -> None:
        with torch.cuda.device_of(arguments[0]):
            kernel[grid](*arguments, **constants, enable_fp_fusion=True)

    def project(self, x: Tensor, qkv: nn.Linear, turn: Rotation) -> tuple[Tensor, Tensor, Tensor]:
        size = turn[0].shape[-1]
        heads = self._product(x, qkv, matmul.ROTATE, size // 2, turn).unflatten(-1, (-1, size))
        return heads[:, :, :-2], heads[:, :, -2], heads[:, :, -1]

    def gated(self, x: Tensor, gate_up: nn.Linear) -> Tensor:
        return self._product(x, gate_up, matmul.GATE, gate_up.out_features // 2)

    def merge(
        self, x: Tensor, branch: Tensor, out: nn.Linear, gate: Tensor | None, norm: Norm
    ) -> tuple[Tensor, Tensor]:
        _, tokens, width = x.shape
        if tokens > _FEW_ROWS and isinstance(out, nn.Linear):
            partials = out(branch)  # a large product with nothing to fuse is cuBLAS's
        else:
            partials = self._product(branch, out, matmul.PARTIAL, width // 2)
        tables = [None if table is None else table.contiguous() for table in (gate, *norm)]
        total, normed = x.new_empty(x.shape), x.new_empty(x.shape)
        self.launch(
            rows.merge_and_norm,
            (tokens,),
            *(x.contiguous(), partials, *tables, total, normed, tokens),
            EPSILON=EPSILON,
            WIDTH=width,
            TABLE_STRIDE=width if norm[0].numel() > width else 0,
            SPLITS=len(partials),
            BLOCK=next_power_of_2(width),
            num_warps=8,
        )
        return total, normed

    def attend(self, q: Tensor, k: Tensor, v: Tensor, visible: Tensor, past: KeysAndValues | None) -> Tensor:
        _, tokens, heads, size = q.shape
        count, keys, features = tokens * heads, visible.shape[-1], max(next_power_of_2(size), 16)
        block_m, block_n = 16 if count <= 16 else 64, 64 if self._gpu.shared_bytes > 200_000 else 32
        blocks = cdiv(count, block_m)
        split_keys = block_n * cdiv(keys, block_n * min(max(self._gpu.processors // blocks, 1), _MAX_SPLITS))
        splits = cdiv(keys, split_keys)
        partials, logs = q.new_empty(splits, tokens, heads * size), q.new_empty(splits, count, dtype=torch.float32)
        past_k, past_v = (tensor.contiguous() for tensor in past) if past else (k, v)
        self.launch(
            attention.attend_split,
            (blocks, splits),
            *(q, k, v, past_k, past_v, visible.contiguous(), partials, logs, count, keys - tokens, keys, split_keys),
            SCALE=math.log2(math.e) / math.sqrt(size),
            HEADS=heads,
            SIZE=size,
            STRIDE=(heads + 2) * size,
            PER_TOKEN=visible.shape[1] > 1,
            BLOCK_M=block_m,
            BLOCK_N=block_n,
            BLOCK_SIZE=features,
            num_warps=4,
            num_stages=2,
        )
        if splits == 1:
            return partials
        mixed = q.new_empty(1, tokens, heads * size)
        arguments = (partials, logs, mixed, count, splits)
        self.launch(
            attention.join_splits, (count,), *arguments, SIZE=size, BLOCK_SPLITS=_MAX_SPLITS, BLOCK_SIZE=features
        )
        return mixed

    def _product(self, x: Tensor, linear: Any, mode: Any, half: int, turn: Rotation | None = None) -> Tensor:
        """See `paired_matmul`. `linear` may be a `QuantisedLinear` of FP8."""
        x, weight, tokens, dtype = x.contiguous(), linear.weight, x.shape[1], x.dtype
        outputs, inputs = weight.shape
        scales: tuple[Tensor | None, Tensor | None] = (None, None)
        if not isinstance(linear, nn.Linear):
            small, scales = (
                x.new_empty(x.shape, dtype=weight.dtype),
                (x.new_empty(tokens, dtype=torch.float32), linear.scales),
            )
            self.launch(
                rows.quantise_fp8,
                (tokens,),
                x,
                small,
                scales[0],
                WIDTH=inputs,
                BLOCK=next_power_of_2(inputs),
                num_warps=8,
            )
            x = small
        block_m, block_n, block_k = self._tile(tokens, outputs // 2, weight.element_size(), mode == matmul.PARTIAL)
        programs, splits = (cdiv(tokens, block_m), cdiv(outputs // 2, block_n)), 1
        while (
            mode == matmul.PARTIAL
            and 2 * splits * math.prod(programs) <= self._gpu.processors
            and 2 * splits <= _MAX_SPLITS
            and inputs % (2 * splits * block_k) == 0
        ):
            splits *= 2
        out = x.new_empty(
            splits, tokens, half if mode == matmul.GATE else outputs, dtype=dtype if splits == 1 else torch.float32
        )
        stage_bytes = (block_m + 2 * block_n) * block_k * weight.element_size()
        self.launch(
            matmul.paired_matmul,
            (*programs, splits),
            *(x, weight, out, *scales, *(turn or (None, None)), tokens),
            N=outputs,
            K=inputs,
            HALF=half,
            MODE=mode.value,
            SPLIT_K=inputs // splits,
            BLOCK_M=block_m,
            BLOCK_N=block_n,
            BLOCK_K=block_k,
            num_warps=8 if block_m > _FEW_ROWS else 4,
            num_stages=min(self._gpu.shared_bytes // stage_bytes, 4),
        )
        return out

    def _tile(self, tokens: int, pairs: int, item_bytes: int, splittable: bool) -> tuple[int, int, int]:
        """Rows, column pairs and inputs: the widest tile that still gives nearly every processor work."""
        few = tokens <= _FEW_ROWS
        block_m = (16 if tokens <= 16 else 64) if few else 128
        widths = (32, 16) if few else (128, 64) if self._gpu.shared_bytes > 200_000 else (64,)
        filling = (n for n in widths if cdiv(tokens, block_m) * cdiv(pairs, n) >= 0.9 * self._gpu.processors)
        block_n = widths[0] if few and splittable else next(filling, widths[-1])
        return block_m, block_n, (256 if few else 128) // item_bytes
