"""When to plan the next chunk, and what it should continue."""

import math
from collections import deque

import numpy as np

from pi05_ros.policy.continuation import Continuation
from pi05_ros.robot.chunk import Chunk, Playback

ACTION_PERIOD_S = 0.2  # of the chunk's own time
SYNCHRONOUS_STEPS = 25
FADE_STEPS = 5
_ANSWER_S = 0.1  # how long to wait for the executor to say that it has taken a chunk
_SUBTASK_GAP_S = 0.02  # left free after each chunk, however slow the passes are


class Chunking:
    """Follows the executor's reports of what it really played.

    `mode` is a method of `Continuation`, or one of two baselines: `naive` switches to each new chunk
    as it comes, and `synchronous` plans only at rest. `latency_s` stands in for the delay until one is seen.
    """

    def __init__(self, mode: str = "auto", latency_s: float = 0.0, speed: float = 1.0) -> None:
        self._mode, self._latency_s, self._period_s = mode, latency_s, ACTION_PERIOD_S / speed
        self._sent: deque[Chunk] = deque(maxlen=4)
        self._delays: deque[float] = deque(maxlen=10)
        self._playback: Playback | None = None
        self._due_s = -math.inf
        self._answer_by_s: float | None = -math.inf

    def reset(self) -> None:
        self._sent.clear()
        self._playback, self._due_s, self._answer_by_s = None, -math.inf, -math.inf

    def hurry(self) -> None:
        self._due_s = -math.inf

    def report(self, playback: Playback | None, now_s: float) -> None:
        if playback and (self._playback is None or playback.chunk_id != self._playback.chunk_id):
            # A chunk that started from rest says nothing of the delay, so a slow first pass is ignored.
            if playback.skipped is not None:
                self._delays.append(playback.skipped)
            if self._sent and playback.chunk_id == self._sent[-1].id:
                self._answer_by_s = now_s + _SUBTASK_GAP_S
        self._playback = playback

    def is_due(self, now_s: float) -> bool:
        if self._answer_by_s is None:  # the first call since the pass ended
            self._answer_by_s = now_s + _ANSWER_S
        if self._mode == "synchronous" and self._playback:
            return False
        return now_s >= max(self._due_s, self._answer_by_s) - 1e-6

    def continuation(self, measured_s: float) -> Continuation | None:
        """What remains, at `measured_s`, of the chunk in play."""
        playback = self._playback
        chunk = next((chunk for chunk in self._sent if playback and chunk.id == playback.chunk_id), None)
        if playback is None or chunk is None or self._mode in ("naive", "synchronous"):
            return None
        played = max(measured_s - playback.origin_s, 0.0) / playback.step_s
        rows = np.arange(played, len(chunk.targets) - 1 + 1e-6)
        if not len(rows):
            return None
        delay = max(math.ceil(max(self._delays, default=self._latency_s / playback.step_s) - 1e-3), 1)
        return Continuation(np.array([chunk.at(row * chunk.step_s) for row in rows], np.float32), delay, self._mode)

    def finish(self, targets: np.ndarray, continuation: Continuation | None) -> np.ndarray:
        """The rows to send.

        The executor commands one row ahead, so the old chunk's row `delay` may be out before the new one
        arrives. That row is kept, and the next few ease over, with no step in velocity at either end.
        """
        if continuation is None:
            return targets[:SYNCHRONOUS_STEPS] if self._mode == "synchronous" else targets
        old = continuation.targets
        left = ((continuation.delay + FADE_STEPS - np.arange(len(old))) / FADE_STEPS).clip(0, 1)[:, None]
        targets[: len(old)] += left**2 * (3 - 2 * left) * (old - targets[: len(old)])
        return targets

    def sent(self, chunk: Chunk, began_s: float) -> None:
        self._sent.append(chunk)
        self._due_s, self._answer_by_s = began_s + self._period_s, None
