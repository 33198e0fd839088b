"""The executor's process."""

import gc
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from pi05_ros.errors import Pi05Error
from pi05_ros.msg import ActionChunk, ExecutorStatus, PolicyStatus
from pi05_ros.nodes import ros
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.controllers import ZERO_BURST, Controllers
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import Robot, load_robot
from pi05_ros.robot.executor import Executor

_STATUS_PERIOD_S = 0.2
_SHADOW = "shadow mode commands nothing"


class ExecutorNode(ros.Pi05Node):
    def __init__(self, robot: Robot, settings: Settings) -> None:
        super().__init__("executor")
        self._core = Executor(robot, settings.simulated)
        self._controllers = None if settings.shadow else Controllers(self, robot)
        if settings.shadow:
            self._core.stop(_SHADOW)
        self._stop_requests = 0
        self._chunk_stamp = Time()
        self._published: tuple[object, ...] = ()
        self._status_due_s = 0.0
        self._was_armed = False
        self._status = self.create_publisher(ExecutorStatus, ros.STATUS, ros.LATCHED)
        self.create_subscription(JointState, robot.joint_states, self._on_joints, qos_profile_sensor_data)
        self.create_subscription(ActionChunk, ros.CHUNK, self._on_chunk, 1)
        self.create_subscription(PolicyStatus, ros.POLICY_STATUS, self._on_policy, 10)
        # A reliable subscription loses nothing, but cannot hear a best-effort publisher.
        self.create_subscription(Bool, ros.ESTOP, lambda message: self._core.set_estop(message.data), 10)
        best_effort = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(Bool, ros.ESTOP, lambda message: self._core.set_estop(message.data), best_effort)
        self.create_service(SetBool, ros.ARM, self._on_arm)
        self.every(robot.period_s, self._tick)
        self.report(robot.name, self._health)

    def come_to_rest(self) -> None:
        """Brakes within the limits, and leaves the base at zero."""
        self._core.stop("the executor is shutting down")
        ticks_at_rest = 0
        while ticks_at_rest <= ZERO_BURST:
            ticks_at_rest += not self._core.braking
            time.sleep(self._core.robot.period_s)
            self._tick()

    def _tick(self) -> None:
        now_s = time.monotonic()
        command = self._core.tick(now_s)
        if self._controllers:
            self._controllers.send(command)
        self._publish_status(now_s)

    def _publish_status(self, now_s: float) -> None:
        core = self._core
        state = (core.armed, core.braking, core.estop_latched, core.epoch)
        if state == self._published and now_s < self._status_due_s:
            return
        self._published, self._status_due_s = state, now_s + _STATUS_PERIOD_S
        status = ExecutorStatus(
            robot=core.robot.name,
            armed=core.armed,
            braking=core.braking,
            estop_latched=core.estop_latched,
            reason=core.reason,
            epoch=core.epoch,
            chunk_stamp=self._chunk_stamp if core.chunk else Time(),
            step=core.step,
        )
        status.header.stamp = self.stamp()
        self._status.publish(status)
        if core.armed != self._was_armed:
            self._was_armed = core.armed
            self.get_logger().info("armed" if core.armed else f"disarmed: {core.reason}")

    def _health(self) -> tuple[str, dict[str, Any]]:
        return self._core.reason, {"armed": self._core.armed, "step": self._core.step}

    def _on_joints(self, message: JointState) -> None:
        self._core.joints.put(message.name, message.position, *self.reading_times(message.header.stamp))

    def _on_policy(self, message: PolicyStatus) -> None:
        if message.robot != self._core.robot.name:
            return
        if message.stop_requests > self._stop_requests:
            self._core.stop("told to stop")
        self._stop_requests = message.stop_requests
        self._core.hear_policy(time.monotonic(), message.problem, message.active)

    def _on_chunk(self, message: ActionChunk) -> None:
        names, targets = tuple(message.names), np.asarray(message.targets)
        if names and len(targets) % len(names) == 0:  # otherwise the executor refuses its shape
            targets = targets.reshape(-1, len(names))
        before = self._core.chunk
        chunk = Chunk(names, targets, self.steady_time(message.header.stamp), message.step_s, message.epoch)
        self._core.submit(chunk, time.monotonic())
        if self._core.chunk is not before:
            self._chunk_stamp = message.header.stamp

    def _on_arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        try:
            if not request.data:
                self._core.stop("disarmed on request")
            elif self._controllers is None:
                raise Pi05Error(_SHADOW)
            else:
                self._core.arm(time.monotonic())
            response.success, response.message = True, "armed" if request.data else "disarmed"
        except Pi05Error as refusal:
            response.success, response.message = False, str(refusal)
        return response


def main(settings: Settings, ros_arguments: Sequence[str]) -> None:
    with ros.ros_process(ros_arguments) as ending:
        node = ExecutorNode(load_robot(settings.robot), settings)
        spinner = SingleThreadedExecutor()
        spinner.add_node(node)
        gc.freeze()  # a full collection over everything imported would delay a tick
        try:
            while not ending.is_set():
                spinner.spin_once(timeout_sec=0.1)
        finally:
            node.come_to_rest()
