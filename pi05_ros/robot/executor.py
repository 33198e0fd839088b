"""The only thing that moves the robot."""

import math
import secrets
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import Robot
from pi05_ros.robot.limiter import Limiter
from pi05_ros.robot.player import Player
from pi05_ros.robot.tracking import Tracking
from pi05_ros.robot.watchdogs import Heartbeat, Watchdogs

STALL_S = 0.1  # beyond a period; the guard acts only after this
_START_POSE_SPEED = 0.1  # of each joint's limit
_CLAMPED = 1e-3  # in any dimension's unit
_YIELD_SHARE = 0.2  # of the tracking limit


class Executor:
    """Plays chunks within the robot's limits, and stops when anything is wrong.

    Every time is in seconds on one steady clock. Call `tick` once a control period. `obstacle` may
    give one more reason to refuse arming.

    Attributes:
        stopping: disarmed, but still sending the commands of a stop.
        epoch: renewed at each arming and stop, so that a chunk planned before either is dropped.
        reason: why it is disarmed, or empty.
        target: what the chunk asked for at the last tick, before the limits; None if there was no chunk.
        clamped_ticks: in how many the limits have kept a command from its target.
    """

    def __init__(self, robot: Robot, simulated: bool = False, obstacle: Callable[[], str] = str) -> None:
        self.robot, self.watchdogs, self.player = robot, Watchdogs(robot), Player(robot)
        self.armed = self.stopping = False
        self.epoch, self.reason = secrets.token_hex(8), "not armed yet"
        self.target: np.ndarray | None = None
        self._simulated = self._arms_itself = simulated
        self._obstacle, self._tracking = obstacle, Tracking(robot)
        self._limiter = Limiter(robot, np.zeros(len(robot.joints)))
        self._state_at_rest = np.full(len(robot.joints), np.nan)
        self._ticked_s = self._settled_s = math.inf
        self._hold: np.ndarray | None = None
        self.clamped_ticks = 0

    def hear_policy(self, heartbeat: Heartbeat, now_s: float) -> None:
        if self.armed and self.watchdogs.heartbeat.active and not heartbeat.active:
            self.player.clear()
            if not self._simulated:
                self.stop("the task ended")
        self.watchdogs.put_heartbeat(heartbeat, now_s)

    def set_switch(self, name: str, pressed: bool, received_s: float) -> None:
        """Pressing any switch stops the robot. Releasing it only permits arming again."""
        if pressed and not self.watchdogs.is_pressed(name):
            self.stop(f"{name} was set")
        self.watchdogs.put_switch(name, pressed, received_s)

    def clock_jumped_back(self) -> None:
        self.stop("the clock jumped back")
        self.watchdogs.forget_readings()

    def stop(self, reason: str) -> None:
        """Brakes and disarms. Only `arm` undoes this."""
        self._arms_itself = False
        self._disarm(reason)

    def arm(self, now_s: float) -> None:
        """Raises `Pi05Error` with the reason if it is not safe to."""
        if self.armed:
            return
        if refusal := self.watchdogs.unfit_to_arm(now_s) or ("still stopping" if self.stopping else self._obstacle()):
            raise Pi05Error(refusal)
        # It starts from the measured pose. A gripper that has not moved keeps its last command, and so its squeeze.
        state, commanded = self.watchdogs.joints.state, self._limiter.command[self.robot.is_joint]
        for index, joint in enumerate(self.robot.joints):
            if joint.gripper and abs(state[index] - self._state_at_rest[index]) < 0.05 * (joint.max - joint.min):
                state[index] = commanded[index]
        self._limiter = Limiter(self.robot, state)
        self._tracking.restart(self._limiter.command, now_s)
        self.armed, self.reason, self.epoch = True, "", secrets.token_hex(8)
        self._arms_itself, self._ticked_s = self._simulated, now_s

    def submit(self, chunk: Chunk, now_s: float) -> None:
        """Replaces the chunk in play. A late or foreign one is dropped, and a malformed one stops the robot."""
        if not self.armed or chunk.epoch != self.epoch:
            return
        if flaw := self.player.flaw(chunk, now_s):
            self.stop(f"refused a chunk: {flaw}")
        else:
            self.player.play(replace(chunk, targets=self._limiter.clip(chunk.targets)), now_s, self.robot.speed)

    def go_to_start(self, now_s: float) -> float:
        """Begins a slow, straight move in joint space, and returns its duration. Any stop or chunk interrupts it."""
        if not self.robot.start_pose:
            raise Pi05Error("the robot file has no start_pose")
        if not self.armed or self.watchdogs.heartbeat.active:
            raise Pi05Error("a task is running" if self.armed else f"not armed: {self.reason}")
        here = self._limiter.command[self.robot.is_joint]
        there = np.array(
            [self.robot.start_pose.get(name, at) for name, at in zip(self.robot.state_names, here, strict=True)]
        )
        fastest_s = (np.abs(there - here) / [joint.max_velocity for joint in self.robot.joints]).max()
        duration_s = max(float(fastest_s) / _START_POSE_SPEED, 0.5)
        # The last row repeats, so that the joints have settled when the chunk runs out.
        path = [self.robot.standing_at(here + (there - here) * min(row / 4, 1)) for row in range(6)]
        self.player.clear()
        self.player.play(Chunk(self.robot.action_names, np.array(path), now_s, duration_s / 4, self.epoch), now_s, 1.0)
        return 1.25 * duration_s

    def tick(self, now_s: float) -> np.ndarray | None:
        """The command to send now, or None once the robot is disarmed and at rest."""
        gap_s, self._ticked_s = now_s - self._ticked_s, now_s
        if (self.armed or self.stopping) and gap_s > self.robot.period_s + STALL_S:
            # The joints reached their last command long ago, and the guard has zeroed the base.
            self._limiter.forget_velocity()
            self._disarm(f"the executor stalled for {gap_s:.2f} s" if self.armed else self.reason)
        if self.armed:
            self._watch(now_s)
        elif self._arms_itself and not self.stopping:
            try:
                self.arm(now_s)
            except Pi05Error as refusal:
                self.reason = str(refusal)
        self.target = None
        if not self.armed:
            return self._stop_step(now_s) if self.stopping else None
        if wanted := self.player.advance(now_s):
            self.target = wanted[0]
        command = self._limiter.follow(*wanted) if wanted else self._limiter.brake()
        self.clamped_ticks += bool(wanted and np.abs(command - wanted[0]).max() > _CLAMPED)
        self._tracking.record(command)
        return command

    def _watch(self, now_s: float) -> None:
        dogs = self.watchdogs
        if cause := dogs.stop_cause(now_s):
            self.stop(cause)
        elif stale := dogs.stale_input(now_s):
            self._disarm(stale)
        elif astray := self._tracking.problem(dogs.joints.state, dogs.base_velocity, now_s):
            self.stop(astray)

    def _disarm(self, reason: str) -> None:
        if self.armed:
            self.stopping, self._settled_s, self._hold = True, math.inf, None
        self.armed, self.reason, self.epoch = False, reason, secrets.token_hex(8)
        self.player.clear()

    def _stop_step(self, now_s: float) -> np.ndarray:
        """Brakes, waits for the joints to catch up, and then gives way to any that have not.

        Otherwise a blocked or frozen joint would keep pushing, and spring forward when released.
        """
        joints, limiter = self.watchdogs.joints, self._limiter
        if self._hold is None:
            command = limiter.brake()
            if limiter.at_rest:
                self._settled_s = min(self._settled_s, now_s + self.robot.tracking.lag_s)
            if now_s >= self._settled_s:
                held = command[self.robot.is_joint]
                behind = np.abs(joints.state - held) > _YIELD_SHARE * self._tracking.joint_limits
                yielding = behind & (not joints.problem(now_s))
                self._hold = self.robot.standing_at(np.where(yielding, limiter.clip_joints(joints.state), held))
            return command
        command = limiter.follow(self._hold)
        if limiter.at_rest:
            self.stopping, self._state_at_rest = False, joints.state
        return command
