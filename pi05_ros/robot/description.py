"""The robot file: the one source of names, order, units, limits and topics."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat, PrivateAttr, ValidationInfo, model_validator

from pi05_ros.robot import SIMULATED
from pi05_ros.robot.mapping import Dimensions, Mapping
from pi05_ros.robot.parts import GRIPPER_ACTIONS, Axis, Base, Joint, JointGroup, Part, Reliability, Topic
from pi05_ros.robot.urdf import read_limits
from pi05_ros.yaml_file import Section, read_named

MAX_DIMENSIONS = 32
FORMAT_VERSION = 2


class Camera(Section):
    """`rotate_deg` is clockwise. While an `optional` camera is stale, the model does without it."""

    topic: Topic
    compressed: bool = False
    qos: Reliability = "best_effort"
    rotate_deg: int = Field(default=0, ge=0, le=270, multiple_of=90)
    optional: bool = False

    @property
    def message_type(self) -> str:
        return "sensor_msgs/msg/CompressedImage" if self.compressed else "sensor_msgs/msg/Image"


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

    format_version: int = Field(ge=1, le=FORMAT_VERSION)
    name: str = Field(min_length=1)
    rate_hz: float = Field(default=50.0, ge=10, le=500)
    urdf: str | None = None
    joint_states: Topic
    cameras: dict[str, Camera] = Field(min_length=1)
    parts: dict[str, Annotated[Part, Field(discriminator="type")]] = Field(min_length=1)
    speed: float = Field(default=0.25, ge=0.01, le=1)
    start_pose: dict[str, float] = Field(default_factory=dict)
    stops: dict[str, Annotated[Switch | None, BeforeValidator(lambda it: None if it == "none" else it)]] = Field(
        default_factory=dict
    )
    dead_man: DeadMan | None = None
    timeouts: Timeouts = Timeouts()
    tracking: TrackingLimits = TrackingLimits()
    model: Mapping | None = None
    _source: str = PrivateAttr("the robot file")

    @model_validator(mode="before")
    @classmethod
    def _read_urdf(cls, entries: Any, info: ValidationInfo) -> Any:
        if info.context and isinstance(entries, dict) and isinstance(entries.get("urdf"), str):
            info.context["urdf"] = read_limits(info.context["path"].parent / Path(entries["urdf"]).expanduser())
        return entries

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> "Robot":
        self._source = str(info.context["path"]) if info.context else self._source
        # Version 1 differs only in not asking this.
        if self.format_version > 1 and "hardware_stop" not in self.stops:
            raise ValueError("stops.hardware_stop must give the robot's hardware-stop topic, or say none")
        topics = [
            *self.joint_topics,
            *(it.topic for it in self.cameras.values()),
            *(it.topic for it, _ in self.outputs),
        ]
        readings = [
            f"{joint.reading_name} on {topic}" for joint, topic in zip(self.joints, self.state_topics, strict=True)
        ]
        commands = [f"{it.command_name} on {part.topic}" for part in self._groups for it in part.joints]
        for kind, names in (
            ("dimension", self.action_names),
            ("topic", topics),
            ("joint", readings),
            ("joint", commands),
        ):
            _once(kind, names)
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
        if self.model:
            self._check_mapping(self.model)
        return self

    def _check_mapping(self, model: Mapping) -> None:
        for key, groups in (("actions", model.actions), ("state", model.state)):
            _once(f"model.{key} name", [*(name for group in groups for name in group.names), *model.unused])
            for group, name in ((it, name) for it in groups for name in it.names):
                if group.names[name] not in self.action_names:
                    raise ValueError(
                        f"model.{key}: {group.names[name]!r} is not one of: {', '.join(self.action_names)}"
                    )
                self.line(group, name)
        spaces = [(name, group.space) for group in model.actions for name in group.names.values()]
        _once("model.actions dimension", [name for name, _ in spaces])
        if idle := [name for name in self.action_names if name not in dict(spaces)]:
            raise ValueError(f"model.actions: nothing drives {', '.join(idle)}; map them, or take them out of parts")
        if wrong := [name for name, space in spaces if name not in self.state_names and space != "velocity"]:
            raise ValueError(f"model.actions: {wrong[0]} is a base's, so its space must be velocity")

    def line(self, group: Dimensions, name: str) -> tuple[float, float]:
        """The scale and offset from the model's dimension `name` to the one of ours that `group` pairs it with."""
        ours = group.names[name]
        if ours in self.state_names:
            return group.line(ours, self.joint(ours).unit, self.joint(ours))
        return group.line(ours, "rad" if ours.endswith("_yaw") else "m", None)

    @property
    def source(self) -> str:
        return self._source

    @property
    def urdf_path(self) -> Path | None:
        return Path(self._source).parent / Path(self.urdf).expanduser() if self.urdf else None

    @property
    def _groups(self) -> list[JointGroup]:
        return [part for part in self.parts.values() if isinstance(part, JointGroup)]

    @cached_property
    def state_topics(self) -> tuple[str, ...]:
        """Where each joint is read."""
        return tuple(part.joint_states or self.joint_states for part in self._groups for _ in part.joints)

    @property
    def joint_topics(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.state_topics))

    @property
    def switches(self) -> dict[str, Switch]:
        return {name: switch for name, switch in self.stops.items() if switch}

    @property
    def outputs(self) -> list[tuple[Part, list[int]]]:
        """For each message that a tick sends, its first part and the columns of an action that it carries."""
        merged: dict[tuple[str, ...], tuple[Part, list[int]]] = {}
        for name, part in self.parts.items():
            shares = isinstance(part, JointGroup) and part.type not in GRIPPER_ACTIONS
            merged.setdefault((part.topic, part.type, part.qos) if shares else (name,), (part, []))[1].extend(
                self.columns(name)
            )
        return list(merged.values())

    @property
    def topics(self) -> set[str]:
        named = (*self.cameras.values(), *self.parts.values(), *self.switches.values())
        return {*self.joint_topics, *(it.topic for it in named)}

    def joint(self, name: str) -> Joint:
        return self.joints[self.state_names.index(name)]

    @cached_property
    def dimensions(self) -> list[tuple[str, str, Axis]]:
        """Each action dimension's part, name and limits."""
        rows: list[tuple[str, str, Axis]] = []
        for name, part in self.parts.items():
            if isinstance(part, Base):
                rows += [(name, f"{name}_{axis}", getattr(part, axis)) for axis in part.axes]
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
    return read_named("robot", name_or_path, Robot)


def _once(kind: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"the {kind} {repeated[0]} appears twice")
