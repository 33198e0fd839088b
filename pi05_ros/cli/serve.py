"""Serve a checkpoint over openpi's websocket protocol."""

import argparse
from functools import partial

from pi05_ros.cli.options import add_model, add_precision, add_trained_robot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_trained_robot(parser)
    add_precision(parser)
    parser.add_argument(
        "--host", default="127.0.0.1", help="any but loopback needs PI05_API_KEY (default: %(default)s)"
    )
    parser.add_argument(
        "--port",
        type=int,
        choices=range(65536),
        default=8000,
        metavar="PORT",
        help="0 takes a free one (default: 8000)",
    )


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.remote.server import Server

    server = Server(arguments.host, arguments.port)

    from pi05_ros.policy.local import LocalPolicy
    from pi05_ros.policy.serving import answer, metadata
    from pi05_ros.policy.sources import load_policy, open_checkpoint

    checkpoint = open_checkpoint(arguments.model, arguments.preset, arguments.tokenizer, robot=arguments.robot)
    policy = load_policy(checkpoint, arguments.engine, arguments.device, arguments.dtype)
    assert isinstance(policy, LocalPolicy)
    policy.warm_up(optional=policy.spec.cameras)
    ready = partial(print, f"serving on {server.address}, by the engine {policy.engine}", flush=True)
    server.run(metadata(policy), partial(answer, policy), ready)
