"""The high-level node: tasks and overrides in, subtasks out."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from pi05_ros import msg, topics
from pi05_ros.errors import Pi05Error
from pi05_ros.nodes import markers, ros
from pi05_ros.nodes.lifecycle import ManagedNode
from pi05_ros.nodes.run_task import Request, RunTaskServer
from pi05_ros.nodes.say import Reply, serve_say
from pi05_ros.robot.description import Robot
from pi05_ros.runtime.planner import Planner, Subtask, is_stop_request


class HighLevelNode(ManagedNode):
    """`ask` hands a request to the inference thread. `on_stop` is called at once, without waiting for it.

    `problem` says why that thread is not taking requests, if it is not.
    """

    def __init__(
        self,
        robot: Robot,
        use_sim_time: bool,
        ask: Callable[[Request], None],
        on_stop: Callable[[], None],
        problem: Callable[[], str],
    ) -> None:
        super().__init__("high_level", use_sim_time)
        self.warning = ""
        self._ask, self._on_stop, self._problem = ask, on_stop, problem
        self._refusal = ""
        self.tasks = RunTaskServer(self, ask, on_stop)
        self._frame = robot.base.frame if robot.base else "base_link"
        self._subtasks = self.create_publisher(msg.Subtask, topics.SUBTASK, ros.LATCHED)
        self._passes = self.create_publisher(msg.SubtaskPass, topics.SUBTASK_PASS, 10)
        serve_say(self, self._take_override)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, ros.LATCHED)
        # Volatile, so that `ros2 topic pub` is heard, and an old latched command is not.
        self.create_subscription(String, topics.PROMPT, lambda message: self.take_prompt(message.data), 10)
        self.create_subscription(String, topics.OVERRIDE, lambda message: self._take_override(message.data), 10)
        self.report(robot.name, self._health)

    def take_prompt(self, text: str) -> None:
        self._take("prompt", text, lambda planner: planner.set_task(text))

    def _take_override(self, text: str, reply: Reply | None = None) -> None:
        self._take("override", text, lambda planner: planner.override(text, time.monotonic()), reply)

    def _take(self, kind: str, text: str, request: Request, reply: Reply | None = None) -> None:
        def attempt(planner: Planner) -> None:
            try:
                request(planner)
                self._refusal = ""
            except Pi05Error as error:
                self._refusal = f"refused the {kind}: {error}"
                self.get_logger().error(self._refusal)
            if reply:
                accepted = f"subtask: {planner.subtask.text}" if text.strip() else "the model chooses again"
                reply(not self._refusal, self._refusal or accepted)

        if is_stop_request(text):
            self._on_stop()
            if reply:
                reply(True, "stopping; the robot must be armed again")
        elif reply and (problem := self._problem()):
            reply(False, problem)  # waiting would hold up whatever is said next, such as a stop
        else:
            self._ask(attempt)

    def publish_pass(self, task: str, text: str, stamps_s: Mapping[str, float]) -> None:
        message = msg.SubtaskPass(task=task, text=text, **ros.input_fields(stamps_s))
        message.header.stamp = self.stamp()
        self._passes.publish(message)

    def publish(self, subtask: Subtask) -> None:
        self.tasks.subtask = subtask
        message = msg.Subtask(text=subtask.text, source=subtask.source, task=subtask.task, ended=subtask.ended)
        message.header.stamp = self.stamp()
        self._subtasks.publish(message)
        self._markers.publish(MarkerArray(markers=[markers.text(self._frame, "subtask", subtask.text, 2.0)]))
        if subtask.source == "time_limit":
            self.get_logger().warning(f"{subtask.task!r} reached its time limit")
        elif subtask.text:
            self.get_logger().info(subtask.text + ("" if subtask.source == "model" else f" ({subtask.source})"))

    def _health(self) -> tuple[str, dict[str, Any]]:
        latest = self.tasks.subtask
        return self._refusal or self.warning, {"task": latest.task, "subtask": latest.text, "source": latest.source}
