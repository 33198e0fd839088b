"""Start the whole system, with the launch file's name:=value arguments."""

import argparse
import os

from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.bringup import Settings, make_plan
from pi05_ros.nodes.install import check_install
from pi05_ros.nodes.supervisor import supervise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("settings", nargs="*", metavar="name:=value")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n".join(
        f"  {f'{name}:={default}':24}{meaning}" for name, default, meaning in Settings.documented()
    )


def run(arguments: argparse.Namespace) -> int:
    given = {}
    for word in arguments.settings:
        name, separator, value = word.partition(":=")
        if not separator:
            raise Pi05Error(f'{word[:60]!r} is not of the form name:=value, as in prompt:="clean the kitchen"')
        given[name] = value
    plan = make_plan(Settings.parse(given), os.environ)
    check_install()
    return supervise(plan)
