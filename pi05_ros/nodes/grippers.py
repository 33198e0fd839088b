"""Commands a gripper controller that takes an action."""

import time
from typing import Any

from rclpy.action import ActionClient

from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.ros import Pi05Node
from pi05_ros.robot.parts import JointGroup

_GOAL_GAP_S = 0.1
_DEAD_BAND = 0.01  # of the range


def action_type(part: JointGroup) -> Any:
    name = "GripperCommand" if part.type == "gripper_command" else "ParallelGripperCommand"
    try:
        from control_msgs import action

        return getattr(action, name)
    except (ImportError, AttributeError):
        raise Pi05Error(f"{part.topic} needs control_msgs/action/{name}; install your ROS's control-msgs") from None


class GripperOutput:
    """Each goal pre-empts the last and restarts the fingers, so one is sent only on a change, and not every tick."""

    def __init__(self, node: Pi05Node, part: JointGroup) -> None:
        self._part, (self._joint,), self._kind = part, part.joints, action_type(part)
        self._client: Any = ActionClient(node, self._kind, part.topic)
        self._sent: float | None = None
        self._due_s = 0.0

    def send(self, values: list[float] | None) -> None:
        if values is None:
            self._sent = None  # someone else may move it before the next arming
            return
        (position,), joint = values, self._joint
        changed = self._sent is None or abs(position - self._sent) > _DEAD_BAND * (joint.max - joint.min)
        if not changed or time.monotonic() < self._due_s:
            return
        self._sent, self._due_s, goal = position, time.monotonic() + _GOAL_GAP_S, self._kind.Goal()
        if self._part.type == "gripper_command":
            goal.command.position, goal.command.max_effort = position, self._part.max_effort
        else:
            goal.command.name, goal.command.position = [joint.command_name], [position]
            goal.command.effort = [] if self._part.max_effort is None else [self._part.max_effort]
        self._client.send_goal_async(goal)
