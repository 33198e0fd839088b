"""The robot file: the one source of names, order, units, limits and topics."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from pi05_ros.errors import Pi05Error
from pi05_ros.paths import resource
from pi05_ros.robot import SIMULATED
from pi05_ros.yaml_file import Section, read_yaml

MAX_DIMENSIONS = 32

Topic = Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]


class Axis(Section):
    """Rate limits of one dimension, in its unit per second and per second squared."""

    max_velocity: PositiveFloat
    max_acceleration: PositiveFloat


class Joint(Axis):
    """A position-controlled joint."""

    name: str = Field(min_length=1)
    unit: Literal["rad", "m"] = "rad"
    min: float
    max: float
    gripper: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> "Joint":
        if self.min >= self.max:
            raise ValueError(f"{self.name}: min ({self.min}) must be below max ({self.max})")
        return self


class JointGroup(Section):
    """The joints of one trajectory controller."""

    type: Literal["joint_trajectory"]
    topic: Topic
    joints: tuple[Joint, ...] = Field(min_length=1)


class Base(Section):
    """A holonomic base, commanded by velocity in its own frame: m/s, m/s and rad/s."""

    type: Literal["twist_stamped"]
    topic: Topic
    odometry: Topic | None = None
    frame: str = "base_link"
    x: Axis
    y: Axis
    yaw: Axis


class Camera(Section):
    topic: Topic


class Timeouts(Section):
    """How old an input may be before the robot stops, and how long a task may take."""

    joints_s: PositiveFloat = 0.1
    odometry_s: PositiveFloat = 0.5
    camera_s: PositiveFloat = 0.5
    camera_skew_s: PositiveFloat = 0.25
    policy_s: float = Field(default=0.5, ge=0.2)
    task_s: PositiveFloat = 600.0


class TrackingLimits(Section):
    """How far the robot may be from every command of the last `lag_s`. The base may be so for `base_s`."""

    joint_rad: PositiveFloat = 0.1
    joint_m: PositiveFloat = 0.02
    base_m_s: PositiveFloat = 0.05
    base_rad_s: PositiveFloat = 0.15
    base_s: PositiveFloat = 0.5
    lag_s: float = Field(default=0.15, gt=0, le=2)


class Switch(Section):
    """A `std_msgs/Bool` topic of the robot's own, such as its hardware stop or a take-over button."""

    topic: Topic
    stop_when: bool = True


class DeadMan(Section):
    """A `std_msgs/Bool` topic that must keep saying true."""

    topic: Topic
    timeout_s: PositiveFloat = 0.25


class Robot(Section):
    """A robot. An action lists the dimensions of `parts` in file order; a state, only their joints."""

    format_version: int = Field(ge=1, le=1)
    name: str = Field(min_length=1)
    rate_hz: float = Field(default=50.0, ge=10, le=500)
    joint_states: Topic
    cameras: dict[str, Camera] = Field(min_length=1)
    parts: dict[str, Annotated[JointGroup | Base, Field(discriminator="type")]] = Field(min_length=1)
    speed: float = Field(default=0.25, ge=0.01, le=1)
    start_pose: dict[str, float] = Field(default_factory=dict)
    stops: dict[str, Switch] = Field(default_factory=dict)
    dead_man: DeadMan | None = None
    timeouts: Timeouts = Timeouts()
    tracking: TrackingLimits = TrackingLimits()

    @model_validator(mode="after")
    def _consistent(self) -> "Robot":
        topics = [self.joint_states, *(c.topic for c in self.cameras.values()), *(p.topic for p in self.parts.values())]
        for kind, names in (("dimension", self.action_names), ("topic", topics)):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"the {kind} {repeated[0]} appears twice")
        if len(self.action_names) > MAX_DIMENSIONS:
            raise ValueError(f"{len(self.action_names)} dimensions, but the limit is {MAX_DIMENSIONS}")
        # A model is matched to a robot by name, so an edited copy of sim.yaml must not pass for it.
        if self.name in SIMULATED and (outside := [topic for topic in topics if not topic.startswith("/sim/")]):
            raise ValueError(f"the name {self.name} is the simulator's, but {outside[0]} is not under /sim; rename it")
        if sum(isinstance(part, Base) for part in self.parts.values()) > 1 or not self.joints:
            raise ValueError("a robot has at least one joint and at most one base")
        ranges = {joint.name: (joint.min, joint.max) for joint in self.joints}
        for name, position in self.start_pose.items():
            if name not in ranges:
                raise ValueError(f"start_pose: {name} is not one of: {', '.join(ranges)}")
            if not ranges[name][0] <= position <= ranges[name][1]:
                raise ValueError(f"start_pose: {name} is {position}, outside its range {ranges[name]}")
        if "state" in self.cameras:
            raise ValueError("a camera cannot be called 'state'")
        return self

    @cached_property
    def dimensions(self) -> list[tuple[str, str, Axis]]:
        """Each action dimension's part, name and limits."""
        rows: list[tuple[str, str, Axis]] = []
        for name, part in self.parts.items():
            if isinstance(part, Base):
                rows += [(name, f"{name}_{axis}", getattr(part, axis)) for axis in ("x", "y", "yaw")]
            else:
                rows += [(name, joint.name, joint) for joint in part.joints]
        return rows

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        return tuple(name for _, name, _ in self.dimensions)

    @cached_property
    def joints(self) -> tuple[Joint, ...]:
        return tuple(axis for _, _, axis in self.dimensions if isinstance(axis, Joint))

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def is_joint(self) -> np.ndarray:
        """Which action dimensions are positions; the others are base velocities."""
        return np.array([isinstance(axis, Joint) for _, _, axis in self.dimensions])

    @cached_property
    def base(self) -> Base | None:
        return next((part for part in self.parts.values() if isinstance(part, Base)), None)

    def max_inference_s(self, chunk_s: float) -> float:
        """Half the time that a chunk lasts at this robot's speed. Any slower, and chunks would run out."""
        return chunk_s / self.speed / 2

    @property
    def period_s(self) -> float:
        return 1.0 / self.rate_hz

    def columns(self, part: str) -> list[int]:
        """Where a part's values lie in an action."""
        return [index for index, (owner, _, _) in enumerate(self.dimensions) if owner == part]

    def standing_at(self, state: np.ndarray) -> np.ndarray:
        """The action that holds the joints at `state` with the base still."""
        action = np.zeros(len(self.dimensions))
        action[self.is_joint] = state
        return action


def load_robot(name_or_path: str | Path) -> Robot:
    """Reads a shipped robot by name, or any robot file."""
    shipped = {path.stem: path for path in resource("config", "robots").glob("*.yaml")}
    path = shipped.get(str(name_or_path), Path(name_or_path).expanduser())
    if not path.is_file():
        raise Pi05Error(f"robot {str(name_or_path)!r} is neither a file nor one of: {', '.join(sorted(shipped))}")
    return read_yaml(path, Robot)
