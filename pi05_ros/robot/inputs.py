"""From readings to an observation. Their times are as in `joints`."""

import math
import statistics
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.robot.description import Robot
from pi05_ros.robot.images import image_decoder
from pi05_ros.robot.joints import Joints, is_new, staleness
from pi05_ros.robot.observation import Observation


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
        self._robot, self._required = robot, [name for name in cameras if not robot.cameras[name].optional]
        self.forget_readings()

    def forget_readings(self) -> None:
        self._joints = Joints(self._robot)
        self._poses: deque[_Pose] = deque(maxlen=256)
        self._frames: dict[str, _Frame] = {}
        self._flaws: dict[str, str] = {}
        self.base_velocity: np.ndarray | None = None

    @property
    def state(self) -> np.ndarray:
        return self._joints.state

    def put_joints(
        self, names: Sequence[str], positions: Sequence[float], stamp_s: float, measured_s: float, topic: str = ""
    ) -> None:
        self._joints.put(names, positions, stamp_s, measured_s, topic)
        if not self._joints.problem(measured_s):
            self._poses.append(_Pose(self._joints.state, stamp_s, measured_s))

    def put_odometry(self, velocity: tuple[float, float, float], *_: float) -> None:
        """Its age is the executor's to watch."""
        if self._robot.base and all(map(math.isfinite, velocity)):
            self.base_velocity = self._robot.base.along_axes(velocity)

    def put_image(self, camera: str, message: Any, stamp_s: float, measured_s: float) -> None:
        """Takes anything with the fields of the camera's type of message. An unusable one is as good as none."""
        if camera in self._frames and not is_new(stamp_s, self._frames[camera].stamp_s):
            return
        try:
            decode = image_decoder(message, self._robot.cameras[camera])
            if camera in self._flaws:
                decode()  # most frames are never decoded, but after a bad one each must prove itself
        except Pi05Error as flaw:
            self._flaws[camera] = str(flaw)
            return
        self._frames[camera] = _Frame(decode, stamp_s, measured_s)
        self._flaws.pop(camera, None)

    def picture(self, camera: str) -> np.ndarray | None:
        """The latest frame, however old, if it can be decoded."""
        try:
            return self._frames[camera].decode() if camera in self._frames else None
        except Pi05Error:
            return None

    def problem(self, now_s: float) -> str:
        """Why `observe` gives nothing."""
        flaws = next(iter(self._flaws.copy().values()), "")
        return self._joints.problem(now_s) or self.camera_problem(now_s) or self.skew() or flaws or "no joints came"

    def age_s(self, camera: str, now_s: float) -> float:
        return now_s - frame.measured_s if (frame := self._frames.get(camera)) else math.inf

    def flaw(self, camera: str, now_s: float) -> str:
        """Says so if the camera is stale, with the reason why its latest frame was unusable."""
        age_s, flaw = self.age_s(camera, now_s), self._flaws.get(camera)
        stale = staleness(self._robot.cameras[camera].topic, age_s, self._robot.timeouts.camera_s)
        return f"{stale}: {flaw}" if stale and flaw else stale

    def camera_problem(self, now_s: float) -> str:
        return next(filter(None, (self.flaw(name, now_s) for name in self._required)), "")

    def skew(self) -> str:
        """Says so if the latest frames are too far apart in time to show one moment."""
        frames = sorted((it.measured_s, name) for name, it in self._frames.copy().items() if name in self._required)
        if frames and (gap_s := frames[-1][0] - frames[0][0]) > self._robot.timeouts.camera_skew_s:
            return f"the camera {frames[0][1]} is {gap_s:.2f} s behind {frames[-1][1]}, so planning waits"
        return ""

    def observe(self, cameras: Sequence[str], now_s: float) -> tuple[Observation, float] | None:
        """The latest frames with the pose nearest to them in time, and that time. None if stale or skewed."""
        # Copied first, since another thread may be adding readings.
        frames, poses = self._frames.copy(), self._poses.copy()
        if not poses or not frames.keys() >= set(self._required) or self.camera_problem(now_s):
            return None
        if self._joints.problem(now_s) or self.skew():
            return None
        oldest_s = max(frames[name].measured_s for name in self._required) - self._robot.timeouts.camera_skew_s
        images = {}
        for name in cameras:
            try:
                if name in self._required or (name in frames and frames[name].measured_s >= oldest_s):
                    images[name] = frames[name].decode()
            except Pi05Error as flaw:
                self._flaws[name] = str(flaw)
                if name in self._required:
                    return None
        middle_s = statistics.median(frames[name].measured_s for name in images)
        pose = min(poses, key=lambda pose: abs(pose.measured_s - middle_s))
        stamps_s = {name: frames[name].stamp_s for name in images} | {"state": pose.stamp_s}
        return Observation(images, pose.state, stamps_s, self.base_velocity), pose.measured_s
