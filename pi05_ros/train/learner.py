"""A network set up to learn, and one step of that."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from pi05_ros.engines.devices import has_bfloat16
from pi05_ros.errors import Pi05Error
from pi05_ros.train.batches import Batch
from pi05_ros.train.objective import Objective
from pi05_ros.train.optimiser import Optimiser
from pi05_ros.train.recipe import Recipe
from pi05_ros.train.team import Team


def compute_dtype(recipe: Recipe, device: str) -> torch.dtype:
    halved = has_bfloat16(device) if recipe.dtype == "auto" else recipe.dtype == "bfloat16"
    return torch.bfloat16 if halved else torch.float32


class Learner:
    def __init__(self, objective: Objective, recipe: Recipe, team: Team, compiled: bool = False) -> None:
        self._team, self._dtype, network = team, compute_dtype(recipe, team.device), objective.network
        if recipe.gradient_checkpointing:
            for block in (*network.vision.blocks, *network.language, *network.expert):
                block.forward = partial(checkpoint, block.forward, use_reentrant=False, preserve_rng_state=False)
        team.place(objective, self._dtype)
        self.objective, self.optimiser, self._compiled = objective, Optimiser(objective, recipe), compiled
        self._losses: Callable[..., dict[str, Tensor]] = objective
        if compiled:
            self._losses = torch.compile(objective, options={"cpp.use_decompose_tanh": True})

    def step(self, step: int, batches: Sequence[Batch], flow_weight: float, rate: float) -> dict[str, float]:
        """Returns each term of the loss, and the gradient's norm."""
        team, totals = self._team, dict[str, Tensor]()
        for batch in (it.to(team.device) for it in batches):
            for tensor in (
                it[key] for it in batch.groups for key in ("prompt", "answer") if key in it and self._compiled
            ):
                torch._dynamo.maybe_mark_dynamic(tensor, 1)
            with torch.autocast(torch.device(team.device).type, torch.bfloat16, enabled=self._dtype == torch.bfloat16):
                losses = self._losses(batch, flow_weight)
            # FSDP averages the processes' gradients, but each loss is already a share of the whole.
            (team.size * torch.stack(list(losses.values())).sum()).backward()
            totals |= {name: totals.get(name, 0) + loss.detach() for name, loss in losses.items()}
        figures = dict(zip(totals, team.summed(torch.stack(list(totals.values()))).tolist(), strict=True))
        if not (norm := self.optimiser.step(step, rate)) < float("inf"):
            raise Pi05Error(f"the gradient is not finite at step {step}; lower the recipe's learning_rate")
        return figures | {"gradient_norm": norm}
