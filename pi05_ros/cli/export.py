"""Write a checkpoint as ONNX graphs, or as a folder that LeRobot loads."""

import argparse
from pathlib import Path

from pi05_ros.cli.options import add_model, add_trained_robot, add_vision_heads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_vision_heads(parser)
    add_trained_robot(parser)
    parser.add_argument("--format", choices=["onnx", "lerobot"], default="onnx", help="default: %(default)s")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.policy.sources import open_checkpoint

    checkpoint = open_checkpoint(
        arguments.model, arguments.preset, arguments.tokenizer, arguments.vision_heads, arguments.robot
    )
    if arguments.format == "lerobot":
        from pi05_ros.policy.formats.lerobot_export import duties, save_lerobot

        save_lerobot(checkpoint, arguments.out)
        print("; ".join([f"wrote {arguments.out}", *duties(checkpoint.spec)]))
    else:
        from pi05_ros.engines.onnx.folder import write_folder

        write_folder(checkpoint.load_network, arguments.out)
        print(f"wrote {arguments.out}")
