"""Check a model against a bag's recorded chunks and subtasks, or play it to the live nodes. Nothing is commanded."""

import argparse
import json
import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pi05_ros.cli.options import add_model, add_precision
from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.bringup import VIEWERS, Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="a rosbag2 folder, or one .mcap or .db3 file")
    parser.add_argument("--robot", default="", help="default: the one that the bag names")
    add_model(parser, default="the one that the bag names")
    add_precision(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--against", metavar="MODEL", help="compare with this checkpoint, in place of the recording")
    mode.add_argument("--live", action="store_true", help="play it in real time to the nodes, in shadow mode")
    parser.add_argument("--prompt", default="", help="for --against and --live (default: the recorded task)")
    parser.add_argument("--viewer", choices=VIEWERS, default="none", help="for --live")
    parser.add_argument("--tolerance", type=float, default=0.005, help="in the robot's units (default: %(default)s)")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the differences as .png, .svg or .pdf")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.data.bags.bag import Bag

    if not 0 <= arguments.tolerance < math.inf:
        raise Pi05Error(f"--tolerance must be 0 or more, not {arguments.tolerance}")
    if arguments.plot and (
        arguments.live or arguments.plot.suffix not in (".png", ".svg", ".pdf") or not find_spec("matplotlib")
    ):
        raise Pi05Error("--plot is for offline replay, takes a .png, .svg or .pdf file, and needs matplotlib")
    bag = Bag(arguments.bag.expanduser(), arguments.robot)
    recorded = bag.session if bag.session and not arguments.model else None
    names = {key: getattr(arguments, key) or getattr(recorded, key, "") for key in ("model", "preset", "tokenizer")}
    if not arguments.model and "://" in names["model"]:
        raise Pi05Error(f"the bag names the server {names['model']}; to send it the bag's images, give it as --model")
    names |= {key: getattr(arguments, key) for key in ("engine", "device", "dtype")}
    figures, failure = (_live if arguments.live else _offline)(bag, names, arguments)
    print(json.dumps(figures) if arguments.json else "\n".join(f"{key:20}{value}" for key, value in figures.items()))
    if failure:
        raise Pi05Error(failure)


def _live(bag: Any, names: dict[str, Any], arguments: argparse.Namespace) -> tuple[dict[str, Any], str]:
    from pi05_ros.evaluation.replay.live import replay_live

    high_level = bag.session.high_level if bag.session else "auto"
    figures = replay_live(bag, Settings(viewer=arguments.viewer, high_level=high_level, **names), arguments.prompt)
    problem = figures.pop("problem") or "the bag has no task; give one with --prompt"
    return figures, "" if figures["chunks"] else f"the nodes planned nothing: {problem}"


def _offline(bag: Any, names: dict[str, Any], arguments: argparse.Namespace) -> tuple[dict[str, Any], str]:
    import numpy as np
    from tqdm import tqdm

    from pi05_ros import Policy, topics
    from pi05_ros.evaluation.replay.offline import against_another, against_the_recording
    from pi05_ros.runtime.bound import BoundPolicy

    policy = Policy.load(names.pop("model"), robot=bag.robot.name, **names)
    bound, writes = BoundPolicy(policy, bag.robot), policy.spec.writes_subtasks
    if arguments.against is None:
        passes = against_the_recording(bag, bound, writes)
    else:
        prompt = arguments.prompt or next((it.message.task for it in bag.read([topics.SUBTASK]) if it.message.task), "")
        if not prompt:
            raise Pi05Error("the bag has no task; give one with --prompt")
        other = Policy.load(arguments.against, robot=bag.robot.name, **names)
        passes = against_another(
            bag, bound, BoundPolicy(other, bag.robot), prompt, writes and other.spec.writes_subtasks
        )
    *_, found = tqdm(passes, unit="pass", delay=1, mininterval=1)
    if not (found.chunks or found.subtasks):
        why = (
            f"it lacks the inputs of all {found.skipped} passes"
            if found.skipped
            else "it holds no chunks; try --against"
        )
        raise Pi05Error(f"nothing in {bag.path} could be compared: {why}")
    worst = np.max([errors for _, errors in found.chunks] or [np.zeros(1)], 0)
    changed = [(expected, written) for _, expected, written in found.subtasks if expected != written]
    figures: dict[str, Any] = {"chunks": len(found.chunks), "subtasks": len(found.subtasks), "skipped": found.skipped}
    figures |= {"largest_difference": float(worst.max()), "changed_subtasks": len(changed)}
    if arguments.plot:
        from pi05_ros.evaluation.replay.plot import draw

        draw(found, bag.robot.action_names, arguments.tolerance, arguments.plot)
    failures = [f"{len(changed)} subtasks changed, first {changed[0][0]!r} to {changed[0][1]!r}"] if changed else []
    if worst.max() > arguments.tolerance:
        failures.append(
            f"{bag.robot.action_names[worst.argmax()]} differs by {worst.max():.3g}, over {arguments.tolerance}"
        )
    return figures, "; ".join(failures)
