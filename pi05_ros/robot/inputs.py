"""The latest sensor readings, and how old they are.

Each reading comes with two times: its message's own stamp, which identifies it, and `measured_s`,
the same moment on the caller's steady clock. A stamp that repeats is not a new reading.
"""

import math
import statistics
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pi05_ros.robot.description import Robot
from pi05_ros.robot.observation import Observation


class Joints:
    """Joint positions, gathered by name from any number of messages."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._columns = {name: column for column, name in enumerate(robot.state_names)}
        self._positions = [math.nan] * len(self._columns)
        self._stamps_s = [math.nan] * len(self._columns)
        self._measured_s = [-math.inf] * len(self._columns)

    @property
    def state(self) -> np.ndarray:
        return np.array(self._positions)

    def put(self, names: Sequence[str], positions: Sequence[float], stamp_s: float, measured_s: float) -> None:
        if len(names) != len(positions):
            return  # a message of velocities alone, or one whose values cannot be matched to names
        for name, position in zip(names, positions, strict=True):
            column = self._columns.get(name)
            if column is not None and math.isfinite(position) and is_new(stamp_s, self._stamps_s[column]):
                self._positions[column], self._stamps_s[column], self._measured_s[column] = (
                    position,
                    stamp_s,
                    measured_s,
                )

    def problem(self, now_s: float) -> str:
        oldest_s = min(self._measured_s)
        what = f"{self._robot.state_names[self._measured_s.index(oldest_s)]} on {self._robot.joint_states}"
        return staleness(what, now_s - oldest_s, self._robot.timeouts.joints_s)


class _Frame(NamedTuple):
    decode: Callable[[], np.ndarray]
    stamp_s: float
    measured_s: float


class _Pose(NamedTuple):
    state: np.ndarray
    stamp_s: float
    measured_s: float


class Inputs:
    """The one path from readings to an observation, for the cameras that a policy uses."""

    def __init__(self, robot: Robot, cameras: Sequence[str]) -> None:
        self._robot, self._cameras = robot, tuple(cameras)
        self.forget_readings()

    def forget_readings(self) -> None:
        self._joints = Joints(self._robot)
        self._poses: deque[_Pose] = deque(maxlen=256)
        self._frames: dict[str, _Frame] = {}
        self._flaws: dict[str, str] = {}

    def put_joints(self, names: Sequence[str], positions: Sequence[float], stamp_s: float, measured_s: float) -> None:
        self._joints.put(names, positions, stamp_s, measured_s)
        if not self._joints.problem(measured_s):
            self._poses.append(_Pose(self._joints.state, stamp_s, measured_s))

    def put_frame(self, camera: str, decode: Callable[[], np.ndarray], stamp_s: float, measured_s: float) -> None:
        """`decode` gives RGB. It is called only if the frame is used."""
        if camera not in self._frames or is_new(stamp_s, self._frames[camera].stamp_s):
            self._frames[camera] = _Frame(decode, stamp_s, measured_s)
            self._flaws.pop(camera, None)

    def reject_frame(self, camera: str, flaw: str) -> None:
        """Remembers why a frame was unusable, to explain the silence that follows."""
        self._flaws[camera] = flaw

    def camera_problem(self, now_s: float) -> str:
        for name in self._cameras:
            frame, flaw = self._frames.get(name), self._flaws.get(name)
            age_s = now_s - frame.measured_s if frame else math.inf
            if stale := staleness(self._robot.cameras[name].topic, age_s, self._robot.timeouts.camera_s):
                return f"{stale}: {flaw}" if flaw else stale
        return ""

    def skew(self) -> str:
        """Says so if the latest frames are too far apart in time to show one moment."""
        frames = sorted((frame.measured_s, name) for name, frame in self._frames.copy().items())
        if frames and (gap_s := frames[-1][0] - frames[0][0]) > self._robot.timeouts.camera_skew_s:
            return f"the camera {frames[0][1]} is {gap_s:.2f} s behind {frames[-1][1]}, so planning waits"
        return ""

    def observe(self, now_s: float) -> tuple[Observation, float] | None:
        """The latest frames with the pose nearest to them in time, and that time. None if stale or skewed."""
        # Copied first, since another thread may be adding readings.
        frames, poses = self._frames.copy(), self._poses.copy()
        if not poses or len(frames) < len(self._cameras) or self.camera_problem(now_s) or self._joints.problem(now_s):
            return None
        if self.skew():
            return None
        middle_s = statistics.median(frame.measured_s for frame in frames.values())
        pose = min(poses, key=lambda pose: abs(pose.measured_s - middle_s))
        stamps_s = {name: frame.stamp_s for name, frame in frames.items()} | {"state": pose.stamp_s}
        images = {name: frame.decode() for name, frame in frames.items()}
        return Observation(images, pose.state, stamps_s), pose.measured_s


def is_new(stamp_s: float, previous_s: float) -> bool:
    return stamp_s == 0 or stamp_s != previous_s  # some drivers never fill in the stamp


def staleness(what: str, age_s: float, limit_s: float) -> str:
    if age_s == math.inf:
        return f"nothing has arrived for {what}"
    return f"{what} is {age_s:.2f} s old (limit {limit_s} s)" if age_s > limit_s else ""
