"""Lets a checkpoint drive while demonstrations are labelled, so that they show its own mistakes (DAgger)."""

import numpy as np

from pi05_ros.policy.continuation import Continuation
from pi05_ros.policy.worker import worker_policy
from pi05_ros.robot.description import Robot
from pi05_ros.robot.observation import Observation
from pi05_ros.runtime.bound import BoundPolicy

_DELAYS = (5, 10, 15, 15, 20)  # steps; one is drawn for the episode


class Driver:
    """Each chunk opens with the steps of the last that a slow pass would have let play."""

    def __init__(self, model: str, robot: Robot, rng: np.random.Generator) -> None:
        self._policy, self._rng = BoundPolicy(worker_policy(model, device="cpu", robot=robot.name), robot), rng
        self.cameras = self._policy.binding.action_cameras
        self._delay = int(rng.choice(_DELAYS))
        self._remainder: np.ndarray | None = None

    def chunk(self, observation: Observation, subtask: str, steps: int) -> np.ndarray:
        """The next chunk, of which `steps` will be executed."""
        continuation = None if self._remainder is None else Continuation(self._remainder, self._delay)
        noise = self._policy.noise(int(self._rng.integers(2**63)))
        chunk = self._policy.act(observation, subtask, noise, continuation)
        self._remainder = chunk[steps:]
        return chunk.astype(np.float64)
