"""Stands in for four 640 by 480 cameras at 30 Hz, and notes how soon each chunk follows its newest frame."""

import array
import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String

from pi05_ros import topics
from pi05_ros.errors import Pi05Error
from pi05_ros.msg import ActionChunk
from pi05_ros.nodes import ros
from pi05_ros.robot.description import Robot
from pi05_ros.robot.messages import stamp_seconds

_START_S = 120.0
_REPORT_S = 2.5  # two of /diagnostics' periods


class FrameSource(ros.Pi05Node):
    def __init__(self, robot: Robot) -> None:
        super().__init__("frame_source", "/")
        self.delays_s: list[float] = []
        self.low_level: dict[str, str] = {}
        self.sending, self.sent, self.received = True, 0, 0
        pixels = array.array("B", np.random.default_rng(0).bytes(480 * 640 * 3))
        self._image = Image(height=480, width=640, step=3 * 640, encoding="rgb8", data=pixels)
        self._pose = JointState(
            name=robot.state_names, position=[robot.start_pose.get(name, 0.0) for name in robot.state_names]
        )
        self._cameras = [
            self.create_publisher(Image, it.topic, qos_profile_sensor_data) for it in robot.cameras.values()
        ]
        self._joints = self.create_publisher(JointState, robot.joint_states, 10)
        self._prompts = self.create_publisher(String, topics.PROMPT, 10)
        self.create_subscription(ActionChunk, topics.CHUNK, self._on_chunk, 10)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self.every(1 / 30, self._send_frames)
        self.every(robot.period_s, self._send_pose)
        # Noise may well look like a clean kitchen, and so end the task.
        self.every(1.0, lambda: self._prompts.publish(String(data="clean the kitchen")))

    def _send_frames(self) -> None:
        for camera in self._cameras if self.sending else ():
            self._image.header.stamp = self.stamp()
            camera.publish(self._image)
            self.sent += 1

    def _send_pose(self) -> None:
        self._pose.header.stamp = self.stamp()
        self._joints.publish(self._pose)

    def _on_chunk(self, chunk: ActionChunk) -> None:
        frames = [stamp for name, stamp in zip(chunk.input_names, chunk.input_stamps, strict=True) if name != "state"]
        self.delays_s.append(time.time() - max(map(stamp_seconds, frames)))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        if message.status[0].name == "pi05: low_level":
            self.low_level = {pair.key: pair.value for pair in message.status[0].values}
            self.received = sum(int(count) for key, count in self.low_level.items() if key.endswith("_frames"))


def feed_frames(robot: Robot, seconds: float) -> tuple[list[float], float, dict[str, str]]:
    """Each chunk's delay from its newest frame's publishing, the share of frames received, and the diagnostics."""
    with ros.ros_process([]) as ending:
        source, spinner = FrameSource(robot), SingleThreadedExecutor()
        spinner.add_node(source)

        def spin(duration_s: float, sending: bool, until_chunk: bool = False) -> np.ndarray:
            source.sending, end_s = sending, time.monotonic() + duration_s
            while time.monotonic() < end_s and not (until_chunk and source.delays_s):
                spinner.spin_once(timeout_sec=0.1)
                if ending.is_set():
                    raise KeyboardInterrupt
            return np.array([source.received, source.sent])

        spin(_START_S, True, until_chunk=True)
        if not source.delays_s:
            raise Pi05Error("the policy sent no chunk")
        before = spin(_REPORT_S, False)
        spin(0.5, True)  # until the policy knows the cameras' pace again
        source.delays_s.clear()
        spin(seconds, True)
        delays_s = source.delays_s.copy()
        received, sent = spin(_REPORT_S, False) - before
    return delays_s, float(received / sent), source.low_level
