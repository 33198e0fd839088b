"""Checks, before any node starts, for all that would make a launch fail or interfere with another."""

import time
from collections.abc import Sequence

from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.grippers import action_type
from pi05_ros.nodes.ros import STATUS, Pi05Node, ros_process
from pi05_ros.robot.description import load_robot
from pi05_ros.robot.parts import GRIPPER_ACTIONS, JointGroup

_DISCOVERY_S = 1.0


def main(settings: Settings, ros_arguments: Sequence[str]) -> None:
    with ros_process(ros_arguments) as ending:
        node = Pi05Node("preflight")
        discovered_s = time.monotonic() + _DISCOVERY_S
        from pi05_ros.policy.continuation import check_method  # slow to import, so discovery runs meanwhile
        from pi05_ros.policy.sources import open_model
        from pi05_ros.runtime.binding import Binding

        robot = load_robot(settings.robot)
        for part in robot.parts.values():
            if isinstance(part, JointGroup) and part.type in GRIPPER_ACTIONS and not settings.shadow:
                action_type(part)
        model = open_model(settings.model, settings.preset, settings.tokenizer)
        Binding(model.spec, robot)
        if settings.prompt.strip():
            model.check_text(settings.prompt)
        if settings.high_level == "true" and not model.spec.writes_subtasks:
            raise Pi05Error("high_level is true, but the model was not trained to write subtasks")
        if settings.chunking == "pinned":
            check_method(settings.chunking, model.spec)
        if ending.wait(discovered_s - time.monotonic()):
            raise KeyboardInterrupt
        if node.count_publishers(STATUS):
            raise Pi05Error(f"{STATUS} already has a publisher; stop that pi05_ros, or set another ROS_DOMAIN_ID")
