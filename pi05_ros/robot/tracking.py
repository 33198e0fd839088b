"""Notices a robot that is not doing what it was told."""

import math
from collections import deque

import numpy as np

from pi05_ros.robot.description import Robot


class Tracking:
    """A reading is compared with the span of the latest commands, so that a servo's lag is no error.

    Grippers are exempt, since holding something means not reaching the target.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, limits = robot, robot.tracking
        self.joint_limits = np.array(
            [math.inf if joint.gripper else getattr(limits, f"joint_{joint.unit}") for joint in robot.joints]
        )
        self._base_limits = np.array(
            [limits.base_rad_s if it == "yaw" else limits.base_m_s for it in (robot.base.axes if robot.base else ())]
        )
        self._commands: deque[np.ndarray] = deque(maxlen=math.ceil(limits.lag_s * robot.rate_hz) + 1)
        self._base_agreed_s = math.inf

    def restart(self, command: np.ndarray, now_s: float) -> None:
        self._commands.clear()
        self._commands.append(command)
        self._base_agreed_s = now_s

    def record(self, command: np.ndarray) -> None:
        self._commands.append(command)

    def problem(self, state: np.ndarray, base_velocity: np.ndarray | None, now_s: float) -> str:
        robot, commands = self._robot, np.array(self._commands)
        errors = _outside(state, commands[:, robot.is_joint])
        if (errors > self.joint_limits).any():
            worst = (errors / self.joint_limits).argmax()
            joint = robot.joints[worst]
            return (
                f"{joint.name} is {errors[worst]:.3f} {joint.unit} from its command (limit {self.joint_limits[worst]})"
            )
        if base_velocity is None or (_outside(base_velocity, commands[:, ~robot.is_joint]) <= self._base_limits).all():
            self._base_agreed_s = now_s
        elif now_s - self._base_agreed_s > robot.tracking.base_s:
            commanded = commands[-1, ~robot.is_joint].round(2).tolist()
            return f"the base is not following: odometry shows {base_velocity.round(2).tolist()}, not {commanded}"
        return ""


def _outside(reading: np.ndarray, commands: np.ndarray) -> np.ndarray:
    return np.maximum(commands.min(0) - reading, reading - commands.max(0))
