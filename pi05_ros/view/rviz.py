"""The programs and the configuration behind `viewer:=rviz`."""

import os
import shutil
from pathlib import Path

import yaml

from pi05_ros.errors import Pi05Error
from pi05_ros.paths import resource
from pi05_ros.robot import SIMULATED
from pi05_ros.view.scene import Scene

_SIMULATED_TF = ("--ros-args", "-r", "/tf:=/sim/tf", "-r", "/tf_static:=/sim/tf_static")


def find_program(package: str) -> str:
    folders = [str(Path(it, "lib", package)) for it in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if it]
    if program := shutil.which(package) or shutil.which(package, path=os.pathsep.join(folders)):
        return program
    raise Pi05Error(f"viewer:=rviz needs {package}, from a ROS install; without one, use viewer:=rerun")


def rviz_commands(scene: Scene, folder: Path) -> list[list[str]]:
    """Writes the shipped configuration, fitted to this robot, into `folder`. A real robot publishes its own TF."""
    config, robot = yaml.safe_load(resource("config", "pi05.rviz").read_bytes()), scene.robot
    manager, simulated = config["Visualization Manager"], robot.name in SIMULATED
    model, markers, image, *_ = manager["Displays"]
    manager["Global Options"]["Fixed Frame"] = scene.frame
    model["Description Topic"]["Value"] = "/sim/robot_description" if simulated else "/robot_description"
    cameras = [
        image | {"Name": name, "Topic": image["Topic"] | {"Value": it.topic}} for name, it in robot.cameras.items()
    ]
    manager["Displays"] = [model, markers, *cameras]
    (folder / "pi05.rviz").write_text(yaml.safe_dump(config), "utf-8")
    commands = [[find_program("rviz2"), "-d", str(folder / "pi05.rviz"), *(_SIMULATED_TF if simulated else ())]]
    if simulated:
        parameters = {"/**": {"ros__parameters": {"robot_description": scene.urdf}}}
        (folder / "robot.yaml").write_text(yaml.safe_dump(parameters), "utf-8")
        publisher = [find_program("robot_state_publisher"), *_SIMULATED_TF, "-r", "__ns:=/sim"]
        commands.append([*publisher, "--params-file", str(folder / "robot.yaml")])
    return commands
