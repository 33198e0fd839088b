"""What an openpi checkpoint does not record: the configuration that it was trained under."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.normalisation import Quantiles
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.yaml_file import Section, read_named, shipped

Slot = Literal["base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb"]


class Actions(Section):
    names: tuple[str, ...] = Field(min_length=1)
    space: Literal["position", "relative", "velocity", "end_effector"]
    unit: Literal["rad", "deg", "m", "mm", ""] = ""


class Preset(Section):
    """docs/checkpoints.md describes each key."""

    horizon: int = Field(ge=2, le=999)
    rate_hz: PositiveFloat | None = None
    asset: str | None = None
    cameras: dict[Slot, str] = Field(min_length=1)
    channels_first: bool = False
    state: dict[str, tuple[str, ...]] = Field(min_length=1)
    state_in_prompt: bool = True
    actions: tuple[Actions, ...] = Field(min_length=1)
    normalisation: Literal["quantile", "mean_std"] = "quantile"
    flow_steps: int = Field(default=10, ge=1, le=100)
    max_text_tokens: int = Field(default=200, ge=8, le=2048)
    lora_scale: PositiveFloat = 1.0
    vision_heads: PositiveInt | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "Preset":
        self.spec()
        return self

    def spec(self) -> PolicySpec:
        """Without statistics."""
        cameras = sorted(self.cameras)  # which is openpi's order too
        states = [(name, key) for key, names in self.state.items() for name in names]
        actions = [(name, group) for group in self.actions for name in group.names]
        return PolicySpec(
            robot="",
            rate_hz=self.rate_hz or 0.0,
            cameras=tuple(cameras),
            action_cameras=tuple(cameras),
            state_names=tuple(name for name, _ in states),
            action_names=tuple(name for name, _ in actions),
            relative=tuple(name for name, group in actions if group.space == "relative"),
            state_range=Quantiles.identity(len(states)),
            action_range=Quantiles.identity(len(actions)),
            writes_subtasks=False,
            horizon=self.horizon,
            spaces=tuple(group.space.replace("relative", "position") for _, group in actions),
            units=tuple(group.unit for _, group in actions),
            prompt_width=None if self.state_in_prompt else 0,
            camera_keys=tuple(self.cameras[name] for name in cameras),
            state_keys=tuple(key for _, key in states),
            channels_first=self.channels_first,
        )


def load_preset(name: str | Path | None, needed_by: object) -> Preset:
    if not name:
        raise Pi05Error(
            f"{needed_by} does not record its configuration (it has no config.json of ours or LeRobot's), "
            f"so it needs a preset: a YAML file, or one of: {', '.join(shipped('presets'))}"
        )
    return read_named("preset", name, Preset)
