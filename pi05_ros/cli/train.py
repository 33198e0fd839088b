"""Train a policy on LeRobot datasets. Run the same command again to resume."""

import argparse
from pathlib import Path

from pi05_ros.cli.options import at_least


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dataset", type=Path, action="append", required=True, help="a folder; may be repeated")
    parser.add_argument("--size", choices=["nano"], default="nano")
    parser.add_argument("--steps", type=at_least(1), required=True)
    parser.add_argument("--out", type=Path, required=True, help="the checkpoint's folder")
    parser.add_argument("--recipe", type=Path, help="a YAML file of settings")
    parser.add_argument("--init", type=Path, help="a checkpoint to start from")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.engines.devices import choose_device
    from pi05_ros.train.recipe import Recipe
    from pi05_ros.train.trainer import train
    from pi05_ros.yaml_file import read_yaml

    recipe = read_yaml(arguments.recipe, Recipe) if arguments.recipe else Recipe()
    device = choose_device(arguments.device)
    train(arguments.dataset, arguments.size, arguments.steps, arguments.out, recipe, device, arguments.init)
    print(f"wrote {arguments.out}")
