"""The executor's process."""

import gc
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool
from std_srvs.srv import SetBool, Trigger

from pi05_ros import topics
from pi05_ros.errors import Pi05Error
from pi05_ros.msg import ActionChunk, ExecutorStatus, PolicyStatus
from pi05_ros.nodes import priority, ros
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.controllers import ZERO_BURST, Controllers
from pi05_ros.nodes.graph import input_problems
from pi05_ros.nodes.lifecycle import ManagedNode
from pi05_ros.nodes.readings import listen_to_joints, listen_to_odometry
from pi05_ros.nodes.wiring import Wiring
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import Robot, load_robot
from pi05_ros.robot.executor import Executor
from pi05_ros.robot.messages import chunk_rows
from pi05_ros.robot.watchdogs import Heartbeat
from pi05_ros.timing import percentiles_ms

_STATUS_PERIOD_S = 0.2
_QUIET_SHARE = 0.05  # of each period, just ahead of its tick, in which no callback starts
_SHADOW = "shadow mode commands nothing"
_ESTOP = f"the stop topic {topics.ESTOP}"


class ExecutorNode(ManagedNode):
    def __init__(self, robot: Robot, settings: Settings) -> None:
        super().__init__("executor", settings.use_sim_time)
        self._core = core = Executor(robot, settings.simulated, self._obstacle)
        self._controllers = None if settings.shadow else Controllers(self, robot)
        self._wiring = None if settings.shadow else Wiring(self, robot)
        if settings.shadow:
            core.stop(_SHADOW)
        self._stop_requests = 0
        self._published: tuple[object, ...] = ()
        self._status_due_s = 0.0
        self._was_armed = False
        self._ticks_s: deque[float] = deque(maxlen=250)
        self._status = self.create_publisher(ExecutorStatus, topics.STATUS, ros.LATCHED)
        listen_to_joints(self, robot, lambda *reading: core.watchdogs.joints.put(*reading))
        listen_to_odometry(self, robot, core.watchdogs.put_odometry)
        self.create_subscription(ActionChunk, topics.CHUNK, self._on_chunk, 1)
        self.create_subscription(PolicyStatus, topics.POLICY_STATUS, self._on_policy, 10)
        # No one subscription both loses nothing and hears every kind of publisher.
        for qos in (10, qos_profile_sensor_data):
            self.create_subscription(Bool, topics.ESTOP, ros.with_info(partial(self._on_switch, _ESTOP, True)), qos)
        for name, switch in robot.switches.items():
            for qos in (10, qos_profile_sensor_data, ros.LATCHED):
                callback = partial(self._on_switch, f"the robot's {name} {switch.topic}", switch.stop_when)
                self.create_subscription(Bool, switch.topic, ros.with_info(callback), qos)
        if robot.dead_man:
            self.create_subscription(Bool, robot.dead_man.topic, self._on_dead_man, ros.NEWEST)
        self.create_service(SetBool, topics.ARM, self._on_arm)
        self.create_service(Trigger, topics.GO_TO_START, self._on_go_to_start)
        self.report(robot.name, self._health)

    def tick(self) -> None:
        core, now_s = self._core, time.monotonic()
        self._ticks_s.append(now_s)
        if self.clock_jumped_back():
            core.clock_jumped_back()
        if self.inactive and core.armed:
            core.stop(self.inactive)
        command = core.tick(now_s)
        if self._controllers and self._wiring:
            self._controllers.send(command)
            self._wiring.note_tick(command is not None, now_s)
        self._publish_status(now_s)

    def come_to_rest(self) -> None:
        """Brakes within the limits, and leaves the base at zero."""
        self._core.stop("the executor is shutting down")
        ticks_at_rest = 0
        while ticks_at_rest <= ZERO_BURST:
            ticks_at_rest += not self._core.stopping
            time.sleep(self._core.robot.period_s)
            self.tick()

    def _obstacle(self) -> str:
        return self.inactive or (self._wiring.obstacle() if self._wiring else _SHADOW)

    def _publish_status(self, now_s: float) -> None:
        core, playback = self._core, self._core.player.playback
        latched = core.watchdogs.is_pressed(_ESTOP)
        state = (core.armed, core.stopping, latched, core.epoch, playback)
        if state == self._published and now_s < self._status_due_s:
            return
        self._published, self._status_due_s = state, now_s + _STATUS_PERIOD_S
        status = ExecutorStatus(
            robot=core.robot.name,
            armed=core.armed,
            stopping=core.stopping,
            estop_latched=latched,
            reason=core.reason,
            epoch=core.epoch,
            step=core.player.step,
        )
        if playback:
            status.playing, status.chunk_id, status.step_s = True, playback.chunk_id, playback.step_s
            status.origin = self.stamp(playback.origin_s)
            status.skipped = -1.0 if playback.skipped is None else playback.skipped
        status.header.stamp = self.stamp()
        self._status.publish(status)
        if core.armed != self._was_armed:
            self._was_armed = core.armed
            self.get_logger().info("armed" if core.armed else f"disarmed: {core.reason}")

    def _health(self) -> tuple[str, dict[str, Any]]:
        core, errors_s = self._core, np.abs(np.diff(self._ticks_s) - self._core.robot.period_s)
        return self.clock_problem() or core.reason, {
            "armed": core.armed,
            "step": core.player.step,
            "remaining_chunk_s": round(core.player.remaining_s(time.monotonic()), 2),
            "jitter_p99_ms": percentiles_ms(errors_s)["p99"] if len(errors_s) else 0.0,
            "real_time_priority": priority.runs_ahead(),
            "clamped_ticks": core.clamped_ticks,
        }

    def _on_switch(self, name: str, stop_when: bool, message: Bool, info: dict[str, Any]) -> None:
        waited_s = max(time.time() - 1e-9 * (info.get("received_timestamp") or time.time_ns()), 0.0)
        self._core.set_switch(name, message.data == stop_when, time.monotonic() - waited_s)

    def _on_dead_man(self, message: Bool) -> None:
        self._core.watchdogs.put_dead_man(message.data, time.monotonic())

    def _on_policy(self, message: PolicyStatus) -> None:
        if message.robot != self._core.robot.name:
            return
        if message.stop_requests > self._stop_requests:
            self._core.stop("told to stop")
        self._stop_requests = message.stop_requests
        heartbeat = Heartbeat(message.problem, message.active, message.inference_s, message.chunk_s)
        self._core.hear_policy(heartbeat, time.monotonic())

    def _on_chunk(self, message: ActionChunk) -> None:
        names, targets = tuple(message.names), chunk_rows(message.targets, message.names)
        start_s = self.steady_time(message.header.stamp)
        self._core.submit(Chunk(names, targets, start_s, message.step_s, message.epoch, message.id), time.monotonic())
        self._publish_status(time.monotonic())

    def _on_arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        try:
            if not request.data:
                self._core.stop("disarmed on request")
            elif problem := self.clock_problem():
                raise Pi05Error(problem)
            else:
                self._core.arm(time.monotonic())
            response.success, response.message = True, "armed" if request.data else "disarmed"
        except Pi05Error as refusal:
            found = input_problems(self, self._core.robot, tuple(self._core.robot.cameras))
            causes = [problem for topic, problem in found if topic in str(refusal).replace(":", "").split()]
            response.success, response.message = False, ". ".join([str(refusal), *causes])
        self._publish_status(time.monotonic())
        return response

    def _on_go_to_start(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            response.success, response.message = True, f"moving for {self._core.go_to_start(time.monotonic()):.1f} s"
        except Pi05Error as refusal:
            response.success, response.message = False, str(refusal)
        return response


def main(settings: Settings, ros_arguments: Sequence[str]) -> None:
    with ros.ros_process(ros_arguments) as ending:
        robot = load_robot(settings.robot)
        node = ExecutorNode(robot, settings)
        spinner = SingleThreadedExecutor()
        spinner.add_node(node)
        node.bring_up()
        gc.freeze()  # a full collection over everything imported would delay a tick
        priority.run_ahead(priority.EXECUTOR)
        # A ROS timer would wait its turn behind other callbacks.
        due_s, quiet_s = time.monotonic(), _QUIET_SHARE * robot.period_s
        try:
            while not ending.is_set():
                spinner.spin_once(timeout_sec=max(due_s - quiet_s - time.monotonic(), 0.0))
                if time.monotonic() >= due_s - quiet_s:
                    time.sleep(max(due_s - time.monotonic(), 0.0))
                    node.tick()
                    # Missed ticks are never made up, since a burst of commands would exceed the speed limits.
                    due_s = max(due_s + robot.period_s, time.monotonic() + 0.8 * robot.period_s)
        finally:
            node.come_to_rest()
