"""How long action passes take on this machine."""

import time
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from pi05_ros.robot.observation import Observation

if TYPE_CHECKING:
    from pi05_ros.policy.policy import Policy

_TRIALS = 10
_TRIAL_BUDGET_S = 2.0


class Latency:
    def __init__(self) -> None:
        self._passes_s: deque[float] = deque(maxlen=200)
        self.p99_s = 0.0

    def add(self, seconds: float) -> None:
        self._passes_s.append(seconds)
        self.p99_s = float(np.percentile(self._passes_s, 99))

    def measure(self, policy: "Policy") -> None:
        """Forgets earlier passes, and times new ones on blank images. Warm the policy up first."""
        spec, side = policy.spec, policy.config.vision.image_size
        images = dict.fromkeys(spec.action_cameras, np.zeros((side, side, 3), np.uint8))
        blank = Observation(images, np.array(spec.state_range.q99))
        self._passes_s.clear()
        while len(self._passes_s) < _TRIALS and sum(self._passes_s) < _TRIAL_BUDGET_S:
            began_s = time.monotonic()
            policy.act(blank, policy.sample_text)
            self.add(time.monotonic() - began_s)
