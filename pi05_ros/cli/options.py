"""Options that several commands share."""

import argparse
from collections.abc import Callable

from pi05_ros.engines import ENGINES, PRECISIONS


def at_least(low: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < low:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {low} or more")
        return int(text)

    return whole_number


def add_homes(parser: argparse.ArgumentParser, episodes: int, seed: int) -> None:
    parser.add_argument("--robot", default="sim", help="sim (the default), sim19 or a YAML file")
    parser.add_argument("--episodes", type=at_least(1), default=episodes, help="how many homes (default: %(default)s)")
    parser.add_argument("--seed", type=at_least(0), default=seed, help="the first home (default: %(default)s)")
    add_workers(parser)


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=at_least(1), help="processes (default: one a core, up to 8)")


def add_model(parser: argparse.ArgumentParser, default: str = "the bundled model") -> None:
    parser.add_argument("--model", default="", help=f"a checkpoint folder or a Hugging Face id (default: {default})")
    add_origin(parser)


def add_origin(parser: argparse.ArgumentParser) -> None:
    """What another family's checkpoint may not record."""
    parser.add_argument("--preset", default="", help="for an openpi checkpoint: pi05_droid and so on, or a YAML file")
    parser.add_argument("--tokenizer", default="", help="a file or a Hugging Face id, if the checkpoint has none")


def add_vision_heads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--vision-heads", type=at_least(1), metavar="N", help="for PyTorch weights not of full size")


def add_trained_robot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", default="", metavar="NAME", help="of those it was trained for (default: the first)")


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--dtype", default="auto", help=", ".join(PRECISIONS))
    parser.add_argument("--engine", default="auto", help=", ".join(ENGINES))
