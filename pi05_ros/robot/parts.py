"""The robot file's parts: what moves, within which limits, and how it is commanded."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationInfo, model_validator

from pi05_ros.yaml_file import Section

Topic = Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]
Reliability = Literal["reliable", "best_effort"]

BASE_AXES = ("x", "y", "yaw")
COMMAND_TYPES = {
    "joint_trajectory": "trajectory_msgs/msg/JointTrajectory",
    "float64_multi_array": "std_msgs/msg/Float64MultiArray",
    "joint_state": "sensor_msgs/msg/JointState",
    "twist": "geometry_msgs/msg/Twist",
    "twist_stamped": "geometry_msgs/msg/TwistStamped",
}
GRIPPER_ACTIONS = ("gripper_command", "parallel_gripper_command")


class Axis(Section):
    """Rate limits of one dimension, in its unit per second and per second squared."""

    max_velocity: PositiveFloat
    max_acceleration: PositiveFloat


class Joint(Axis):
    """A position-controlled joint. Everything but `state_open` and `state_closed` is in the units of its commands."""

    name: str = Field(min_length=1)
    ros_name: str = ""
    state_name: str = ""
    unit: Literal["rad", "m"] = "rad"
    min: float
    max: float
    gripper: bool = False
    open: float | None = None
    closed: float | None = None
    state_open: float | None = None
    state_closed: float | None = None

    @model_validator(mode="after")
    def _ordered(self) -> "Joint":
        if self.min >= self.max:
            raise ValueError(f"{self.name}: min ({self.min}) must be below max ({self.max})")
        for keys, ends in (
            ("open and closed", (self.open, self.closed)),
            ("state_open and state_closed", (self.state_open, self.state_closed)),
        ):
            if ends != (None, None) and (None in ends or ends[0] == ends[1] or not self.gripper or self.open is None):
                raise ValueError(f"{self.name}: {keys} come together, differ, and need a gripper with open and closed")
        if not all(end is None or self.min <= end <= self.max for end in (self.open, self.closed)):
            raise ValueError(f"{self.name}: open and closed must lie from min ({self.min}) to max ({self.max})")
        return self

    @property
    def command_name(self) -> str:
        return self.ros_name or self.name

    @property
    def reading_name(self) -> str:
        return self.state_name or self.command_name

    def line_from(self, open_at: float | None, closed_at: float | None) -> tuple[float, float]:
        """The scale and offset that turn another measure of this gripper into commands; with none, 1 and 0."""
        if open_at is None or closed_at is None or self.open is None or self.closed is None:
            return 1.0, 0.0
        scale = (self.closed - self.open) / (closed_at - open_at)
        return scale, self.open - scale * open_at


class JointGroup(Section):
    """Joints that are commanded together. Groups that share a topic go out in one message, in file order."""

    type: Literal[
        "joint_trajectory", "float64_multi_array", "joint_state", "gripper_command", "parallel_gripper_command"
    ]
    topic: Topic
    qos: Reliability = "reliable"
    joint_states: Topic | None = None
    max_velocity: PositiveFloat | None = None
    max_acceleration: PositiveFloat | None = None
    max_effort: NonNegativeFloat | None = None
    joints: tuple[Joint, ...] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _fill_limits(cls, entries: Any, info: ValidationInfo) -> Any:
        """A joint's own value comes first, then the group's, then the URDF's."""
        if not isinstance(entries, dict) or not isinstance(entries.get("joints"), list):
            return entries
        shared = {key: entries[key] for key in Axis.model_fields if entries.get(key) is not None}
        joints = []
        for joint in entries["joints"]:
            if isinstance(joint := {"name": joint} if isinstance(joint, str) else joint, dict):
                joint = _urdf(info).get(str(joint.get("ros_name") or joint.get("name")), {}) | shared | joint
            joints.append(joint)
        return entries | {"joints": joints}

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> "JointGroup":
        if self.type in GRIPPER_ACTIONS and not (len(self.joints) == 1 and self.joints[0].gripper):
            raise ValueError(f"{self.type} takes one joint, with gripper: true")
        if (self.type == "gripper_command") > (self.max_effort is not None):
            raise ValueError("gripper_command needs max_effort, since some drivers read 0 as no limit")
        for joint in self.joints:
            for key, limit in _urdf(info).get(joint.command_name, {}).items():
                value = getattr(joint, key)
                if value != limit and (key == "unit" or (value < limit) == (key == "min")):
                    raise ValueError(f"{joint.name}: {key} is {value}, which the URDF's {limit} does not allow")
        return self


class Base(Section):
    """A base, commanded by velocity in its own frame, in m/s and rad/s. A differential one has no `y`."""

    type: Literal["twist_stamped", "twist"]
    topic: Topic
    qos: Reliability = "reliable"
    odometry: Topic | None = None
    frame: str = "base_link"
    x: Axis
    y: Axis | None = None
    yaw: Axis

    @property
    def axes(self) -> tuple[str, ...]:
        return tuple(axis for axis in BASE_AXES if getattr(self, axis))

    def along_axes(self, velocity: tuple[float, float, float]) -> np.ndarray:
        """Of x, y and yaw, those that this base has."""
        return np.array([velocity[BASE_AXES.index(axis)] for axis in self.axes])


Part = JointGroup | Base


def _urdf(info: ValidationInfo) -> dict[str, dict[str, Any]]:
    return dict((info.context or {}).get("urdf", {}))
