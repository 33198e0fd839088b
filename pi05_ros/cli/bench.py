"""Measure the network's latency and memory, beside its peers', and the live system's delay and jitter."""

import argparse
import json
from importlib.util import find_spec
from typing import Any

from pi05_ros.cli.options import add_precision, at_least
from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import SIZES
from pi05_ros.scenes import TASKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", choices=list(SIZES), default="nano", help="on random weights")
    add_precision(parser)
    parser.add_argument("--runs", type=at_least(1), help="default: 3 for full size on a CPU, otherwise 200")
    parser.add_argument("--cameras", type=int, choices=range(1, 9), default=3, metavar="N", help="default: 3")
    parser.add_argument("--text-tokens", type=at_least(1), metavar="N", help="default: 100, or 23 for nano")
    parser.add_argument(
        "--horizon", type=int, choices=range(5, 201, 5), default=50, metavar="STEPS", help="default: 50"
    )
    parser.add_argument("--peer", action="append", default=[], metavar="PYTHON", help="one that has lerobot or openpi")
    parser.add_argument("--peer-limit-s", type=at_least(1), default=1800, help="for each way to run it (default: 1800)")
    parser.add_argument("--no-demo", action="store_true", help="skip the live demo, which takes half a minute")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--sweep", action="store_true", help="vary the cameras, the prompt and the chunk")
    instead.add_argument("--variants", action="store_true", help="check and time every engine and dtype")
    instead.add_argument("--ros", type=at_least(2), metavar="SECONDS", help="time the way from frames to chunks")
    instead.add_argument("--soak", type=at_least(1), metavar="SECONDS", help="run live beside a bare timer")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    figures = _measure(arguments)
    print(json.dumps(figures) if arguments.json else "\n".join(_lines(figures)))
    if failed := [row for row in figures.get("variants", ()) if not row.get("passed", True)]:
        raise Pi05Error(f"{len(failed)} variants failed their check")


def _measure(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.soak:
        from pi05_ros.evaluation.bench.soak import soak

        return soak(arguments.soak)
    if arguments.ros:
        from pi05_ros.evaluation.bench.ros_path import bench_ros

        return bench_ros(arguments.ros, arguments.engine, arguments.device, arguments.dtype)

    from pi05_ros.evaluation.bench.network import bench_network, sweep
    from pi05_ros.evaluation.bench.peers import peers
    from pi05_ros.evaluation.bench.variants import variants

    case = _case(arguments)
    # Peers go first, while this process holds no weights.
    rows = [row for python in arguments.peer for row in peers(python, case, arguments.peer_limit_s)]
    figures: dict[str, Any] = {"peers": rows} if rows else {}
    if arguments.sweep:
        return figures | {"sweep": list(sweep(case))}
    if arguments.variants:
        return figures | {"variants": list(variants(case))}
    figures |= bench_network(case)[0]
    if timed := [row["action_ms"]["p50"] for row in rows if "action_ms" in row]:
        figures["times_the_best_peer"] = round(min(timed) / figures["action_ms"]["p50"], 2)
    demo = _demo() if not arguments.no_demo and all(map(find_spec, ("rclpy", "mujoco", "pi05_ros.msg"))) else {}
    return figures | {name: demo.get(name) for name in ("period_error_ms", "real_time_factor")}


def _case(arguments: argparse.Namespace) -> Any:
    from pi05_ros.engines.choice import resolve
    from pi05_ros.evaluation.bench.case import TOKENS, Case

    size, config = arguments.size, SIZES[arguments.size]
    engine, device, dtype = resolve(config, arguments.engine, arguments.device, arguments.dtype)
    text_tokens = arguments.text_tokens or TOKENS[size][0]
    if text_tokens > config.max_text_tokens:
        raise Pi05Error(f"--text-tokens is {text_tokens}, but the limit is {config.max_text_tokens}")
    runs = arguments.runs or (3 if (size, device) == ("full", "cpu") else 200)
    return Case(size, engine, device, dtype, runs, arguments.cameras, text_tokens, arguments.horizon)


def _demo() -> dict[str, Any]:
    from pi05_ros.evaluation.live import run_live
    from pi05_ros.nodes.bringup import Settings

    return run_live(Settings(prompt=TASKS[Settings.scene].prompt))


def _lines(figures: dict[str, Any]) -> list[str]:
    lines = []
    for name, value in figures.items():
        if isinstance(value, list):
            lines += [line for row in value for line in (*_lines(row), "")]
        elif isinstance(value, dict):
            lines.append(f"{name:25}" + ", ".join(f"{key} {it:g}" for key, it in value.items() if it is not None))
        elif value != "":
            lines.append(f"{name:25}{'not measured' if value is None else value}")
    return lines
