"""Checks, before arming, that the right nodes are at the other end of each topic."""

import math
import time
from functools import partial
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.qos import qos_profile_sensor_data

from pi05_ros import topics
from pi05_ros.nodes import ros
from pi05_ros.nodes.controllers import MESSAGE_TYPES
from pi05_ros.nodes.graph import output_problems
from pi05_ros.robot.description import Robot

_ECHO_S = 0.1  # our own commands may still be arriving
_LISTEN_S = 0.25
_RIVAL_S = 1.0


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
        for part, _ in robot.outputs:
            if kind := MESSAGE_TYPES.get(part.type):
                callback = partial(self._on_command, part.topic)
                node.create_subscription(
                    kind, part.topic, callback, qos_profile_sensor_data, callback_group=self._gate, raw=True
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
        if problem := next(output_problems(node, self._robot), ""):
            return problem
        if self._robot.base and not any(
            info.node_name == "guard" for info in node.get_subscriptions_info_by_topic(topics.PULSE)
        ):
            return "the guard is not running"
        if now_s - self._rival[1] < _RIVAL_S:
            return f"something else is commanding {self._rival[0]}"
        return "still stopping" if now_s - self._quiet_since_s < _LISTEN_S else ""
