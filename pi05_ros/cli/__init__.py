"""The `pi05` command. Each module has `add_arguments` and `run`, and imports what is heavy inside `run`."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from pi05_ros.errors import Pi05Error

COMMANDS = (
    "up",
    "say",
    "doctor",
    "record",
    "replay",
    "dataset",
    "train",
    "eval",
    "experiments",
    "bench",
    "export",
    "serve",
    "node",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="pi05", description="π0.5 as a real-time ROS 2 service.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"pi05_ros.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments) or 0)
    except (Pi05Error, OSError) as error:
        print(f"pi05 {getattr(arguments, 'process', arguments.command)}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
