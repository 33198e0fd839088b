"""The control that stands for the paper's human high level."""

from collections.abc import Iterator

from pi05_ros.policy.policy import Policy
from pi05_ros.robot.observation import Observation
from pi05_ros.runtime.bound import BoundPolicy
from pi05_ros.sim.expert import Expert
from pi05_ros.sim.world import World


class Coached(BoundPolicy):
    """The expert says each subtask. The low level gets only those words, as it would from a person."""

    def __init__(self, policy: Policy, world: World) -> None:
        super().__init__(policy, world.robot)
        self._world = world

    def subtask_steps(self, seen: Observation, task: str, previous: str) -> Iterator[str | None]:
        yield Expert(self._world).subtask()
