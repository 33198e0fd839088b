"""The high-level node: tasks and overrides in, subtasks out."""

import time
from collections.abc import Callable
from typing import Any

from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from pi05_ros import msg
from pi05_ros.errors import Pi05Error
from pi05_ros.nodes import ros
from pi05_ros.nodes.lifecycle import ManagedNode
from pi05_ros.nodes.run_task import Request, RunTaskServer
from pi05_ros.robot.description import Robot
from pi05_ros.runtime.planner import Planner, Subtask, is_stop_request


class HighLevelNode(ManagedNode):
    """`ask` hands a request to the inference thread. `on_stop` is called at once, without waiting for it."""

    def __init__(
        self, robot: Robot, use_sim_time: bool, ask: Callable[[Request], None], on_stop: Callable[[], None]
    ) -> None:
        super().__init__("high_level", use_sim_time)
        self.warning = ""
        self._ask, self._on_stop = ask, on_stop
        self._refusal = ""
        self.tasks = RunTaskServer(self, ask, on_stop)
        self._frame = robot.base.frame if robot.base else "base_link"
        self._subtasks = self.create_publisher(msg.Subtask, ros.SUBTASK, ros.LATCHED)
        self._markers = self.create_publisher(MarkerArray, ros.MARKERS, ros.LATCHED)
        # Volatile, so that `ros2 topic pub` is heard, and an old latched command is not.
        self.create_subscription(String, ros.PROMPT, lambda message: self.take_prompt(message.data), 10)
        self.create_subscription(String, ros.OVERRIDE, lambda message: self._take_override(message.data), 10)
        self.report(robot.name, self._health)

    def take_prompt(self, text: str) -> None:
        self._take("prompt", text, lambda planner: planner.set_task(text))

    def _take_override(self, text: str) -> None:
        self._take("override", text, lambda planner: planner.override(text, time.monotonic()))

    def _take(self, kind: str, text: str, request: Request) -> None:
        def attempt(planner: Planner) -> None:
            try:
                request(planner)
                self._refusal = ""
            except Pi05Error as error:
                self._refusal = f"refused the {kind}: {error}"
                self.get_logger().error(self._refusal)

        if is_stop_request(text):
            self._on_stop()
        else:
            self._ask(attempt)

    def publish(self, subtask: Subtask) -> None:
        self.tasks.subtask = subtask
        message = msg.Subtask(text=subtask.text, source=subtask.source, task=subtask.task, ended=subtask.ended)
        message.header.stamp = self.stamp()
        self._subtasks.publish(message)
        label = Marker(ns="subtask", type=Marker.TEXT_VIEW_FACING, text=subtask.text, frame_locked=True)
        label.action = Marker.ADD if subtask.text else Marker.DELETE
        label.header.frame_id, label.pose.position.z, label.scale.z = self._frame, 2.0, 0.12
        label.color.r = label.color.g = label.color.b = label.color.a = 1.0
        self._markers.publish(MarkerArray(markers=[label]))
        if subtask.source == "time_limit":
            self.get_logger().warning(f"{subtask.task!r} reached its time limit")
        elif subtask.text:
            self.get_logger().info(subtask.text + ("" if subtask.source == "model" else f" ({subtask.source})"))

    def _health(self) -> tuple[str, dict[str, Any]]:
        latest = self.tasks.subtask
        return self._refusal or self.warning, {"task": latest.task, "subtask": latest.text, "source": latest.source}
