"""A restless operator for soak runs, who also notes when each of the executor's ticks began."""

import random
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String
from std_srvs.srv import SetBool

from pi05_ros import topics
from pi05_ros.errors import Pi05Error
from pi05_ros.msg import ExecutorStatus, Pulse
from pi05_ros.nodes import ros
from pi05_ros.robot.messages import stamp_seconds

_ORDER_PERIOD_S = 3.0
_MOVE_S = 1.0
_START_S = 120.0
_TASKS = ("clean the kitchen", "put the dishes in the sink")
# Each move is undone by the next, or the robot would end up pushing against a wall.
_OVERRIDES = (("move left", "move right"), ("move right", "move left"), ("check the counter",), ("",))
_HEARD_S = 0.3  # by when the policy knows that the robot is armed


class Operator(ros.Pi05Node):
    def __init__(self) -> None:
        super().__init__("operator", "/")
        self.ticks_s: list[float] = []
        self.moving_ticks = self.orders = 0
        self.stops: Counter[str] = Counter()
        self.armed = False
        self._random = random.Random(0)
        self._prompts = self.create_publisher(String, topics.PROMPT, 10)
        self._overrides = self.create_publisher(String, topics.OVERRIDE, 10)
        self._arm: Any = self.create_client(SetBool, topics.ARM)
        self.create_subscription(Pulse, topics.PULSE, self._on_pulse, 500)
        self.create_subscription(ExecutorStatus, topics.STATUS, self._on_status, ros.LATCHED)
        self._queue: list[str] = []
        self._due_s = 0.0
        self.every(0.1, self._order)

    def _on_pulse(self, pulse: Pulse) -> None:
        if self.armed or self.ticks_s:
            self.ticks_s.append(stamp_seconds(pulse.stamp))
            self.moving_ticks += pulse.base_moving

    def _on_status(self, status: ExecutorStatus) -> None:
        if self.armed and not status.armed:
            self.stops[
                "a joint is not following" if "from its command" in status.reason else status.reason.split(":")[0]
            ] += 1
        if status.armed != self.armed:
            self._due_s = time.monotonic() + (_HEARD_S if status.armed else _MOVE_S)
        self.armed = status.armed

    def _order(self) -> None:
        if time.monotonic() < self._due_s:
            return
        self._due_s = time.monotonic() + _ORDER_PERIOD_S
        if not self.armed:
            if self.ticks_s:
                self._arm.call_async(SetBool.Request(data=True))
            return
        self.orders += 1
        if not self._queue and self._random.random() < 0.4:
            self._prompts.publish(String(data=self._random.choice(_TASKS)))
            return
        self._queue = self._queue or list(self._random.choice(_OVERRIDES))
        self._overrides.publish(String(data=(text := self._queue.pop(0))))
        if text.startswith("move"):
            self._due_s = time.monotonic() + _MOVE_S


def operate(seconds: int, each_second: Callable[[], None]) -> Operator:
    """Gives orders for `seconds`, counted from when the robot arms."""
    with ros.ros_process([]) as ending:
        operator, spinner = Operator(), SingleThreadedExecutor()
        spinner.add_node(operator)
        due_s = time.monotonic() + _START_S
        while not operator.armed and not ending.is_set():
            spinner.spin_once(timeout_sec=0.1)
            if time.monotonic() > due_s:
                raise Pi05Error("the simulated robot did not arm")
        due_s = time.monotonic()
        for _ in range(seconds):
            due_s += 1
            while time.monotonic() < due_s:
                spinner.spin_once(timeout_sec=0.1)
            if ending.is_set():
                raise KeyboardInterrupt
            each_second()
    return operator
