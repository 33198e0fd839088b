"""The processes that `torchrun` starts, among which FSDP shards the weights; or just this one.

What sharding needs is imported late, since some builds of torch, such as a Jetson's, lack it.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from pi05_ros.engines.devices import choose_device
from pi05_ros.train.lora import large_linears
from pi05_ros.train.objective import Objective

_PATIENCE = timedelta(days=1)  # for another machine to read its datasets


class Team(NamedTuple):
    device: str
    rank: int = 0
    size: int = 1

    def place(self, objective: Objective, dtype: torch.dtype) -> None:
        """Moves it to the device. With several processes, each keeps only its share."""
        if self.size == 1:
            objective.to(self.device)
            return
        from torch.distributed.device_mesh import init_device_mesh
        from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

        warnings.filterwarnings("ignore", "FSDP2-wrapped module .* returned a view")  # nothing changes one in place
        mesh = init_device_mesh(torch.device(self.device).type, (self.size,))
        for linear in large_linears(objective.network).values():
            fully_shard(linear, mesh=mesh, mp_policy=MixedPrecisionPolicy(dtype, torch.float32))
        fully_shard(objective, mesh=mesh)

    def summed(self, tensor: Tensor) -> Tensor:
        if self.size > 1:
            dist.all_reduce(tensor)
        return tensor


@contextmanager
def assembled(device: str) -> Iterator[Team]:
    device = choose_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team(device)
        return
    if device != "cpu":
        torch.cuda.set_device(device := choose_device(f"cuda:{os.environ['LOCAL_RANK']}"))
    dist.init_process_group("gloo" if device == "cpu" else "nccl", timeout=_PATIENCE)
    try:
        yield Team(device, dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()


def whole(tensor: Tensor) -> Tensor:
    """Every process must ask for a sharded tensor at once."""
    plain: Any = tensor.detach()
    return plain.full_tensor() if hasattr(plain, "full_tensor") else plain


def shared_like(tensor: Tensor, model: Any) -> Tensor:
    """The inverse of `whole`: placed and sharded as `model` is."""
    tensor = tensor.to(model.device)
    if not hasattr(model, "full_tensor"):
        return tensor
    from torch.distributed.tensor import distribute_tensor

    return distribute_tensor(tensor, model.device_mesh, model.placements, src_data_rank=None)
