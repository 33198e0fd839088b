"""What the experiments compare. Each arm differs from the full recipe in one way."""

from typing import NamedTuple

from pi05_ros.train.recipe import Kind, Recipe, Stage

HOME_COUNTS = (3, 12, 22, 53, 82, 104)
FULL, START = "full", "no training"


class Arm(NamedTuple):
    """Attributes:
    without: kinds of data that are left out.
    task_share: how often the low level learns from the task in place of the subtask.
    one_stage: the flow loss is on from the start, with the last stage's mixture and the first's robots.
    high_level: as in `pi05 eval`.
    """

    homes: int = HOME_COUNTS[-1]
    without: tuple[Kind, ...] = ()
    task_share: float = 0.0
    one_stage: bool = False
    fast: bool = True
    high_level: str = "auto"

    def recipe(self, full: Recipe) -> Recipe:
        """`full` has its stages filled in, and all the data."""
        stages = full.stages
        if self.one_stage:
            mixture = (stages[0].mixture or {}) | (stages[-1].mixture or {})
            stages = (Stage(flow_weight=stages[-1].flow_weight, fast=self.fast, mixture=mixture),)
        kept = {kind: it for kind, it in full.data.items() if kind not in self.without}
        kept |= {kind: () for kind in ("subtasks", "verbal") if kind in self.without}  # or they would be implied
        kept["mobile"] = kept["mobile"][: HOME_COUNTS.index(self.homes) + 1]
        return full.model_copy(update={"data": kept, "stages": stages, "task_share": self.task_share})


_FLAT = Arm(without=("subtasks", "verbal"), task_share=1.0, high_level="false")
_UNWORDED = _FLAT._replace(without=(*_FLAT.without, "web"), one_stage=True)

ARMS = {
    FULL: Arm(),
    **{f"{count} homes": Arm(homes=count) for count in HOME_COUNTS[:-1]},
    **{f"no {kind}": Arm(without=(kind,)) for kind in ("static", "lab", "web", "verbal")},
    "expert's subtasks": Arm(high_level="expert"),
    "implicit high level": Arm(task_share=1.0, high_level="false"),
    "no high level": _FLAT,
    "FAST and flow": _UNWORDED,
    "flow only": _UNWORDED._replace(fast=False),
    START: Arm(homes=0),
}
STUDIES = {
    "homes": (*(f"{count} homes" for count in HOME_COUNTS[:-1]), FULL),
    "data": (FULL, "no static", "no lab", "no web", "no verbal"),
    "high_level": (FULL, "expert's subtasks", "implicit high level", "no high level"),
    "recipe": (FULL, "FAST and flow", "flow only", START),
}


def trained_as(name: str) -> str:
    """The first arm that has the same model."""
    return next(it for it, arm in ARMS.items() if arm._replace(high_level=ARMS[name].high_level) == ARMS[name])
