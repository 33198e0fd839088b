"""What a checkpoint reads and writes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.images import RESIZES, check_image
from pi05_ros.policy.normalisation import Quantiles
from pi05_ros.policy.prompts import state_bins
from pi05_ros.robot.observation import Observation

_NARROW = 0.004  # a range of this size is sensor noise


@dataclass(frozen=True)
class PolicySpec:
    """A checkpoint's side of the contract with a robot. What it does not record is empty, or 0.

    Attributes:
        robot: the name of the one that it was trained for.
        cameras: every camera, in slot order. The high level sees them all.
        action_cameras: those that the low level sees.
        relative: action dimensions that the network gives as offsets from the state of the same name.
        writes_subtasks: whether it was trained to.
        max_pinned_steps: the longest clean prefix that it was trained to continue.
        spaces, units: of each action dimension, once any offset has been made absolute.
        resize: whose way of fitting an image it was trained with.
        prompt_width: how many state values its prompt holds, if not the state's own number.
        control_mode: what its action prompts are tagged with, if anything.
        acts: false until the action expert has been trained.
        in_robot_units: false if another tool recorded its data, whose names then say nothing of units or zeros.
        camera_keys, state_keys, channels_first: where an openpi request holds each camera and state value.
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
    horizon: int = 50
    action_dim: int = 32
    spaces: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    resize: str = "openpi"
    prompt_width: int | None = None
    camera_keys: tuple[str, ...] = ()
    state_keys: tuple[str, ...] = ()
    channels_first: bool = False
    control_mode: str = ""
    acts: bool = True
    in_robot_units: bool = True

    def __post_init__(self) -> None:
        for kind, names in (("state", self.state_names), ("action", self.action_names)):
            low, high = (np.array(getattr(getattr(self, f"{kind}_range"), end), float) for end in ("q01", "q99"))
            if not low.shape == high.shape == (len(names),) or not np.all(np.isfinite(high - low) & (high >= low)):
                raise Pi05Error(f"{kind}_range must hold {len(names)} finite pairs with q01 <= q99")
            if len(set(names)) < len(names) or len(names) > self.action_dim:
                raise Pi05Error(f"the {kind} must have at most {self.action_dim} dimensions, each with its own name")
        if unknown := set(self.relative) - (set(self.state_names) & set(self.action_names)):
            raise Pi05Error(f"the relative dimension {min(unknown)} is not both a state and an action")
        if not self.action_cameras or not set(self.action_cameras) <= set(self.cameras):
            raise Pi05Error(f"action_cameras must be one or more of: {', '.join(self.cameras)}")
        if self.resize not in RESIZES:
            raise Pi05Error(f"resize {self.resize!r} is not one of: {', '.join(RESIZES)}")

    def to_dict(self) -> dict[str, Any]:
        """For JSON. Whatever has its default is left out."""
        return dict(_plain(self))

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "PolicySpec":
        """The inverse of `to_dict`."""
        ranges: dict[str, Any] = {key: Quantiles(**_tuples(stored[key])) for key in ("state_range", "action_range")}
        return cls(**_tuples(stored) | ranges)

    @property
    def noise_shape(self) -> tuple[int, int]:
        return self.horizon, self.action_dim

    @property
    def control_tag(self) -> str:
        return f"<control_mode> {self.control_mode} <control_mode> " if self.control_mode else ""

    def anchor(self, state: np.ndarray) -> np.ndarray:
        """What the network's actions are offsets from: (..., state) to (..., 1, action)."""
        anchor = np.zeros((*state.shape[:-1], 1, len(self.action_names)), state.dtype)
        for name in self.relative:
            anchor[..., 0, self.action_names.index(name)] = state[..., self.state_names.index(name)]
        return anchor

    def normalised_chunk(self, targets: np.ndarray, state: np.ndarray) -> np.ndarray:
        """Absolute (..., steps, action) targets as the network sees them from `state`."""
        return self.action_range.normalise(targets - self.anchor(state))

    def prompt_bins(self, state: np.ndarray) -> np.ndarray | None:
        """The state as the prompt spells it, if it does."""
        if self.prompt_width == 0:
            return None
        return state_bins(
            np.pad(self.state_range.normalise(state), (0, (self.prompt_width or len(state)) - len(state)))
        )

    def checked(self, observation: Observation, cameras: Sequence[str]) -> Observation:
        """With a float64 state, and those of `cameras` that it has, in their order. Raises if it is unfit."""
        names = self.state_names
        try:
            state = np.asarray(observation.state, np.float64)
        except (TypeError, ValueError) as error:
            raise Pi05Error(f"the state must be numbers: {error}") from None
        if state.shape != (len(names),):
            raise Pi05Error(f"the state has shape {state.shape}, but the model takes {len(names)}: {', '.join(names)}")
        if not np.isfinite(state).all():
            raise Pi05Error(f"the state of {names[np.isfinite(state).argmin()]} is not finite")
        if unknown := [name for name in observation.images if name not in self.cameras]:
            raise Pi05Error(f"the camera {unknown[0]!r} is not one of: {', '.join(self.cameras)}")
        images = {name: observation.images[name] for name in cameras if name in observation.images}
        if not images:
            raise Pi05Error(f"the observation has none of the cameras: {', '.join(cameras)}")
        for name, image in images.items():
            check_image(name, image)
        return Observation(images, state)

    def narrow_warning(self) -> str:
        narrow = [
            f"{kind} {name}"
            for kind, names, span in (
                ("state", self.state_names, self.state_range.span()),
                ("action", self.action_names, self.action_range.span()),
            )
            for name in np.array(names)[span < _NARROW]
        ]
        return (
            f"these hardly moved in training, so the model neither reads nor moves them well: {', '.join(narrow)}"
            if narrow
            else ""
        )


def check_robot(trained_for: Sequence[str], name: str) -> None:
    if all(trained_for) and name not in trained_for:
        listed = " and ".join(map(repr, trained_for))
        raise Pi05Error(f"the model was trained for the robot {listed}, and cannot drive {name!r}")


def _plain(value: Any) -> Any:
    if not is_dataclass(value):
        return value
    return {it.name: _plain(getattr(value, it.name)) for it in fields(value) if getattr(value, it.name) != it.default}


def _tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()}
