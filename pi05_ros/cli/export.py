"""Write a checkpoint's vision, prefix, decode and flow-step graphs as ONNX."""

import argparse
from pathlib import Path

from pi05_ros.cli.options import add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.engines.onnx.folder import write_folder
    from pi05_ros.policy.sources import open_checkpoint

    checkpoint = open_checkpoint(arguments.model, arguments.preset, arguments.tokenizer)
    write_folder(checkpoint.load_network, arguments.out)
    print(f"wrote {arguments.out}")
