"""The RunTask action, by which a behaviour tree calls the service."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from pi05_ros import topics
from pi05_ros.action import RunTask
from pi05_ros.errors import Pi05Error
from pi05_ros.nodes import ros
from pi05_ros.runtime.planner import Planner, Subtask, is_stop_request

Request = Callable[[Planner], None]

_POLL_S = 0.05
_ARMING_S = 1.0  # a goal may arrive just ahead of the news that the robot is armed


@dataclass(eq=False)
class _Goal:
    """`outcome` is set on the inference thread; all else happens on the nodes' thread."""

    handle: Any
    finished: Future
    start_by_s: float = field(default_factory=lambda: time.monotonic() + _ARMING_S)
    started: bool = False
    told: Subtask | None = None
    outcome: tuple[bool, str] | None = None

    def end(self, success: bool, how: str) -> None:
        self.outcome = (success, how)

    def start(self, planner: Planner) -> None:
        request = self.handle.request
        try:
            if not 0 <= request.timeout_s < math.inf:
                raise Pi05Error(f"timeout_s must be 0 or more, not {request.timeout_s}")
            planner.set_task(request.prompt, request.timeout_s, self.end)
        except Pi05Error as error:
            self.end(False, str(error))

    def cancel(self, planner: Planner) -> None:
        if self.outcome is None:  # otherwise the running task is another's
            planner.set_task("")


class RunTaskServer:
    def __init__(self, node: ros.Pi05Node, ask: Callable[[Request], None], on_stop: Callable[[], None]) -> None:
        self.armed = False
        self.subtask = Subtask("", "none", "")
        self._node, self._ask, self._on_stop = node, ask, on_stop
        self._goals: list[_Goal] = []
        self._server = ActionServer(
            node,
            RunTask,
            topics.RUN_TASK,
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=60,
        )
        node.every(_POLL_S, self._poll)

    async def _execute(self, handle: Any) -> RunTask.Result:
        goal = _Goal(handle, Future(executor=self._node.executor))
        if is_stop_request(handle.request.prompt):
            self._on_stop()
            goal.end(False, "the prompt asked for a stop, so the robot was disarmed")
        self._goals.append(goal)
        await goal.finished
        assert goal.outcome
        success, message = goal.outcome
        (handle.succeed if success else handle.canceled if handle.is_cancel_requested else handle.abort)()
        return RunTask.Result(success=success, message=message)

    def _poll(self) -> None:
        for goal in list(self._goals):
            if goal.outcome:
                self._goals.remove(goal)
                goal.finished.set_result(True)
            elif goal.handle.is_cancel_requested:
                self._ask(goal.cancel) if goal.started else goal.end(False, "it was cancelled")
            elif not goal.started:
                if self.armed:
                    goal.started = True
                    self._ask(goal.start)
                elif time.monotonic() > goal.start_by_s:
                    goal.end(False, "the robot is not armed")
            elif (subtask := self.subtask) != goal.told and subtask.text and not subtask.ended:
                goal.told = subtask
                goal.handle.publish_feedback(RunTask.Feedback(subtask=subtask.text, source=subtask.source))
