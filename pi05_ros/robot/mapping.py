"""The robot file's `model` section: what each of a checkpoint's cameras and dimensions is on this robot."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from pi05_ros.robot.parts import Joint
from pi05_ros.yaml_file import Section

# Each of a model's units, in the robot's.
_UNITS = {"rad": ("rad", 1.0), "deg": ("rad", math.pi / 180), "m": ("m", 1.0), "mm": ("m", 0.001)}


def _pairs(names: Any) -> Any:
    return {name: name for name in map(str, names)} if isinstance(names, list | tuple) else names


class Dimensions(Section):
    """Some of the model's names, each with the robot's. On the robot, a value is `sign` times it, plus `offset`.

    A gripper has `open` and `closed`, the model's values there, in place of a unit.
    """

    names: Annotated[dict[str, str], BeforeValidator(_pairs)] = Field(min_length=1)
    unit: Literal["rad", "deg", "m", "mm"] | None = None
    sign: int = 1
    offset: float = 0.0
    open: float | None = None
    closed: float | None = None

    @model_validator(mode="after")
    def _one_measure(self) -> "Dimensions":
        if self.sign not in (1, -1):
            raise ValueError("sign is 1 or -1")
        ends = (self.open, self.closed)
        if not (
            ends == (None, None)
            if self.unit
            else None not in ends and ends[0] != ends[1] and (self.sign, self.offset) == (1, 0)
        ):
            raise ValueError(
                "give a unit, with any sign and offset; or for a gripper, only an open and a closed that differ"
            )
        return self

    def line(self, name: str, unit: str, joint: Joint | None) -> tuple[float, float]:
        """The scale and offset from the model's value to that of the robot's dimension `name`, which is in `unit`."""
        if self.unit is None:
            if joint is None or joint.open is None:
                raise ValueError(f"{name} is mapped by open and closed, so it must be a gripper that has its own")
            return joint.line_from(self.open, self.closed)
        if _UNITS[self.unit][0] != unit:
            raise ValueError(f"{name} is in {unit}, which {self.unit} cannot be turned into")
        return self.sign * _UNITS[self.unit][1], self.offset


class Actions(Dimensions):
    """`relative` is an offset from the measured state that the policy has not added itself."""

    space: Literal["position", "relative", "velocity", "end_effector"]
    gain: PositiveFloat = 1.0

    @model_validator(mode="after")
    def _of_joints(self) -> "Actions":
        if self.space == "end_effector":
            raise ValueError("end-effector actions cannot drive joints: there is no inverse kinematics")
        if self.space == "position" and self.gain != 1:
            raise ValueError("gain is for relative and velocity actions")
        return self


class Mapping(Section):
    """docs/robot-file.md describes each key."""

    rate_hz: float | None = Field(default=None, ge=1, le=1000)
    cameras: dict[str, str] = Field(default_factory=dict)
    actions: tuple[Actions, ...] = Field(min_length=1)
    state: tuple[Dimensions, ...] = ()
    state_follows_actions: bool = False
    unused: tuple[str, ...] = ()
