"""The settings of a training run. docs/training.md describes each key."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pi05_ros.model.config import NetworkConfig
from pi05_ros.yaml_file import Section

ActionKind = Literal["mobile", "static", "lab"]
Kind = Literal[ActionKind, "subtasks", "web", "verbal"]
ACTION_KINDS, KINDS = get_args(ActionKind), get_args(Kind)

_VERBAL_SHARE = 0.12  # of subtask examples, about as in the paper
# The paper's architecture is fine-tuned from released weights, and takes the paper's and openpi's settings.
_PAPER = {
    "batch_size": 32,
    "noise_draws": 1,
    "optimiser": "adamw",
    "learning_rate": 2.5e-5,
    "weight_decay": 0.0,
    "warm_up_steps": 1000,
    "fast": True,
    "text_weight": 1.0,
    "flow_loss": "squared",
    "heat_map_weight": 0.0,
    "goal_weight": 0.0,
    "boxes_share": 0.5,
    "augment": True,
    "state_outliers": 0.01,
    "portable": True,
    "gradient_checkpointing": True,
    "compile": False,
}


class Entry(Section):
    """One dataset. A path alone will do."""

    path: Path
    weight: PositiveFloat = 1.0
    robot: str = ""
    control_mode: Literal["joint", "end_effector"] = "joint"
    cameras: tuple[str, ...] = ()

    @field_validator("path", mode="before")
    @classmethod
    def _beside_the_recipe(cls, path: Any, info: ValidationInfo) -> Path:
        if not path or not isinstance(path, str | Path):
            raise ValueError("it must be a path")
        return (info.context["path"].parent if info.context else Path()) / Path(path).expanduser()


def _entries(given: Any) -> Any:
    listed = given if isinstance(given, list | tuple) else [given]
    return [{"path": it} if isinstance(it, str | Path) else it for it in listed]


class Stage(Section):
    """What it leaves out is the recipe's."""

    share: PositiveFloat = 1.0
    flow_weight: NonNegativeFloat | None = None
    fast: bool | None = None
    mixture: dict[Kind, NonNegativeFloat] | None = None


class Recipe(Section):
    """These defaults are nano's. `for_network` gives the paper's architecture its own."""

    data: dict[Kind, Annotated[tuple[Entry, ...], BeforeValidator(_entries)]] = Field(default={})
    stages: tuple[Stage, ...] = Field(default=(Stage(),), min_length=1)
    seed: int = Field(default=0, ge=0)
    batch_size: int = Field(default=128, ge=1, le=1 << 16)
    subtask_share: float = Field(default=1 / 3, gt=0, le=1)
    task_share: float = Field(default=0.0, ge=0, le=1)
    boxes_share: float = Field(default=0.0, ge=0, lt=1)
    augment: bool = False
    noise_draws: int = Field(default=2, ge=1, le=64)
    optimiser: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    warm_up_steps: PositiveInt = 100
    fast: bool = False
    fast_vocabulary: int = Field(default=1024, ge=256, le=4096)
    flow_weight: NonNegativeFloat = 10.0
    flow_loss: Literal["huber", "squared"] = "huber"
    text_weight: NonNegativeFloat = 15.0
    near_weight: PositiveFloat = 1.0
    heat_map_weight: NonNegativeFloat = 1.0
    goal_weight: NonNegativeFloat = 2.0
    insulation: bool = False
    frozen_vision: bool = False
    fresh_expert: bool | None = None
    max_delay_steps: int | None = Field(default=None, ge=0)
    subtask_only_cameras: tuple[str, ...] = ("rear",)
    absolute_joints: tuple[str, ...] = ("gripper", ".vel")
    keep_statistics: bool = True
    state_outliers: float = Field(default=1e-4, ge=0, lt=0.5)
    portable: bool = False
    lora_rank: int = Field(default=0, ge=0, le=1024)
    ema: float = Field(default=0.0, ge=0, lt=1)
    dtype: Literal["auto", "bfloat16", "float32"] = "auto"
    gradient_checkpointing: bool = False
    accumulation: PositiveInt = 1
    compile: bool = True
    save_every: PositiveInt = 500

    @model_validator(mode="after")
    def _tokens_come_first(self) -> "Recipe":
        flows = [self.flows(stage) for stage in self.stages]
        if flows != sorted(flows):
            raise ValueError(
                "a stage of tokens alone cannot follow one with the flow loss, whose expert it would spoil"
            )
        if any(stage.fast is False and not self.flows(stage) for stage in self.stages):
            raise ValueError("a stage with neither FAST tokens nor the flow loss would learn no actions")
        return self

    def with_datasets(self, paths: Sequence[Path]) -> "Recipe":
        """They count as `mobile`, the kind that the checkpoint is for."""
        mobile = (*(Entry(path=path) for path in paths), *self.data.get("mobile", ()))
        return self.model_copy(update={"data": self.data | {"mobile": mobile}})

    def flows(self, stage: Stage) -> bool:
        return (self.flow_weight if stage.flow_weight is None else stage.flow_weight) > 0

    def for_network(self, config: NetworkConfig) -> "Recipe":
        """With every default, and every stage's own settings, filled in."""
        defaults = {} if config.departures else _PAPER
        recipe = self.model_copy(update={key: it for key, it in defaults.items() if key not in self.model_fields_set})
        share = recipe.subtask_share
        mixture = dict.fromkeys(ACTION_KINDS, 1.0) | {"subtasks": share, "web": share, "verbal": _VERBAL_SHARE * share}
        stages = [
            Stage.model_validate(
                {"flow_weight": recipe.flow_weight, "fast": recipe.fast or not recipe.flows(stage), "mixture": mixture}
                | stage.model_dump(exclude_none=True)
            )
            for stage in recipe.stages
        ]
        fresh_expert = not recipe.flows(stages[0]) if recipe.fresh_expert is None else recipe.fresh_expert
        return recipe.model_copy(update={"stages": tuple(stages), "fresh_expert": fresh_expert})

    def stage_steps(self, steps: int) -> list[range]:
        shares = [stage.share for stage in self.stages]
        edges = [int(steps * (sum(shares[:index]) / sum(shares))) for index in range(len(shares))]
        return list(map(range, edges, [*edges[1:], steps]))
