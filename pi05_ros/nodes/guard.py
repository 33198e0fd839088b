"""Zeroes the base if the executor dies or freezes while driving it. It can send nothing but zeros."""

import math
import time
from collections.abc import Sequence

from rclpy.executors import SingleThreadedExecutor

from pi05_ros import topics
from pi05_ros.msg import Pulse
from pi05_ros.nodes import priority, ros
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.controllers import TwistPublisher
from pi05_ros.robot.description import Robot, load_robot
from pi05_ros.robot.executor import STALL_S

_ZEROS = 10
_POLL_S = 0.02


class GuardNode(ros.Pi05Node):
    def __init__(self, robot: Robot, settings: Settings) -> None:
        super().__init__("guard", use_sim_time=settings.use_sim_time)
        self.zeros_owed = 0
        self._silence_s, self._heard_s = robot.period_s + STALL_S, math.inf
        if robot.base and not settings.shadow:
            self._base = TwistPublisher(self, robot.base)
            self.create_subscription(Pulse, topics.PULSE, self._on_pulse, 1)

    def _on_pulse(self, pulse: Pulse) -> None:
        self.zeros_owed, self._heard_s = _ZEROS * pulse.base_moving, time.monotonic()

    def check(self) -> None:
        if self.zeros_owed and time.monotonic() - self._heard_s > self._silence_s:
            self._base.publish()
            if self.zeros_owed == _ZEROS:
                self.get_logger().error("the executor fell silent, so the base was zeroed")
            self.zeros_owed -= 1


def main(settings: Settings, ros_arguments: Sequence[str]) -> None:
    with ros.ros_process(ros_arguments) as ending:
        node = GuardNode(load_robot(settings.robot), settings)
        spinner = SingleThreadedExecutor()
        spinner.add_node(node)
        # A launch ends every process when the executor dies, and this one must first do its job.
        priority.run_ahead(priority.GUARD)
        while node.zeros_owed or not ending.is_set():
            spinner.spin_once(timeout_sec=_POLL_S if node.zeros_owed else 0.1)
            node.check()
