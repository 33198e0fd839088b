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
        id: by which the executor reports it. 0 is the executor's own move to the start pose.
        subtask, noise_seed, input_stamps_s, prefix, delay: what it takes to compute this chunk again.
    """

    names: tuple[str, ...]
    targets: np.ndarray
    start_s: float
    step_s: float
    epoch: str
    id: int = 0
    subtask: str = ""
    noise_seed: int = 0
    input_stamps_s: Mapping[str, float] = field(default_factory=dict)
    prefix: np.ndarray | None = None
    delay: int = 0

    @property
    def duration_s(self) -> float:
        return (len(self.targets) - 1) * self.step_s

    def at(self, elapsed_s: float) -> np.ndarray:
        """The targets `elapsed_s` after row 0, interpolated, and held beyond either end."""
        place = min(max(elapsed_s / self.step_s, 0.0), len(self.targets) - 1)
        row = min(int(place), len(self.targets) - 2)
        return self.targets[row] + (place - row) * (self.targets[row + 1] - self.targets[row])


@dataclass(frozen=True)
class Playback:
    """How the executor is playing a chunk.

    Attributes:
        origin_s: when row 0 was due.
        step_s: the time between rows, at the robot's speed.
        skipped: the rows that the chunk before it had executed meanwhile; None if it started from rest.
    """

    chunk_id: int
    origin_s: float
    step_s: float
    skipped: float | None
