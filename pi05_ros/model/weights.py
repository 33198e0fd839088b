"""Builds networks from stored tensors, or at random."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from tqdm import tqdm

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.network import Network


class Store(Protocol):
    """Stored tensors, which are read one by one."""

    path: Path
    shapes: dict[str, tuple[int, ...]]
    dtype: torch.dtype  # bfloat16 if that holds the large ones without loss, and otherwise float32

    def stream(self, names: set[str], dtype: torch.dtype) -> Iterator[tuple[str, Tensor]]:
        """In any order. They are bound for `dtype`, but may come in any."""


class Weights(NamedTuple):
    """Attributes:
    layout: for each of our tensors, the stored ones that are joined along the first axis to make it; or its namesake.
    ignored: stored tensors that nothing needs.
    """

    store: Store
    layout: Mapping[str, Sequence[str]] | None = None
    ignored: frozenset[str] = frozenset()


def empty_network(config: NetworkConfig, dtype: torch.dtype = torch.float32) -> Network:
    """A network of shapes alone, which takes no memory."""
    with torch.device("meta"):
        return Network(config).cast(dtype)


def check_weights(config: NetworkConfig, weights: Weights) -> None:
    """Strict: a missing, surplus or misshapen tensor is an error that names it."""
    wanted, shapes, path = places(empty_network(config), weights.layout), weights.store.shapes, weights.store.path
    missing, unknown = wanted.keys() - shapes.keys(), shapes.keys() - wanted.keys() - weights.ignored
    if missing or unknown:
        problems = [
            f"{problem} tensor {min(names)}"
            for problem, names in (("lack", missing), ("have an unknown", unknown))
            if names
        ]
        raise Pi05Error(f"{path}: the weights {', and '.join(problems)}")
    for name, place in wanted.items():
        if shapes[name] != place.shape:
            raise Pi05Error(f"{path}: tensor {name} has shape {list(shapes[name])}, not {list(place.shape)}")


@torch.no_grad()
def load_network(config: NetworkConfig, weights: Weights, dtype: torch.dtype, device: str) -> Network:
    """Copies each stored tensor straight into its place, so that the weights are never held twice."""
    network = empty_network(config, dtype).to_empty(device=device)
    parts = places(network, weights.layout)
    total = sum(place.nbytes for place in parts.values())
    with tqdm(desc="loading weights", total=total, unit="B", unit_scale=True, delay=1, mininterval=1) as progress:
        for name, tensor in weights.store.stream(set(parts), dtype):
            if not tensor.is_floating_point() or not math.isfinite(parts[name].copy_(tensor).sum()):
                raise Pi05Error(f"{weights.store.path}: tensor {name} is not finite floating point")
            progress.update(parts[name].nbytes)
            del tensor
    return network


def places(network: Network, layout: Mapping[str, Sequence[str]] | None) -> dict[str, Tensor]:
    """The part of a parameter that each stored tensor fills."""
    found, config = dict[str, Tensor](), network.config
    for name, parameter in network.named_parameters():
        sources = layout[name] if layout else [name]
        if len(sources) == 3 and name.endswith("qkv.weight") and not name.startswith("vision"):
            parts = parameter.data.split([config.heads * config.head_size, config.head_size, config.head_size])
        else:
            parts = parameter.data.tensor_split(len(sources))
        found |= dict(zip(sources, parts, strict=True))
    return found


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
