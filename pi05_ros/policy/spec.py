"""What a checkpoint reads and writes, and the robot it was trained for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.normalisation import Quantiles

if TYPE_CHECKING:
    from pi05_ros.robot.description import Robot


@dataclass(frozen=True)
class PolicySpec:
    """A checkpoint's side of the contract with a robot.

    Attributes:
        cameras: every camera, in slot order. The high level sees them all.
        action_cameras: those that the low level sees.
        relative: action dimensions that the network gives as offsets from the state of the same name.
        writes_subtasks: whether it was trained to.
        max_pinned_steps: the longest clean prefix that it was trained to continue.
    """

    robot: str
    rate_hz: float
    cameras: tuple[str, ...]
    action_cameras: tuple[str, ...]
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    relative: tuple[str, ...]
    state_range: Quantiles
    action_range: Quantiles
    writes_subtasks: bool
    max_pinned_steps: int = 0

    def __post_init__(self) -> None:
        for kind, names in (("state", self.state_names), ("action", self.action_names)):
            low, high = (np.array(getattr(getattr(self, f"{kind}_range"), end), float) for end in ("q01", "q99"))
            if not low.shape == high.shape == (len(names),) or not np.all(np.isfinite(high - low) & (high >= low)):
                raise Pi05Error(f"{kind}_range must hold {len(names)} finite pairs with q01 <= q99")
        if unknown := set(self.relative) - (set(self.state_names) & set(self.action_names)):
            raise Pi05Error(f"the relative dimension {min(unknown)} is not both a state and an action")
        if not self.action_cameras or not set(self.action_cameras) <= set(self.cameras):
            raise Pi05Error(f"action_cameras must be one or more of: {', '.join(self.cameras)}")

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "PolicySpec":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        fields = {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
        for key in ("state_range", "action_range"):
            fields[key] = Quantiles(tuple(fields[key]["q01"]), tuple(fields[key]["q99"]))
        return cls(**fields)

    def anchor(self, state: np.ndarray) -> np.ndarray:
        """What the network's actions are offsets from: (..., state) to (..., 1, action)."""
        anchor = np.zeros((*state.shape[:-1], 1, len(self.action_names)), state.dtype)
        for name in self.relative:
            anchor[..., 0, self.action_names.index(name)] = state[..., self.state_names.index(name)]
        return anchor

    def check_robot(self, robot: "Robot") -> None:
        """Raises `Pi05Error` unless this is the robot that the checkpoint was trained for."""
        if robot.name != self.robot:
            raise Pi05Error(f"the model was trained for the robot {self.robot!r}, and cannot drive {robot.name!r}")
        for what, ours, theirs in (
            ("action dimensions", self.action_names, robot.action_names),
            ("joints", self.state_names, robot.state_names),
        ):
            if ours != theirs:
                raise Pi05Error(f"the model's {what} are {', '.join(ours)}; the robot's are {', '.join(theirs)}")
        if missing := [name for name in self.cameras if name not in robot.cameras]:
            raise Pi05Error(f"the model needs the camera {missing[0]!r}; the robot has: {', '.join(robot.cameras)}")
