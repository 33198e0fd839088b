"""Eight-bit versions of the language model's MLPs, which hold three quarters of an action pass's work."""

import torch
from torch import Tensor, nn

from pi05_ros.engines.devices import QUANTISED
from pi05_ros.model.network import Network

_ROWS = 64  # at a time, so that the float32 copy stays small


def quantise_rows(x: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Eight-bit rows, and the float32 (rows, 1) scales that restore them."""
    largest = torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True)).float().clamp(min=1e-12)
    scales = largest / (torch.finfo if dtype.is_floating_point else torch.iinfo)(dtype).max
    small = torch.empty_like(x, dtype=dtype)
    for rows, by, into in zip(*(tensor.split(_ROWS) for tensor in (x, scales, small)), strict=True):
        into.copy_(rows / by if dtype.is_floating_point else (rows / by).round_())
    return small, scales


class QuantisedLinear(nn.Module):
    """Each output has a fixed scale, and each token's is found as it comes."""

    weight: Tensor
    scales: Tensor

    def __init__(self, linear: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.out_features = linear.out_features
        weight, scales = quantise_rows(linear.weight.detach(), dtype)
        self.register_buffer("weight", weight)
        self.register_buffer("scales", scales[:, 0])

    def forward(self, x: Tensor) -> Tensor:
        return self.product(*quantise_rows(x.flatten(0, -2), self.weight.dtype)).to(x.dtype).unflatten(0, x.shape[:-1])

    def product(self, rows: Tensor, scales: Tensor, outputs: slice = slice(None)) -> Tensor:
        """Some of the `outputs`, in float32, for what `quantise_rows` gave."""
        weight = self.weight[outputs]
        # FP8 is fast only through the kernels. This gives the same numbers anywhere.
        product = torch._int_mm(rows, weight.T) if weight.dtype == torch.int8 else rows.bfloat16() @ weight.bfloat16().T
        return product.float().mul_(self.scales[outputs]).mul_(scales)


def quantise(network: Network, dtype: str) -> None:
    for block in network.language:
        block.gate_up, block.down = (
            QuantisedLinear(linear, QUANTISED[dtype]) for linear in (block.gate_up, block.down)
        )
