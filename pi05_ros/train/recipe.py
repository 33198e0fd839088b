"""The settings of a training run."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from pi05_ros.yaml_file import Section


class Recipe(Section):
    """docs/training.md describes each key. The defaults made the bundled model."""

    seed: int = Field(default=0, ge=0)
    batch_size: PositiveInt = 96
    subtask_share: float = Field(default=0.33, gt=0, le=1)
    noise_draws: PositiveInt = 2
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    warm_up_steps: PositiveInt = 100
    flow_weight: NonNegativeFloat = 10.0
    near_weight: PositiveFloat = 1.0
    heat_map_weight: NonNegativeFloat = 1.0
    goal_weight: NonNegativeFloat = 2.0
    subtask_only_cameras: tuple[str, ...] = ("rear",)
    absolute_joints: tuple[str, ...] = ("gripper",)
    compile: bool = True
    save_every: PositiveInt = 500
