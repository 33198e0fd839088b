"""ros2 launch pi05_ros home_cleaning.launch.py prompt:="clean the kitchen"."""

import os
import subprocess
from pathlib import Path

from ament_index_python.packages import get_package_prefix
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription
from pi05_ros.nodes.bringup import SHUTDOWN_S, Settings, make_plan


def _nodes(context: LaunchContext) -> list[Action]:
    settings = Settings.parse({name: context.launch_configurations[name] for name, _, _ in Settings.documented()})
    plan = make_plan(settings, os.environ)
    program = Path(get_package_prefix("pi05_ros"), "lib", "pi05_ros", "pi05")
    if subprocess.run([program, *plan.preflight], env=plan.environment, check=False).returncode:
        raise RuntimeError("pi05_ros did not start, for the reason above")
    return [
        Node(
            package="pi05_ros",
            executable="pi05",
            exec_name=name,
            arguments=arguments,
            env=plan.environment,
            output="screen",
            sigterm_timeout=str(SHUTDOWN_S[name]),
            on_exit=Shutdown(reason=f"the {name} ended"),
        )
        for name, arguments in plan.processes.items()
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=meaning)
        for name, default, meaning in Settings.documented()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])
