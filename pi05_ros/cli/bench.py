"""Measure the network's latency and memory, and the executor's jitter in the live demo."""

import argparse
import json
from importlib.util import find_spec
from typing import Any

from pi05_ros.cli.options import add_precision, at_least
from pi05_ros.evaluation.scores import PROMPTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", choices=["nano", "full"], default="nano", help="on random weights")
    add_precision(parser)
    parser.add_argument("--runs", type=at_least(1), help="default: 5 for full size on a CPU, otherwise 200")
    parser.add_argument("--no-demo", action="store_true", help="skip the live demo, which takes half a minute")
    parser.add_argument("--soak", type=at_least(1), metavar="SECONDS", help="instead, run live beside a bare timer")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _measure(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.soak:
        from pi05_ros.evaluation.soak import soak

        return soak(arguments.soak)

    from pi05_ros.engines.devices import choose_device
    from pi05_ros.evaluation.bench import bench_network
    from pi05_ros.evaluation.live import run_live
    from pi05_ros.nodes.bringup import Settings

    slow = arguments.size == "full" and choose_device(arguments.device) == "cpu"
    figures = bench_network(arguments.size, arguments.device, arguments.dtype, arguments.runs or (5 if slow else 200))
    figures |= {"period_error_ms": None, "real_time_factor": None}
    if not arguments.no_demo and all(map(find_spec, ("rclpy", "mujoco", "pi05_ros.msg"))):
        demo = run_live(Settings(prompt=PROMPTS["dishes_in_sink"]))
        figures |= {name: demo[name] for name in ("period_error_ms", "real_time_factor")}
    return figures


def run(arguments: argparse.Namespace) -> None:
    figures = _measure(arguments)
    if arguments.json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        if isinstance(value, dict):
            value = ", ".join(f"{key} {number:g}" for key, number in value.items() if number is not None)
        print(f"{name:22}{'not measured' if value is None else value}")
