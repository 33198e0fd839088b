"""Checks which ROS this Python has. It imports none of it, since a mixed one crashes on import."""

import os
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from pi05_ros.errors import Pi05Error


def check_install() -> None:
    if not find_spec("rclpy"):
        raise Pi05Error("this Python has no rclpy; source your ROS install, or run `make setup`")
    for wheel in metadata.distributions(name="ros-rclpy"):
        for prefix in map(Path, filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))):
            has_rclpy = (prefix / "share/ament_index/resource_index/packages/rclpy").exists()
            if has_rclpy and not Path(str(wheel.locate_file(""))).resolve().is_relative_to(prefix.resolve()):
                raise Pi05Error(
                    f"this Python has pip's ROS wheels, and the ROS install in {prefix} is sourced too; "
                    "use a shell where it is not, or set up with `scripts/setup.sh --ros`"
                )
