"""Checks, before arming, that the right nodes are at the other end of each topic."""

import math
import time
from functools import partial
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.qos import qos_profile_sensor_data
from trajectory_msgs.msg import JointTrajectory

from pi05_ros.nodes import ros
from pi05_ros.robot.description import Base, Robot

_ECHO_S = 0.1  # our own commands may still be arriving
_LISTEN_S = 0.25
_RIVAL_S = 1.0
_ONLOOKERS = ("_ros2cli", "rosbag2")


class _Gate(MutuallyExclusiveCallbackGroup):
    """While closed, its subscriptions cost the executor nothing."""

    open = True

    def can_execute(self, entity: Any) -> bool:
        return self.open and bool(super().can_execute(entity))


class Wiring:
    """Listens on the command topics whenever the executor is not using them."""

    def __init__(self, node: ros.Pi05Node, robot: Robot) -> None:
        self._node, self._robot, self._gate = node, robot, _Gate()
        self._quiet_since_s = time.monotonic()
        self._rival = ("", -math.inf)
        self._types = {
            part.topic: TwistStamped if isinstance(part, Base) else JointTrajectory for part in robot.parts.values()
        }
        for topic, kind in self._types.items():
            callback = partial(self._on_command, topic)
            node.create_subscription(
                kind, topic, callback, qos_profile_sensor_data, callback_group=self._gate, raw=True
            )

    def note_tick(self, commanding: bool, now_s: float) -> None:
        self._gate.open = not commanding
        if commanding:
            self._quiet_since_s = now_s

    def _on_command(self, topic: str, _: bytes) -> None:
        if time.monotonic() - self._quiet_since_s > _ECHO_S:
            self._rival = (topic, time.monotonic())

    def obstacle(self) -> str:
        node, now_s = self._node, time.monotonic()
        for topic, kind in self._types.items():
            wanted = f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"
            heard = {
                listener.topic_type
                for listener in node.get_subscriptions_info_by_topic(topic)
                if listener.node_namespace != node.get_namespace() and not listener.node_name.startswith(_ONLOOKERS)
            }
            if wanted not in heard:
                return f"{topic} takes {min(heard)}, but we send {wanted}" if heard else f"nothing listens on {topic}"
        for name, switch in self._robot.stops.items():
            if not node.count_publishers(switch.topic):
                return f"nothing publishes {switch.topic}, the robot's {name}"
        if self._robot.base and not any(
            info.node_name == "guard" for info in node.get_subscriptions_info_by_topic(ros.PULSE)
        ):
            return "the guard is not running"
        if now_s - self._rival[1] < _RIVAL_S:
            return f"something else is commanding {self._rival[0]}"
        return "still stopping" if now_s - self._quiet_since_s < _LISTEN_S else ""
