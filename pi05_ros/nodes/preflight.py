"""Checks, before any node starts, for all that would make a launch fail or interfere with another."""

import os
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.grippers import action_type
from pi05_ros.nodes.ros import Pi05Node, ros_process
from pi05_ros.robot.description import load_robot
from pi05_ros.robot.parts import GRIPPER_ACTIONS, JointGroup
from pi05_ros.topics import STATUS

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
        _check_viewer(settings)
        if settings.record:
            from pi05_ros.data.bags.writer import check_unused

            check_unused(Path(settings.record).expanduser())
        model = open_model(settings.model, settings.preset, settings.tokenizer, robot=robot.name)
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


def _check_viewer(settings: Settings) -> None:
    if settings.viewer == "rviz":
        from pi05_ros.view.rviz import find_program

        for package in ("rviz2", "robot_state_publisher")[: 1 + settings.simulated]:
            find_program(package)
    if settings.viewer == "rerun" and not find_spec("rerun"):
        raise Pi05Error("viewer:=rerun needs the package rerun-sdk")
    if settings.viewer != "none" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise Pi05Error(f"viewer:={settings.viewer} needs a display, but neither DISPLAY nor WAYLAND_DISPLAY is set")
