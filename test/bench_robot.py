"""An executor with a robot that is wherever it was last told to be."""

from dataclasses import replace

import numpy as np
import pytest

from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import Robot
from pi05_ros.robot.executor import Executor
from pi05_ros.robot.watchdogs import Heartbeat

ELBOW, GRIPPER, BASE_X = 2, 6, 14
DT = 0.02


def edited(robot, **changes):
    return Robot.model_validate(robot.model_dump() | changes)


class Bench:
    def __init__(self, robot, simulated=False):
        self.robot, self.executor, self.now = robot, Executor(robot, simulated), 100.0
        self.state = np.array([(joint.min + joint.max) / 2 for joint in robot.joints])
        self.base_velocity = (0.0, 0.0, 0.0)
        self.joints_alive = self.odometry_alive = self.policy_alive = self.dead_man_alive = True
        self.joints_follow = self.base_follows = self.dead_man_held = self.active = True
        self.problem, self.inference_s = "", 0.02
        self.run(1)

    def run(self, ticks):
        commands, dogs = [], self.executor.watchdogs
        for _ in range(ticks):
            self.now += DT
            if self.joints_alive:
                dogs.joints.put(self.robot.state_names, self.state, self.now, self.now)
            if self.odometry_alive:
                dogs.put_odometry(self.base_velocity, self.now, self.now)
            if self.dead_man_alive:
                dogs.put_dead_man(self.dead_man_held, self.now)
            if self.policy_alive:
                self.executor.hear_policy(Heartbeat(self.problem, self.active, self.inference_s), self.now)
            commands.append(command := self.executor.tick(self.now))
            if command is not None and self.joints_follow:
                self.state = command[self.robot.is_joint]
            driven = command is not None and self.base_follows
            self.base_velocity = tuple(command[~self.robot.is_joint]) if driven else (0.0, 0.0, 0.0)
        return commands

    def chunk(self, **changes):
        """The elbow ramps toward the middle of its range at 0.5 rad/s, while the base drives at 0.3 m/s."""
        targets = np.tile(self.robot.standing_at(self.state), (50, 1))
        targets[:, ELBOW] += (0.5 if self.state[ELBOW] < 1.5 else -0.5) * DT * np.arange(50)
        targets[:, BASE_X] = 0.3
        return replace(Chunk(self.robot.action_names, targets, self.now, DT, self.executor.epoch, id=1), **changes)

    def drive(self):
        self.executor.arm(self.now)
        self.executor.submit(self.chunk(), self.now)
        assert self.run(15)[-1][BASE_X] == pytest.approx(0.3 * self.robot.speed)
