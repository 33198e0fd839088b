"""What the policy is shown."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

MAX_SIDE = 8192  # pixels


@dataclass(frozen=True)
class Observation:
    """One moment of the robot.

    Attributes:
        images: RGB uint8 arrays of shape (height, width, 3), by camera name.
        state: joint positions in robot units, in the checkpoint's order.
        stamps_s: when each input was measured, by camera name and under "state". Optional.
        base_velocity: by odometry, for a robot whose file puts it in a model's state. `Policy` ignores it.
    """

    images: Mapping[str, np.ndarray]
    state: np.ndarray
    stamps_s: Mapping[str, float] = field(default_factory=dict)
    base_velocity: np.ndarray | None = None
