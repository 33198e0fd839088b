"""Score a checkpoint in simulated homes, by the paper's rubric."""

import argparse
import json
from functools import partial

from pi05_ros.cli.options import add_homes, add_model, add_precision, at_least
from pi05_ros.errors import Pi05Error
from pi05_ros.evaluation.scores import LOADING, PROMPTS, Trial, summarise
from pi05_ros.nodes.bringup import CHUNKINGS
from pi05_ros.sim.kitchen import FIRST_EVALUATION_HOME


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", choices=list(PROMPTS), default="dishes_in_sink")
    add_model(parser)
    add_homes(parser, episodes=50, seed=FIRST_EVALUATION_HOME)
    add_precision(parser)
    parser.add_argument("--chunking", choices=CHUNKINGS, default="auto", help="how one chunk follows another")
    parser.add_argument("--delay-ms", type=at_least(0), default=0, help="how long each action pass takes in lock step")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--blind", action="store_true", help="blank the cameras, as a control")
    mode.add_argument("--live", action="store_true", help="run in real time through the ROS nodes, one home at a time")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.evaluation import live, lockstep
    from pi05_ros.parallel import default_workers, map_homes

    if arguments.live and arguments.delay_ms:
        raise Pi05Error("--delay-ms applies only in lock step, not with --live")
    shared = {name: getattr(arguments, name) for name in ("robot", "model", *LOADING, "chunking", "blind")}
    trial = Trial(PROMPTS[arguments.task], delay_s=arguments.delay_ms / 1000, **shared)
    run_home = partial(live.run_home if arguments.live else lockstep.run_home, trial)
    workers = 1 if arguments.live else arguments.workers or default_workers()
    seeds = range(arguments.seed, arguments.seed + arguments.episodes)
    summary = {"task": arguments.task} | summarise(list(map_homes(run_home, seeds, workers)))
    if arguments.json:
        print(json.dumps(summary))
    else:
        print(
            f"{arguments.task}: {summary['progress']:.1%} progress over homes {seeds[0]} to {seeds[-1]}; "
            f"{summary['cleared']} cleared, and the model ended {summary['said_done']} itself"
        )
