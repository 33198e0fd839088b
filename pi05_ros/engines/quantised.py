"""Eight-bit versions of the language model's MLPs, which hold three quarters of an action pass's work."""

import torch
from torch import Tensor, nn

from pi05_ros.engines.devices import QUANTISED
from pi05_ros.model.network import Network


def quantise_rows(x: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Eight-bit rows, and the float32 (rows, 1) scales that restore them."""
    largest = torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True)).float().clamp(min=1e-12)
    scales = largest / (torch.finfo if dtype.is_floating_point else torch.iinfo)(dtype).max
    scaled = x / scales
    return (scaled if dtype.is_floating_point else scaled.round_()).to(dtype), scales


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
        rows, scales = quantise_rows(x.flatten(0, -2), self.weight.dtype)
        if self.weight.dtype == torch.int8:
            product = torch._int_mm(rows, self.weight.T)
        else:  # FP8 is fast only through the kernels. This gives the same numbers anywhere.
            product = rows.to(x.dtype) @ self.weight.to(x.dtype).T
        return (product * self.scales).mul_(scales).to(x.dtype).unflatten(0, x.shape[:-1])


def quantise(network: Network, dtype: str) -> None:
    for block in network.language:
        block.gate_up, block.down = (
            QuantisedLinear(linear, QUANTISED[dtype]) for linear in (block.gate_up, block.down)
        )
