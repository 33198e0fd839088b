"""The latest joint readings, and how old they are.

Each reading comes with two times: its message's own stamp, which identifies it, and `measured_s`,
the same moment on the caller's steady clock. A stamp that repeats is not a new reading.
"""

import math
from collections.abc import Sequence

import numpy as np

from pi05_ros.robot.description import Robot


class Joints:
    """Joint positions in the units of their commands, gathered by topic and name from any number of messages."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._columns = {
            (topic, joint.reading_name): (column, *joint.line_from(joint.state_open, joint.state_closed))
            for column, (joint, topic) in enumerate(zip(robot.joints, robot.state_topics, strict=True))
        }
        self._positions = [math.nan] * len(self._columns)
        self._stamps_s = [math.nan] * len(self._columns)
        self._measured_s = [-math.inf] * len(self._columns)

    @property
    def state(self) -> np.ndarray:
        return np.array(self._positions)

    def put(
        self, names: Sequence[str], positions: Sequence[float], stamp_s: float, measured_s: float, topic: str = ""
    ) -> None:
        if len(names) != len(positions):
            return  # a message of velocities alone, or one whose values cannot be matched to names
        topic = topic or self._robot.joint_states
        for name, position in zip(names, positions, strict=True):
            column, scale, offset = self._columns.get((topic, name), (None, 1.0, 0.0))
            if column is not None and math.isfinite(position) and is_new(stamp_s, self._stamps_s[column]):
                self._positions[column] = scale * position + offset
                self._stamps_s[column], self._measured_s[column] = stamp_s, measured_s

    def problem(self, now_s: float) -> str:
        oldest_s = min(self._measured_s)
        column = self._measured_s.index(oldest_s)
        what = f"{self._robot.joints[column].reading_name} on {self._robot.state_topics[column]}"
        return staleness(what, now_s - oldest_s, self._robot.timeouts.joints_s)


def is_new(stamp_s: float, previous_s: float) -> bool:
    return stamp_s == 0 or stamp_s != previous_s  # some drivers never fill in the stamp


def staleness(what: str, age_s: float, limit_s: float) -> str:
    if age_s == math.inf:
        return f"nothing has arrived for {what}"
    return f"{what} is {age_s:.2f} s old (limit {limit_s} s)" if age_s > limit_s else ""
