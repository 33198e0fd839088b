"""The low-level node: sensors in, action chunks and the policy's heartbeat out."""

import array
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState

from pi05_ros.errors import Pi05Error
from pi05_ros.msg import ActionChunk, ExecutorStatus, PolicyStatus
from pi05_ros.nodes import ros
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import Robot
from pi05_ros.robot.images import image_decoder
from pi05_ros.robot.inputs import Inputs

_HEARTBEAT_S = 0.1
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class LowLevelNode(ros.Pi05Node):
    """Owns the sensor subscriptions, which the high level shares, so that each frame is received once."""

    def __init__(self, robot: Robot, cameras: Sequence[str], on_epoch: Callable[[str | None], None]) -> None:
        super().__init__("low_level")
        self.inputs = Inputs(robot, cameras)
        self.problem = "the policy is loading and warming up"
        self.active = False
        self._robot, self._on_epoch = robot, on_epoch
        self._stop_requests = 0
        self._chunk_age_s = 0.0
        self._chunks = self.create_publisher(ActionChunk, ros.CHUNK, 1)
        self._heartbeats = self.create_publisher(PolicyStatus, ros.POLICY_STATUS, 10)
        self.create_subscription(JointState, robot.joint_states, self._on_joints, qos_profile_sensor_data)
        for name in cameras:
            self.create_subscription(Image, robot.cameras[name].topic, partial(self._on_image, name), _NEWEST)
        self.create_subscription(ExecutorStatus, ros.STATUS, self._on_status, ros.LATCHED)
        self.every(_HEARTBEAT_S, self._beat)
        self.report(robot.name, self._health)

    def request_stop(self) -> None:
        self._stop_requests += 1
        self._beat()

    def publish(self, chunk: Chunk) -> None:
        message = ActionChunk(
            epoch=chunk.epoch,
            names=list(chunk.names),
            step_s=chunk.step_s,
            targets=array.array("f", chunk.targets.astype(np.float32).tobytes()),
            subtask=chunk.subtask,
            noise_seed=chunk.noise_seed,
            input_names=list(chunk.input_stamps_s),
            input_stamps=[ros.to_stamp(stamp_s) for stamp_s in chunk.input_stamps_s.values()],
        )
        message.header.stamp = self.stamp(chunk.start_s)
        self._chunks.publish(message)
        self._chunk_age_s = time.monotonic() - chunk.start_s

    def _problem(self) -> str:
        return self.problem or self.inputs.camera_problem(time.monotonic())

    def _beat(self) -> None:
        status = PolicyStatus(
            robot=self._robot.name, problem=self._problem(), active=self.active, stop_requests=self._stop_requests
        )
        status.header.stamp = self.stamp()
        self._heartbeats.publish(status)

    def _health(self) -> tuple[str, dict[str, Any]]:
        return self._problem() or self.inputs.skew(), {"observation_to_chunk_ms": round(1e3 * self._chunk_age_s, 1)}

    def _on_status(self, message: ExecutorStatus) -> None:
        if message.robot == self._robot.name:
            self._on_epoch(message.epoch if message.armed else None)

    def _on_joints(self, message: JointState) -> None:
        self.inputs.put_joints(message.name, message.position, *self.reading_times(message.header.stamp))

    def _on_image(self, camera: str, message: Image) -> None:
        try:
            self.inputs.put_frame(camera, image_decoder(message), *self.reading_times(message.header.stamp))
        except Pi05Error as flaw:
            self.inputs.reject_frame(camera, str(flaw))
