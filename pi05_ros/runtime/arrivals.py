"""When frames arrive, so that a pass can start on new ones, and how many are lost on the way."""

import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from itertools import pairwise

_JUST_NOW_S = 0.005
_LONGEST_WAIT_S = 0.07
_TOLERATED_LOSS = 0.05


class Arrivals:
    """One thread notes frames while another waits for them. Times are `time.monotonic`."""

    def __init__(self, cameras: Sequence[str]) -> None:
        self.counts: Counter[str] = Counter(dict.fromkeys(cameras, 0))
        self._times_s: dict[str, deque[float]] = {name: deque(maxlen=2) for name in cameras}
        self._numbers: dict[str, deque[int]] = {name: deque(maxlen=150) for name in cameras}
        self._arrived = threading.Condition()

    def note(self, camera: str, number: int | None = None) -> None:
        """`number` is the publisher's own count, where the middleware tells it."""
        with self._arrived:
            if number is not None:
                self._numbers[camera].append(number)
            self.counts[camera] += 1
            self._times_s[camera].append(time.monotonic())
            self._arrived.notify()

    def loss(self, camera: str) -> str:
        """Says so if the camera's latest frames have gaps worth mending."""
        with self._arrived:
            steps = [later - earlier for earlier, later in pairwise(self._numbers[camera]) if later > earlier]
        lost = sum(steps) - len(steps)
        return (
            f"{lost / sum(steps):.0%} of its frames are dropped" if lost > max(_TOLERATED_LOSS * sum(steps), 3) else ""
        )

    def wait(self, cameras: Sequence[str]) -> None:
        """Returns once each camera has a new frame. One that is slow or silent is not waited for.

        A pass that started at any other moment would act on a picture half a period older.
        """
        now_s = time.monotonic()
        with self._arrived:
            brisk = [
                times_s
                for times_s in map(self._times_s.__getitem__, cameras)
                if len(times_s) > 1 and max(now_s - times_s[-1], times_s[-1] - times_s[-2]) < _LONGEST_WAIT_S
            ]
            self._arrived.wait_for(lambda: all(times_s[-1] > now_s - _JUST_NOW_S for times_s in brisk), _LONGEST_WAIT_S)
