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
_START_S = 120.0
_TASKS = ("clean the kitchen", "put the dishes in the sink")
_OVERRIDES = ("move left", "move right", "back away", "check the counter", "")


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
        self.every(_ORDER_PERIOD_S, self._order)

    def _on_pulse(self, pulse: Pulse) -> None:
        if self.armed or self.ticks_s:
            self.ticks_s.append(stamp_seconds(pulse.stamp))
            self.moving_ticks += pulse.base_moving

    def _on_status(self, status: ExecutorStatus) -> None:
        if self.armed and not status.armed:
            self.stops[status.reason] += 1
        self.armed = status.armed

    def _order(self) -> None:
        if self.armed:
            self.orders += 1
            publisher, texts = (self._prompts, _TASKS) if self._random.random() < 0.4 else (self._overrides, _OVERRIDES)
            publisher.publish(String(data=self._random.choice(texts)))
        elif self.ticks_s:
            self._arm.call_async(SetBool.Request(data=True))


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
