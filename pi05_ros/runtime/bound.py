"""A policy as one robot sees it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pi05_ros.policy.continuation import Continuation
from pi05_ros.policy.policy import Policy
from pi05_ros.robot.description import Robot
from pi05_ros.robot.observation import Observation
from pi05_ros.runtime.binding import Binding


class BoundPolicy:
    """As `Policy`, but observations, continuations and chunks are in the robot's names, order and units."""

    def __init__(self, policy: Policy, robot: Robot) -> None:
        self.binding, self._policy = Binding(policy.spec, robot), policy
        self.check_text, self.noise = policy.check_text, policy.noise

    def act(
        self, seen: Observation, subtask: str, noise: np.ndarray | None, continuation: Continuation | None
    ) -> np.ndarray:
        if continuation:
            continuation = replace(continuation, targets=self.binding.actions(continuation.targets, seen.state))
        chunk = self._policy.act(self.binding.observation(seen), subtask, noise, continuation)
        return self.binding.targets(chunk, seen.state)

    def subtask_steps(self, seen: Observation, task: str, previous: str) -> Iterator[str | None]:
        return self._policy.subtask_steps(self.binding.observation(seen), task, previous)
