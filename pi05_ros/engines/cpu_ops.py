"""Operations for a wide network on a CPU."""

import ctypes

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pi05_ros.engines.quantised import QuantisedLinear, quantise_rows
from pi05_ros.model.ops import Ops

_COLUMNS = 1024
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Has the C library keep up to 512 MiB. Otherwise each layer's tensors are mapped in anew, page by page."""
    if tune := getattr(ctypes.CDLL(None), "mallopt", None):
        tune(_M_TRIM_THRESHOLD, 512 << 20)
        tune(_M_MMAP_THRESHOLD, 32 << 20)


class CpuOps(Ops):
    def gated(self, x: Tensor, gate_up: nn.Linear) -> Tensor:
        """A block of columns at a time, so that the products stay in the cache."""
        half = gate_up.out_features // 2
        if x.shape[1] * half < _COLUMNS**2:
            return super().gated(x, gate_up)
        small = quantise_rows(x[0], gate_up.weight.dtype) if isinstance(gate_up, QuantisedLinear) else None

        def product(start: int, stop: int) -> Tensor:
            if isinstance(gate_up, QuantisedLinear) and small:
                return gate_up.product(*small, slice(start, stop))
            return F.linear(x[0], gate_up.weight[start:stop])

        out = x.new_empty(*x.shape[:2], half)
        for start in range(0, half, _COLUMNS):
            stop = min(start + _COLUMNS, half)
            gate = F.gelu(product(start, stop), approximate="tanh")
            torch.mul(gate, product(half + start, half + stop), out=out[0, :, start:stop])
        return out
