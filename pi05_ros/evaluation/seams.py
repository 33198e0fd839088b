"""Measures how smoothly chunks join, before the limiter can hide anything."""

import numpy as np

from pi05_ros.robot.chunk import Playback
from pi05_ros.robot.description import Robot
from pi05_ros.robot.parts import Joint


class Seams:
    """Watches the revolute joints' targets. Grippers would flatter the result, since they move in steps."""

    def __init__(self, robot: Robot) -> None:
        self._rate_hz = robot.rate_hz
        self._columns = [
            isinstance(axis, Joint) and axis.unit == "rad" and not axis.gripper for _, _, axis in robot.dimensions
        ]
        self._targets: list[np.ndarray] = []
        self._chunks: list[int] = []

    def record(self, target: np.ndarray | None, playback: Playback | None) -> None:
        """Call once a tick. After the first chunk, a tick with none holds the last target."""
        if target is not None or self._targets:
            self._targets.append(self._targets[-1] if target is None else target[self._columns])
            self._chunks.append(playback.chunk_id if playback else -1)

    def peaks(self) -> tuple[float | None, float | None]:
        """The highest acceleration in rad/s² across a change of chunk, and the highest elsewhere."""
        if len(self._targets) < 3:
            return None, None
        accelerations = np.abs(np.diff(self._targets, 2, axis=0)).max(1) * self._rate_hz**2
        changes = np.diff(self._chunks) != 0
        seam = changes[1:] | changes[:-1]
        return float(accelerations.max(where=seam, initial=0)), float(accelerations.max(where=~seam, initial=0))
