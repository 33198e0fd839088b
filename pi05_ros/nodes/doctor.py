"""Listens to a robot for a few seconds, commanding nothing, and says what would keep a model from driving it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from pi05_ros.nodes import ros
from pi05_ros.nodes.graph import input_problems, output_problems
from pi05_ros.nodes.sensors import Sensors
from pi05_ros.paths import resource
from pi05_ros.robot.description import Robot
from pi05_ros.robot.messages import stamp_seconds
from pi05_ros.robot.watchdogs import range_problem
from pi05_ros.runtime.binding import Binding

_DISCOVERY_S = 1.5
_AHEAD_S = 0.05


class Finding(NamedTuple):
    """An error keeps the robot from arming or from running well. Each text says what to do."""

    level: Literal["ok", "warning", "error"]
    text: str


class Doctor(ros.Pi05Node):
    def __init__(self, robot: Robot, cameras: Sequence[str], use_sim_time: bool) -> None:
        super().__init__("doctor", use_sim_time=use_sim_time)
        self._robot, self._cameras = robot, cameras
        self._readings: dict[str, list[tuple[float, float]]] = defaultdict(list)  # arrival, and age by the stamp
        self._joint_names: dict[str, set[str]] = defaultdict(set)
        self._sensors = Sensors(self, robot, cameras, on_image=self._note)
        self._limits_s = dict.fromkeys(robot.joint_topics, robot.timeouts.joints_s)
        for topic in robot.joint_topics:
            self.create_subscription(JointState, topic, partial(self._note, topic), qos_profile_sensor_data)
        if robot.base and (topic := robot.base.odometry or ""):
            self._limits_s[topic] = robot.timeouts.odometry_s
            self.create_subscription(Odometry, topic, partial(self._note, topic), qos_profile_sensor_data)
        self._limits_s |= {robot.cameras[name].topic: robot.timeouts.camera_s for name in cameras}

    def _note(self, topic: str, message: Any) -> None:
        stamp_s = stamp_seconds(message.header.stamp)
        self._readings[topic].append((time.monotonic(), stamp_seconds(self.stamp()) - stamp_s if stamp_s else 0.0))
        self._joint_names[topic].update(getattr(message, "name", ()))

    def findings(self, binding: Binding | None) -> Iterator[Finding]:
        robot, now_s = self._robot, time.monotonic()
        if problem := self.clock_problem():
            yield Finding("error", f"{problem}; start your simulator, or leave --use-sim-time out")
        yield from (Finding("error", problem) for problem in output_problems(self, robot))
        optional = {camera.topic for camera in robot.cameras.values() if camera.optional}
        unreachable = dict(input_problems(self, robot, self._cameras))
        found = {topic: [Finding("error", problem)] for topic, problem in unreachable.items()}
        found |= {topic: list(self._stream(topic, now_s)) for topic in self._limits_s if topic not in found}
        for topic, findings in found.items():
            yield from (
                it._replace(level="warning") if topic in optional and it.level == "error" else it for it in findings
            )
        yield from self._state(binding)

    def _stream(self, topic: str, now_s: float) -> Iterator[Finding]:
        camera = next((name for name in self._cameras if self._robot.cameras[name].topic == topic), "")
        readings, limit_s = np.array(self._readings[topic]), self._limits_s[topic]
        if camera and (len(readings) < 2 or (loss := self._sensors.arrivals.loss(camera))):
            profile = resource("config", "fastdds.xml")
            yield Finding(
                "error",
                f"{topic}: {loss if len(readings) > 1 else 'it has a publisher, but next to no frames arrive'}. "
                "Fast DDS's default buffers are smaller than a frame. Where the camera's driver is started, first run: "
                f"export FASTDDS_DEFAULT_PROFILES_FILE={profile} FASTRTPS_DEFAULT_PROFILES_FILE={profile}",
            )
            return
        if len(readings) < 2:
            yield Finding("error", f"{topic} has a publisher, but it is silent; check that its driver is active")
            return
        arrivals_s, age_s = readings[:, 0], float(np.median(readings[:, 1]))
        gap_s, rate_hz = np.diff([*arrivals_s, now_s]).max(), (len(arrivals_s) - 1) / np.ptp(arrivals_s)
        if age_s > limit_s or age_s < -_AHEAD_S:
            side = "behind" if age_s > 0 else "ahead of"
            remedy = "synchronise the computers with chrony, or use sim time if the stamps are simulated"
            yield Finding(
                "error" if age_s > 0 else "warning",
                f"the stamps on {topic} are {abs(age_s):.2f} s {side} this clock; {remedy}",
            )
        elif gap_s + max(age_s, 0) > limit_s:
            yield Finding(
                "error",
                f"{topic} comes at {rate_hz:.1f} Hz, with gaps of {gap_s:.2f} s, "
                f"but {limit_s} s stops the robot; raise its rate, or its entry under timeouts",
            )
        elif camera and (flaw := self._sensors.inputs.flaw(camera, now_s)):
            yield Finding("error", f"{flaw}; have its driver send new colour images")
        else:
            yield Finding("ok", f"{topic}: {rate_hz:.0f} Hz, {1e3 * age_s:.0f} ms old")

    def _state(self, binding: Binding | None) -> Iterator[Finding]:
        robot, state = self._robot, self._sensors.inputs.state
        for joint, topic, position in zip(robot.joints, robot.state_topics, state, strict=True):
            if np.isnan(position) and self._readings[topic]:
                names = ", ".join(sorted(self._joint_names[topic])[:40])
                yield Finding(
                    "error", f"{topic} has no position for {joint.reading_name}; use one of its names: {names}"
                )
        if not np.isfinite(state).all():
            return
        if problem := range_problem(robot, state):
            yield Finding("error", f"{problem}; correct its limits or its units in the file")
        if binding:
            far = binding.strays(state, far=True)
            yield from (Finding("error", f"{it}; check its unit, sign and offset under `model`") for it in far)
            near = [it for it in binding.strays(state, far=False) if it not in far]
            yield from (Finding("warning", f"{it}; start from a pose within that") for it in near)


def examine(robot: Robot, binding: Binding | None, seconds: float, use_sim_time: bool) -> list[Finding]:
    with ros.ros_process([]) as ending:
        doctor = Doctor(robot, binding.cameras if binding else tuple(robot.cameras), use_sim_time)
        spinner, end_s = SingleThreadedExecutor(), time.monotonic() + _DISCOVERY_S + seconds
        spinner.add_node(doctor)
        while time.monotonic() < end_s:
            spinner.spin_once(timeout_sec=0.1)
            if ending.is_set():
                raise KeyboardInterrupt
        return list(doctor.findings(binding))
