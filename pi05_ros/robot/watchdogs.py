"""Everything the executor hears that can be a reason to stop."""

import math
from dataclasses import dataclass

import numpy as np

from pi05_ros.robot.description import Robot
from pi05_ros.robot.joints import Joints, is_new, staleness


@dataclass(frozen=True)
class Heartbeat:
    """The policy process's word.

    Attributes:
        problem: what keeps it from planning, such as a stale camera.
        active: it has a task or an override.
        inference_s, chunk_s: the p99 of its action passes, and the length of its chunks at full speed.
    """

    problem: str = ""
    active: bool = True
    inference_s: float = 0.0
    chunk_s: float = 1.0


class Watchdogs:
    """Times are on the steady clock."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._pressed: dict[str, float] = {}  # when each was last heard to be
        self.heartbeat = Heartbeat(active=False)
        self._policy_s = self._dead_man_s = -math.inf
        self.forget_readings()

    def forget_readings(self) -> None:
        self.joints = Joints(self._robot)
        self.base_velocity: np.ndarray | None = None
        self._odometry_stamp_s, self._odometry_s = math.nan, -math.inf

    def put_heartbeat(self, heartbeat: Heartbeat, now_s: float) -> None:
        self.heartbeat, self._policy_s = heartbeat, now_s

    def put_odometry(self, velocity: tuple[float, float, float], stamp_s: float, measured_s: float) -> None:
        if all(map(math.isfinite, velocity)) and is_new(stamp_s, self._odometry_stamp_s):
            assert self._robot.base
            self.base_velocity = self._robot.base.along_axes(velocity)
            self._odometry_stamp_s, self._odometry_s = stamp_s, measured_s

    def put_dead_man(self, held: bool, now_s: float) -> None:
        self._dead_man_s = now_s if held else -math.inf

    def put_switch(self, name: str, pressed: bool, received_s: float) -> None:
        """A topic is heard through several queues, so an old release may be handled after a newer press."""
        if pressed:
            self._pressed[name] = max(received_s, self._pressed.get(name, received_s))
        elif received_s >= self._pressed.get(name, received_s):
            self._pressed.pop(name, None)

    def is_pressed(self, name: str) -> bool:
        return name in self._pressed

    def stop_cause(self, now_s: float) -> str:
        """A person's reason for the robot to be still."""
        for name in self._pressed:
            return f"{name} is set"
        dead_man = self._robot.dead_man
        if dead_man and now_s - self._dead_man_s > dead_man.timeout_s:
            return f"the dead-man topic {dead_man.topic} is false or silent"
        return ""

    def stale_input(self, now_s: float) -> str:
        robot = self._robot
        if problem := self.joints.problem(now_s):
            return problem
        odometry = robot.base and robot.base.odometry
        if odometry and (problem := staleness(odometry, now_s - self._odometry_s, robot.timeouts.odometry_s)):
            return problem
        if self._policy_s == -math.inf:
            return "the policy has not started"
        if now_s - self._policy_s > robot.timeouts.policy_s:
            return f"the policy has been silent for over {robot.timeouts.policy_s} s"
        return self.heartbeat.problem

    def unfit_to_arm(self, now_s: float) -> str:
        if cause := self.stop_cause(now_s) or self.stale_input(now_s):
            return cause
        inference_s, allowed_s = self.heartbeat.inference_s, self._robot.max_inference_s(self.heartbeat.chunk_s)
        if not inference_s <= allowed_s:
            return f"inference takes {inference_s:.2f} s at p99, over half a chunk ({allowed_s:.2f} s)"
        return range_problem(self._robot, self.joints.state)


def range_problem(robot: Robot, state: np.ndarray) -> str:
    """Far outside its range, a joint is in other units, or the file is for another robot."""
    for joint, position in zip(robot.joints, state, strict=True):
        margin = 0.1 * (joint.max - joint.min)
        if not joint.min - margin <= position <= joint.max + margin:
            return f"{joint.name} is at {position:.3g}, outside its range of {joint.min} to {joint.max}"
    return ""
