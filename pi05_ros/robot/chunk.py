"""A stretch of planned motion."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Chunk:
    """Absolute targets in robot units: positions for joints, velocities for the base.

    Attributes:
        targets: (steps, dimensions). Row 0 belongs to `start_s`, when the observation was measured.
        epoch: the executor's token at that time. A chunk with any other is dropped.
        subtask, noise_seed, input_stamps_s: what it takes to compute this chunk again.
    """

    names: tuple[str, ...]
    targets: np.ndarray
    start_s: float
    step_s: float
    epoch: str
    subtask: str = ""
    noise_seed: int = 0
    input_stamps_s: Mapping[str, float] = field(default_factory=dict)

    @property
    def duration_s(self) -> float:
        return (len(self.targets) - 1) * self.step_s

    def at(self, elapsed_s: float) -> np.ndarray:
        """The targets `elapsed_s` after row 0, interpolated, and held beyond either end."""
        place = min(max(elapsed_s / self.step_s, 0.0), len(self.targets) - 1)
        row = min(int(place), len(self.targets) - 2)
        return self.targets[row] + (place - row) * (self.targets[row + 1] - self.targets[row])
