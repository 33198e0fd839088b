"""Run one process of the system. `pi05 up` and the launch file do this for you."""

import argparse
import importlib
import json

from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.bringup import SHUTDOWN_S, Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("process", choices=["preflight", *SHUTDOWN_S])
    parser.add_argument("settings", help="the launch arguments, as a JSON object")
    parser.add_argument("ros_arguments", nargs=argparse.REMAINDER, help="--ros-args and what follows")


def run(arguments: argparse.Namespace) -> None:
    try:
        settings = Settings.parse({name: str(value) for name, value in json.loads(arguments.settings).items()})
    except (json.JSONDecodeError, AttributeError) as error:
        raise Pi05Error(f"the settings are not a JSON object: {error}") from None
    importlib.import_module(f"pi05_ros.nodes.{arguments.process}").main(settings, arguments.ros_arguments)
