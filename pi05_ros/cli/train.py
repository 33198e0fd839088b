"""Train or fine-tune a policy. Run the same command again to resume, and under torchrun to use several GPUs."""

import argparse
from pathlib import Path

from pi05_ros.cli.options import add_origin, add_vision_heads, at_least
from pi05_ros.model.config import SIZES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dataset", type=Path, action="append", default=[], help="a LeRobot folder; may be repeated")
    parser.add_argument("--steps", type=at_least(1), required=True, help="of all stages together")
    parser.add_argument("--out", type=Path, required=True, help="the checkpoint's folder")
    parser.add_argument("--recipe", help="a YAML file of settings, or a shipped one: paper, lora and so on")
    parser.add_argument("--init", default="", help="a checkpoint to start from: a folder, a Hugging Face id, or nano")
    parser.add_argument("--size", choices=list(SIZES), default="", help="without --init (default: nano)")
    add_origin(parser)
    add_vision_heads(parser)
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.train.recipe import Recipe
    from pi05_ros.train.start import open_start
    from pi05_ros.train.team import assembled
    from pi05_ros.train.trainer import train
    from pi05_ros.yaml_file import read_named

    recipe = read_named("recipe", arguments.recipe, Recipe) if arguments.recipe else Recipe()
    start = open_start(arguments.init, arguments.size, arguments.preset, arguments.tokenizer, arguments.vision_heads)
    with assembled(arguments.device) as team:
        train(start, recipe.with_datasets(arguments.dataset), arguments.steps, arguments.out, team)
