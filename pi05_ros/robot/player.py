"""Keeps the place in the chunk that is playing."""

from dataclasses import replace

import numpy as np

from pi05_ros.robot.chunk import Chunk, Playback
from pi05_ros.robot.description import Robot

MAX_CHUNK_S = 10.0
MAX_CHUNK_STEPS = 1000
_CLOCK_SLACK_S = 0.1


class Player:
    """Attributes:
    playback: where the current chunk lies in time, or None if there is none.
    step: its row that was last commanded, or -1.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._chunk: Chunk | None = None
        self._played_s = (0.0, 0.0)  # the latest unbroken stretch of following chunks
        self.playback: Playback | None = None
        self.step = -1

    def flaw(self, chunk: Chunk, now_s: float) -> str:
        """Why a chunk is malformed, if it is."""
        if chunk.names != self._robot.action_names:
            return f"its dimensions are not the robot's ({', '.join(self._robot.action_names)})"
        shape = chunk.targets.shape
        if shape[1:] != (len(chunk.names),) or not 2 <= shape[0] <= MAX_CHUNK_STEPS:
            return f"its targets have shape {shape}, not 2 to {MAX_CHUNK_STEPS} rows of {len(chunk.names)}"
        if not np.isfinite(chunk.targets).all():
            return f"{chunk.names[np.isfinite(chunk.targets).all(0).argmin()]} is not finite"
        if not (chunk.step_s >= 1e-4 and chunk.duration_s <= MAX_CHUNK_S):
            return f"its step is {chunk.step_s} s; that must be 0.1 ms or more, and the whole at most {MAX_CHUNK_S} s"
        if not chunk.start_s <= now_s + _CLOCK_SLACK_S:
            return "it starts in the future; check the clocks"
        return ""

    def play(self, chunk: Chunk, now_s: float, speed: float) -> None:
        """Switches to `chunk`, unless it has expired or is older than the current one.

        `speed` stretches its time and scales the base's velocities, so arms and base keep to one path.
        """
        chunk = replace(
            chunk, step_s=chunk.step_s / speed, targets=chunk.targets * np.where(self._robot.is_joint, 1, speed)
        )
        if now_s - chunk.start_s > chunk.duration_s or (self._chunk and chunk.start_s < self._chunk.start_s):
            return
        # Skip only what was executed since the observation. From rest, the chunk plays from row 0.
        began_s, ended_s = self._played_s
        executed_s = max((now_s if self._chunk else ended_s) - max(began_s, chunk.start_s), 0.0)
        skipped = executed_s / chunk.step_s if self._chunk else None
        if self._chunk is None:
            self._played_s = (now_s, now_s)
        self._chunk, self.playback = chunk, Playback(chunk.id, now_s - executed_s, chunk.step_s, skipped)

    def remaining_s(self, now_s: float) -> float:
        return (
            max(self.playback.origin_s + self._chunk.duration_s - now_s, 0.0) if self._chunk and self.playback else 0.0
        )

    def clear(self) -> None:
        self._chunk, self.playback, self.step = None, None, -1

    def advance(self, now_s: float) -> tuple[np.ndarray, np.ndarray] | None:
        """The target for the end of this tick, and its velocity. None once the chunk has run out."""
        if self._chunk is None or self.playback is None or now_s - self.playback.origin_s > self._chunk.duration_s:
            self.clear()
            return None
        elapsed_s = now_s - self.playback.origin_s
        self.step, self._played_s = int(elapsed_s / self._chunk.step_s), (self._played_s[0], now_s)
        target = self._chunk.at(elapsed_s + self._robot.period_s)
        return target, (target - self._chunk.at(elapsed_s)) * self._robot.rate_hz
