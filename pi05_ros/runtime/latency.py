"""How long action passes take on this machine."""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from pi05_ros.policy.policy import Policy
from pi05_ros.robot.observation import Observation

_TRIALS = 10
_TRIAL_BUDGET_S = 2.0


class Latency:
    def __init__(self) -> None:
        self._passes_s: deque[float] = deque(maxlen=200)
        self.p99_s = 0.0

    def add(self, seconds: float) -> None:
        self._passes_s.append(seconds)
        self.p99_s = float(np.percentile(self._passes_s, 99))

    def measure(self, policy: Policy, absent: Sequence[str] = ()) -> None:
        """Forgets earlier passes, and times new ones on blank images. Warm the policy up first."""
        cameras = [name for name in policy.spec.action_cameras if name not in absent]
        blank = Observation(
            dict.fromkeys(cameras, np.zeros((224, 224, 3), np.uint8)), np.array(policy.spec.state_range.q99)
        )
        self._passes_s.clear()
        while len(self._passes_s) < _TRIALS and sum(self._passes_s) < _TRIAL_BUDGET_S:
            began_s = time.monotonic()
            policy.act(blank, policy.sample_text)
            self.add(time.monotonic() - began_s)
