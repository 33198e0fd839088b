"""Low-rank adapters, which are merged into the weights when a checkpoint is written."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pi05_ros.model.network import Network

DOWN, UP = "lora_down", "lora_up"
_ADAPTED = ("vision.blocks.", "language.", "expert.", "modulator")


class Adapted(nn.Linear):
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__(base.in_features, base.out_features, device="meta")
        self.weight, self.bias = base.weight, base.bias
        self.lora_down = nn.Parameter(torch.randn(rank, base.in_features) * base.in_features**-0.5)
        self.lora_up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        change = F.linear(x, self.lora_down).flatten(0, -2)
        return torch.addmm(super().forward(x).flatten(0, -2), change, self.lora_up.T).unflatten(0, x.shape[:-1])


def large_linears(network: Network) -> dict[str, nn.Linear]:
    return {name: it for name, it in network.named_modules() if isinstance(it, nn.Linear) and name.startswith(_ADAPTED)}


def add_adapters(network: Network, rank: int, whole: Sequence[str]) -> None:
    """Freezes the network and adapts its large matrices, but for names that begin with one of `whole`."""
    for name, parameter in network.named_parameters():
        if parameter.requires_grad_(name.startswith(tuple(whole))).requires_grad:
            parameter.data = parameter.data.float()
    for name, linear in large_linears(network).items():
        if not linear.weight.requires_grad:
            network.set_submodule(name, Adapted(linear, rank))
