"""Score a checkpoint in simulated homes, by the paper's rubric."""

import argparse
import json
from dataclasses import replace
from functools import partial
from typing import Any

from pi05_ros.cli.options import add_homes, add_model, add_precision, at_least
from pi05_ros.errors import Pi05Error, UnknownWord
from pi05_ros.evaluation.scores import HIGH_LEVELS, LOADING, Trial, summarise
from pi05_ros.nodes.bringup import CHUNKINGS
from pi05_ros.scenes import FACINGS, FIRST_EVALUATION_HOME, TASKS, Scene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", choices=list(TASKS), default=Scene.task, metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--prompt", default="", help="in place of the task's own")
    parser.add_argument("--facing", choices=FACINGS, default=Scene.facing, help="how the robot starts")
    parser.add_argument("--shadows", action="store_true", help="draw shadows")
    parser.add_argument("--videos", default="", metavar="DIR", help="film each home")
    add_model(parser)
    add_homes(parser, episodes=50, seed=FIRST_EVALUATION_HOME)
    add_precision(parser)
    parser.add_argument("--chunking", choices=CHUNKINGS, default="auto", help="how one chunk follows another")
    parser.add_argument("--delay-ms", type=at_least(0), default=0, help="how long each action pass takes in lock step")
    parser.add_argument(
        "--high-level",
        choices=HIGH_LEVELS,
        default="auto",
        help="false gives the prompt to the low level; expert, a control, gives it the scripted expert's subtasks",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--blind", action="store_true", help="blank the cameras, as a control")
    mode.add_argument("--live", action="store_true", help="run in real time through the ROS nodes, one home at a time")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    if arguments.live and arguments.delay_ms:
        raise Pi05Error("--delay-ms applies only in lock step, not with --live")
    if arguments.high_level == "expert" and (arguments.live or arguments.prompt):
        raise Pi05Error("--high-level expert does the task's own work in lock step, so it takes no --live or --prompt")
    names = ("prompt", "videos", "robot", "model", *LOADING, "chunking", "blind", "high_level")
    scene = Scene(arguments.task, arguments.facing, arguments.shadows)
    trial = Trial(scene, delay_s=arguments.delay_ms / 1000, **{name: getattr(arguments, name) for name in names})
    summary = _score(trial, arguments)
    if arguments.task == "follow_language" and not arguments.prompt:
        try:
            summary["unseen_kinds"] = _score(
                replace(trial, scene=replace(scene, task="follow_language_unseen")), arguments
            )
        except UnknownWord as refusal:
            summary["unseen_kinds"] = {"refused": str(refusal).partition(";")[0]}
    print(json.dumps(summary) if arguments.json else "\n".join(_lines(summary)))


def _score(trial: Trial, arguments: argparse.Namespace) -> dict[str, Any]:
    from pi05_ros.evaluation import live, lockstep
    from pi05_ros.parallel import default_workers, map_homes

    run_home = partial(live.run_home if arguments.live else lockstep.run_home, trial)
    workers = 1 if arguments.live else arguments.workers or default_workers()
    seeds = range(arguments.seed, arguments.seed + arguments.episodes)
    return {"task": trial.scene.task} | summarise(list(map_homes(run_home, seeds, workers)))


def _lines(summary: dict[str, Any]) -> list[str]:
    if "refused" in summary:
        return [f"unseen kinds: {summary['refused']}"]
    (low, high), homes = summary["interval_95"], summary["homes"]
    return [
        f"{summary['task']}: {summary['progress']:.1%} progress ({low:.0%} to {high:.0%}) over homes "
        f"{homes[0]['seed']} to {homes[-1]['seed']}; {summary['success']:.0%} wholly done, "
        f"and the model ended {summary['said_done']} itself",
        *(f"  {count} × {failure}" for failure, count in summary["failures"].items()),
        *(_lines(summary["unseen_kinds"]) if "unseen_kinds" in summary else ()),
    ]
