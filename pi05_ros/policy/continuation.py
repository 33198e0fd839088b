"""The chunk in play, as the next one must see it."""

from dataclasses import dataclass

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.fades import prefix_weights
from pi05_ros.policy.spec import PolicySpec

METHODS = ("auto", "guided", "jacobian", "pinned")
BLEND_STEPS = 10
_FAR = 8.0


@dataclass(frozen=True)
class Continuation:
    """What a new chunk should carry on from.

    Attributes:
        targets: (steps, dimensions) in the checkpoint's units. Row 0 is due at the observation's time.
        delay: how many of them will have been executed when the new chunk arrives.
        method: `auto` pins if the checkpoint was trained for this delay, and otherwise guides.
    """

    targets: np.ndarray
    delay: int
    method: str = "auto"

    def prepare(self, spec: PolicySpec, config: NetworkConfig, state: np.ndarray) -> tuple[str, np.ndarray, np.ndarray]:
        """The method, the normalised targets relative to the new `state`, and each one's weight."""
        targets, width = np.asarray(self.targets, np.float64)[: config.horizon], len(spec.action_names)
        if targets.shape[1:] != (width,) or not np.isfinite(targets).all() or self.delay < 0:
            raise Pi05Error(f"a continuation needs finite targets of shape (steps, {width}) and a delay of 0 or more")
        check_method(self.method, spec)
        # A token is pinned whole.
        pinned = min(self.delay + -self.delay % config.steps_per_token, len(targets))
        pinned -= pinned % config.steps_per_token
        method = self.method
        if method == "auto":
            method = "pinned" if 0 < pinned <= spec.max_pinned_steps else "guided"
        previous, weights = np.zeros((2, config.horizon, config.action_dim), np.float32)
        # Where a range is next to nothing, a sensor's noise would be a value that the network has never seen.
        previous[: len(targets), :width] = spec.normalised_chunk(targets, state).clip(-_FAR, _FAR)
        if method == "pinned":
            weights[: min(pinned, spec.max_pinned_steps)] = 1
        else:
            # Padding carries no weight: its zeros would mean a pose in the middle of the range.
            end = min(self.delay + BLEND_STEPS, len(targets))
            weights[:, :width] = prefix_weights(self.delay, end, config.horizon, "linear")[:, None]
        return method, previous, weights


def check_method(method: str, spec: PolicySpec) -> None:
    if method not in METHODS:
        raise Pi05Error(f"the continuation method {method!r} is not one of: {', '.join(METHODS)}")
    if method == "pinned" and not spec.max_pinned_steps:
        raise Pi05Error("the model was not trained for pinned prefixes; use guided")
