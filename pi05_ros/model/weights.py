"""Builds networks from stored tensors, or at random."""

from collections.abc import Mapping

import torch
from torch import Tensor

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.network import Network


def empty_network(config: NetworkConfig, dtype: torch.dtype = torch.float32) -> Network:
    """A network of shapes alone, which takes no memory."""
    with torch.device("meta"):
        return Network(config).cast(dtype)


@torch.no_grad()
def load_network(config: NetworkConfig, tensors: Mapping[str, Tensor], dtype: torch.dtype, device: str) -> Network:
    """Strict: a missing, surplus, misshapen or non-finite tensor is an error that names it."""
    network = empty_network(config, dtype)
    wanted = dict(network.named_parameters())
    for problem, names in (("lack", wanted.keys() - tensors.keys()), ("have an unknown", tensors.keys() - wanted)):
        if names:
            raise Pi05Error(f"the weights {problem} tensor {min(names)}")
    for name, parameter in wanted.items():
        if tensors[name].shape != parameter.shape:
            raise Pi05Error(f"tensor {name} has shape {list(tensors[name].shape)}, not {list(parameter.shape)}")
    for name, parameter in network.to_empty(device=device).named_parameters():
        if not parameter.copy_(tensors[name]).sum().isfinite():
            raise Pi05Error(f"tensor {name} is not finite")
    return network


@torch.no_grad()
def random_network(config: NetworkConfig, dtype: torch.dtype, device: str, seed: int = 0) -> Network:
    """Weights for timing and testing, of a scale that keeps activations in range."""
    network = empty_network(config, dtype).to_empty(device=device)
    # Drawing billions of numbers takes a minute on a CPU, so one prime-length pool is repeated.
    pool = torch.randn(1_000_003, generator=torch.Generator().manual_seed(seed)).to(device)
    for index, parameter in enumerate(network.parameters()):
        scale = parameter[0].numel() ** -0.5 if parameter.dim() > 1 else 0.02
        values = (pool.roll(7919 * index) * scale).to(parameter.dtype)
        for piece in parameter.view(-1).split(len(pool)):
            piece.copy_(values[: len(piece)])
    return network
