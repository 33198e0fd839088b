"""The only thing that moves the robot."""

import secrets
from dataclasses import replace

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import Robot
from pi05_ros.robot.inputs import Joints
from pi05_ros.robot.limiter import Limiter

MAX_CHUNK_S = 10.0
MAX_CHUNK_STEPS = 1000
_CLOCK_SLACK_S = 0.1


class Executor:
    """Plays chunks within the robot's limits, and stops when anything is wrong.

    Every time is in seconds on one steady clock. Call `tick` once a control period.

    Attributes:
        epoch: renewed at each arming and stop, so that a chunk planned before either is dropped.
        reason: why it is disarmed, or empty.
        step: the row of the current chunk that was last commanded, or -1.
    """

    def __init__(self, robot: Robot, simulated: bool = False) -> None:
        self.robot = robot
        self.joints = Joints(robot)
        self.armed = False
        self.estop_latched = False
        self.epoch = secrets.token_hex(8)
        self.reason = "not armed yet"
        self.chunk: Chunk | None = None
        self.step = -1
        self._simulated = simulated
        self._arms_itself = simulated
        self._limiter: Limiter | None = None
        self._state_at_rest: np.ndarray | None = None
        self._policy_heard_s: float | None = None
        self._policy_problem = ""
        self._policy_active = False
        self._origin_s = 0.0  # when row 0 of the current chunk was due
        self._played_s = (0.0, 0.0)  # the latest unbroken stretch of following chunks

    @property
    def braking(self) -> bool:
        return not self.armed and self._limiter is not None and not self._limiter.at_rest

    def hear_policy(self, now_s: float, problem: str = "", active: bool = True) -> None:
        """The policy's heartbeat: what keeps it from planning, if anything, and whether it has work."""
        if self.armed and self._policy_active and not active:
            self.chunk = None
            if not self._simulated:
                self.stop("the task ended")
        self._policy_heard_s, self._policy_problem, self._policy_active = now_s, problem, active

    def set_estop(self, pressed: bool) -> None:
        """True stops and latches. False only permits arming again."""
        self.estop_latched = pressed
        if pressed:
            self.stop("the stop topic was set")

    def stop(self, reason: str) -> None:
        """Brakes and disarms. Only `arm` undoes this."""
        self._arms_itself = False
        self._disarm(reason)

    def arm(self, now_s: float) -> None:
        """Raises `Pi05Error` with the reason if it is not safe to."""
        if self.armed:
            return
        if refusal := self._refusal(now_s):
            raise Pi05Error(refusal)
        self._limiter = Limiter(self.robot, self._starting_state())
        self._state_at_rest = None
        self.armed, self.reason, self.epoch = True, "", secrets.token_hex(8)
        self._arms_itself = self._simulated

    def submit(self, chunk: Chunk, now_s: float) -> None:
        """Replaces the chunk in play. A late or foreign one is dropped, and a malformed one stops the robot."""
        if not self.armed or chunk.epoch != self.epoch:
            return
        if flaw := self._flaw(chunk, now_s):
            self.stop(f"refused a chunk: {flaw}")
            return
        if now_s - chunk.start_s > chunk.duration_s or (self.chunk and chunk.start_s < self.chunk.start_s):
            return
        # Skip only what was executed since the observation. From rest, the chunk plays from row 0.
        began_s, ended_s = self._played_s
        executed_s = max((now_s if self.chunk else ended_s) - max(began_s, chunk.start_s), 0.0)
        if self.chunk is None:
            self._played_s = (now_s, now_s)
        assert self._limiter is not None
        self.chunk, self._origin_s = replace(chunk, targets=self._limiter.clip(chunk.targets)), now_s - executed_s

    def tick(self, now_s: float) -> np.ndarray | None:
        """The command to send now, or None once the robot is disarmed and at rest."""
        if self.armed and (stale := self._stale_input(now_s)):
            self._disarm(stale)
        if not self.armed and self._arms_itself and not self.braking:
            try:
                self.arm(now_s)
            except Pi05Error as refusal:
                self.reason = str(refusal)
        if self._limiter is None or not (self.armed or self.braking):
            return None
        elapsed_s = now_s - self._origin_s
        if self.chunk is None or elapsed_s > self.chunk.duration_s:
            self.chunk, self.step = None, -1
            return self._limiter.brake()
        self.step, self._played_s = int(elapsed_s / self.chunk.step_s), (self._played_s[0], now_s)
        target = self.chunk.at(elapsed_s + self.robot.period_s)
        return self._limiter.follow(target, (target - self.chunk.at(elapsed_s)) * self.robot.rate_hz)

    def _disarm(self, reason: str) -> None:
        if self.armed:
            self._state_at_rest = self.joints.state
        self.armed, self.reason, self.epoch = False, reason, secrets.token_hex(8)
        self.chunk, self.step = None, -1

    def _stale_input(self, now_s: float) -> str:
        if problem := self.joints.problem(now_s):
            return problem
        if self._policy_heard_s is None:
            return "the policy has not started"
        if now_s - self._policy_heard_s > self.robot.timeouts.policy_s:
            return f"the policy has been silent for over {self.robot.timeouts.policy_s} s"
        return self._policy_problem

    def _refusal(self, now_s: float) -> str:
        if self.estop_latched:
            return "the stop is latched; publish false on the stop topic first"
        if self.braking:
            return "the robot is still braking"
        if stale := self._stale_input(now_s):
            return stale
        for joint, position in zip(self.robot.joints, self.joints.state, strict=True):
            # Far outside its range, a joint is in other units, or the file is for another robot.
            margin = 0.1 * (joint.max - joint.min)
            if not joint.min - margin <= position <= joint.max + margin:
                return f"{joint.name} is at {position:.3g}, outside its range of {joint.min} to {joint.max}"
        return ""

    def _starting_state(self) -> np.ndarray:
        """The measured pose. A gripper that has not moved keeps its last command, and so its squeeze."""
        state = self.joints.state
        if self._limiter is not None and self._state_at_rest is not None:
            commanded = self._limiter.command[self.robot.is_joint]
            for index, joint in enumerate(self.robot.joints):
                if joint.gripper and abs(state[index] - self._state_at_rest[index]) < 0.05 * (joint.max - joint.min):
                    state[index] = commanded[index]
        return state

    def _flaw(self, chunk: Chunk, now_s: float) -> str:
        if chunk.names != self.robot.action_names:
            return f"its dimensions are not the robot's ({', '.join(self.robot.action_names)})"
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
