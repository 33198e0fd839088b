"""A run's folder: the checkpoint that serves, and the state that resumes."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pi05_ros.errors import Pi05Error
from pi05_ros.files import replacing
from pi05_ros.model.fast import Fast
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.formats.own import save_own
from pi05_ros.policy.formats.tensor_file import TensorFile, save_tensors
from pi05_ros.train.lora import DOWN, UP
from pi05_ros.train.objective import Objective
from pi05_ros.train.optimiser import Optimiser
from pi05_ros.train.team import Team, whole

STATE_FILE, LOGS = "training_state.safetensors", "logs"
STATE_VERSION = "2"


class RunFolder:
    """Refuses a folder that holds anything but this same run.

    Attributes:
        step: how far the run has come.
    """

    def __init__(self, out: Path, team: Team) -> None:
        self._out, self._team, self._run = out, team, ""
        self._saved = TensorFile(out / STATE_FILE).metadata if (out / STATE_FILE).is_file() else None
        # A writer that was killed leaves hidden files.
        if self._saved is None and (out.is_file() or any(it.name != LOGS for it in out.glob("[!.]*"))):
            raise Pi05Error(f"{out} already exists, and holds no run to resume")
        if self._saved is not None and self._saved.get("format_version") != STATE_VERSION:
            raise Pi05Error(
                f"{out} holds a run of another release; to go on from it, give it as --init with a new --out"
            )
        self.step = int(self._saved["step"]) if self._saved else 0

    def claim(self, settings: dict[str, Any]) -> None:
        """Raises if the run that it holds had other `settings`."""
        self._run = json.dumps(settings, sort_keys=True, default=str)
        before, now = json.loads(self._saved["run"] if self._saved else self._run), json.loads(self._run)
        for key in now:
            if before.get(key) != now[key]:
                how = "differs" if isinstance(now[key], list | dict) else f"is {before.get(key)}, not {now[key]}"
                raise Pi05Error(f"{self._out} holds a run whose {key} {how}; choose another folder")

    def restore(self, optimiser: Optimiser) -> None:
        file = TensorFile(self._out / STATE_FILE)
        optimiser.restore(file.stream(set(file.shapes)))

    def save_state(self, step: int, optimiser: Optimiser, fast: Fast | None) -> None:
        if tensors := self._collect(optimiser.tensors()):
            notes = {"format_version": STATE_VERSION, "run": self._run, "step": str(step)}
            with replacing(self._out / STATE_FILE) as path:
                save_tensors(tensors, path, notes | ({"fast": json.dumps(fast.merges)} if fast else {}))

    def save_checkpoint(self, checkpoint: Checkpoint, objective: Objective, optimiser: Optimiser, acts: bool) -> None:
        values = dict(objective.named_parameters()) | optimiser.served
        if tensors := self._collect(_merged(values)):
            spec, *others = (replace(it, acts=acts) for it in (checkpoint.spec, *checkpoint.others))
            save_own(replace(checkpoint, spec=spec, others=tuple(others)), tensors)

    def _collect(self, tensors: Iterable[tuple[str, Tensor]]) -> dict[str, Tensor]:
        """Every process takes part, one tensor at a time, and the first keeps them."""
        return {name: tensor.cpu() for name, tensor in tensors if self._team.rank == 0}


def _merged(values: Mapping[str, Tensor]) -> Iterator[tuple[str, Tensor]]:
    for name, value in values.items():
        stem, _, leaf = name.rpartition(".")
        if name.startswith("network.") and leaf not in (DOWN, UP):
            tensor = whole(value)
            if leaf == "weight" and f"{stem}.{UP}" in values:
                tensor = torch.addmm(tensor.float(), whole(values[f"{stem}.{UP}"]), whole(values[f"{stem}.{DOWN}"]))
            yield name.removeprefix("network."), tensor.to(torch.bfloat16)


def stored_fast(folder: Path | None) -> Fast | None:
    """The vocabulary of the run in `folder`."""
    notes = TensorFile(folder / STATE_FILE).metadata if folder and (folder / STATE_FILE).is_file() else {}
    return Fast(json.loads(notes["fast"])) if "fast" in notes else None


@torch.no_grad()
def carry_heads(folder: Path | None, objective: Objective) -> None:
    """Takes from the run in `folder` those of the parts for training alone that still fit."""
    if folder and (folder / STATE_FILE).is_file():
        file = TensorFile(folder / STATE_FILE)
        heads = {f"model.{name}": it for name, it in objective.named_parameters() if not name.startswith("network.")}
        for name, tensor in file.stream({name for name, it in heads.items() if file.shapes.get(name) == it.shape}):
            heads[name].copy_(tensor)
