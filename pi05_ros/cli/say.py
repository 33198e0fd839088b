"""Override the robot's subtask. With no text, each line that is typed or piped in is one."""

import argparse
import sys
from collections.abc import Iterator

from pi05_ros.errors import Pi05Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", help='such as "pick up the cup" or "stop"; "" hands back to the model')


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.nodes.say import say_each

    refused = 0
    for accepted, answer in say_each([" ".join(arguments.text)] if arguments.text else _lines()):
        if arguments.text and not accepted:
            raise Pi05Error(answer)
        print(answer, flush=True)
        refused += not accepted
    if refused and not sys.stdin.isatty():
        raise Pi05Error(f"{refused} of the lines were refused")


def _lines() -> Iterator[str]:
    """A recogniser's silence comes as empty lines, so only a typed one hands back."""
    typed = sys.stdin.isatty()
    while True:
        print("> " if typed else "", end="", flush=True)
        if not (line := sys.stdin.buffer.readline().decode("utf-8-sig", "replace")):
            return
        if typed or line.strip():
            yield line
