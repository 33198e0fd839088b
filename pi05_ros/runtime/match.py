"""Matches a model to a robot by each dimension's name, unit and action space."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.spec import PolicySpec, check_robot
from pi05_ros.robot.description import Robot
from pi05_ros.robot.mapping import Actions, Dimensions


class Link(NamedTuple):
    """On the robot, action dimension `ours` is `scale` times the model's `theirs`, plus `offset`."""

    theirs: int
    ours: int
    scale: float
    offset: float
    space: str = "position"


class Match:
    """Raises `Pi05Error` unless the robot's file says what every dimension is, or the model was trained for it.

    Attributes:
        cameras, action_cameras, action_names: the robot's names for what the model uses.
        absent, optional: the model's names for the cameras that the robot lacks, and may lack.
        camera_names: the robot's name for each of the model's others.
    """

    def __init__(self, spec: PolicySpec, robot: Robot) -> None:
        self.spec, self.robot, self.action_names = spec, robot, robot.action_names
        check_robot([spec.robot], robot.name)
        if "end_effector" in spec.spaces:
            raise Pi05Error(f"the model moves an end effector, but {robot.name} takes joint commands")
        try:
            self.rate_hz = self._rate_hz()
            self._match_cameras(robot.model.cameras if robot.model else {})
            self.action_links, self.state_links = self._mapped() if robot.model else self._namesakes()
        except ValueError as error:
            raise Pi05Error(f"{robot.source}: {error}") from None
        self.chunk_s = spec.horizon / self.rate_hz

    def _rate_hz(self) -> float:
        recorded, given = self.spec.rate_hz, self.robot.model and self.robot.model.rate_hz
        if recorded and given and recorded != given:
            raise ValueError(f"model.rate_hz is {given:g}, but the checkpoint's is {recorded:g}; use speed to slow it")
        if self.robot.model and not (recorded or given):
            raise ValueError("the checkpoint does not record its rate, so set model.rate_hz to its dataset's")
        return recorded or given or 0.0

    def _match_cameras(self, given: Mapping[str, str]) -> None:
        spec, cameras = self.spec, self.robot.cameras
        _known("model.cameras", given, spec.cameras)
        named = {name: given.get(name, name) for name in spec.cameras}
        for theirs, ours in named.items():
            if ours not in (*cameras, "none"):
                raise ValueError(
                    f"the model needs the camera {theirs!r}; "
                    f"under model.cameras, make it none or one of: {', '.join(cameras)}"
                )
        self.camera_names = {theirs: ours for theirs, ours in named.items() if ours in cameras}
        self.absent = tuple(name for name in named if name not in self.camera_names)
        self.optional = tuple(theirs for theirs, ours in self.camera_names.items() if cameras[ours].optional)
        if set(spec.action_cameras) <= {*self.absent, *self.optional}:
            raise ValueError(
                f"model.cameras: one of these must be there, and not optional: {', '.join(spec.action_cameras)}"
            )
        self.cameras, self.action_cameras = (
            tuple(dict.fromkeys(self.camera_names[name] for name in names if name in self.camera_names))
            for names in (spec.cameras, spec.action_cameras)
        )

    def _namesakes(self) -> tuple[list[Link], list[Link]]:
        spec, robot = self.spec, self.robot
        if not (spec.robot and spec.in_robot_units):
            unknown = "its units" if spec.robot else "which robot it drives"
            raise ValueError(
                f"the checkpoint does not record {unknown}, so the file needs a `model` section that maps "
                f"its actions ({', '.join(spec.action_names)}) and state ({', '.join(spec.state_names)})"
            )
        links = []
        for what, theirs, ours in (
            ("action dimensions", spec.action_names, robot.action_names),
            ("joints", spec.state_names, robot.state_names),
        ):
            if sorted(theirs) != sorted(ours):
                raise ValueError(f"the model's {what} are {', '.join(theirs)}; the robot's are {', '.join(ours)}")
            links.append([Link(index, self.action_names.index(name), 1.0, 0.0) for index, name in enumerate(theirs)])
        return links[0], links[1]

    def _mapped(self) -> tuple[list[Link], list[Link]]:
        spec, robot = self.spec, self.robot
        assert robot.model
        mapping = robot.model
        actions = {name: group for group in mapping.actions for name in group.names}
        given = {name: (group, name) for group in mapping.state for name in group.names}
        _known("model.actions", actions, spec.action_names)
        _known("model.state", given, spec.state_names)
        _known("model.unused", mapping.unused, tuple(dict.fromkeys((*spec.action_names, *spec.state_names))))
        # A state value is by default what the action of the same name drives, or on request that at the same place.
        sources = spec.action_names if mapping.state_follows_actions else spec.state_names
        twins = dict(zip(spec.state_names, sources, strict=False))
        states: dict[str, tuple[Dimensions, str]] = {
            name: (actions[it], it) for name, it in twins.items() if it in actions
        }
        states |= given
        unused = {*mapping.unused, *(name for name, twin in twins.items() if twin in mapping.unused)}
        for key, names, mapped in (("actions", spec.action_names, actions), ("state", spec.state_names, states)):
            if missing := [name for name in names if name not in (*mapped, *unused)]:
                raise ValueError(f"model.{key} must map the checkpoint's {', '.join(missing)}, or list them as unused")
        action_links = {name: self._action_link(name, group) for name, group in actions.items()}
        state_links = {
            name: Link(spec.state_names.index(name), self.action_names.index(group.names[key]), *robot.line(group, key))
            for name, (group, key) in states.items()
        }
        for name in set(spec.relative) & set(actions):
            if name not in states or state_links[name][1:] != action_links[name][1:]:
                raise ValueError(f"the action {name} is an offset from the state {name}, so both must be mapped alike")
        if robot.base and not robot.base.odometry and not all(robot.is_joint[it.ours] for it in state_links.values()):
            raise ValueError("the model's state holds the base's velocity, so the base needs odometry")
        return list(action_links.values()), list(state_links.values())

    def _action_link(self, name: str, group: Actions) -> Link:
        spec, index = self.spec, self.spec.action_names.index(name)
        space = "position" if name in spec.relative else spec.spaces[index] if spec.spaces else ""
        for key, recorded in (("space", space), ("unit", spec.units[index] if spec.units else "")):
            if recorded and getattr(group, key) != recorded:
                raise ValueError(
                    f"model.actions: the {key} of {name} is {recorded} in the checkpoint, not {getattr(group, key)}"
                )
        scale, offset = self.robot.line(group, name)
        return Link(index, self.action_names.index(group.names[name]), scale * group.gain, offset, group.space)


def _known(key: str, names: Sequence[str] | Mapping[str, object], valid: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in valid]:
        raise ValueError(f"{key}: {unknown[0]!r} is not one of the checkpoint's: {', '.join(valid)}")
