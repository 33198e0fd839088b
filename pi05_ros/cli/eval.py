"""Score a checkpoint in simulated homes, by the paper's rubric."""

import argparse
import json
from functools import partial

from pi05_ros.cli.options import add_homes, add_precision
from pi05_ros.evaluation.scores import PROMPTS, summarise
from pi05_ros.sim.kitchen import FIRST_EVALUATION_HOME


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", choices=list(PROMPTS), default="dishes_in_sink")
    parser.add_argument("--model", help="a checkpoint folder (default: the bundled model)")
    add_homes(parser, episodes=50, seed=FIRST_EVALUATION_HOME)
    add_precision(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--blind", action="store_true", help="blank the cameras, as a control")
    mode.add_argument("--live", action="store_true", help="run in real time through the ROS nodes, one home at a time")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.evaluation import live, lockstep
    from pi05_ros.parallel import default_workers, map_homes
    from pi05_ros.robot.description import load_robot

    robot, prompt = load_robot(arguments.robot), PROMPTS[arguments.task]
    policy = (arguments.model, arguments.device, arguments.dtype)
    if arguments.live:
        run_home, workers = partial(live.run_home, arguments.robot, *policy, prompt), 1
    else:
        run_home = partial(lockstep.run_home, robot, *policy, prompt, arguments.blind)
        workers = arguments.workers or default_workers()
    seeds = range(arguments.seed, arguments.seed + arguments.episodes)
    summary = {"task": arguments.task} | summarise(list(map_homes(run_home, seeds, workers)))
    if arguments.json:
        print(json.dumps(summary))
    else:
        print(
            f"{arguments.task}: {summary['progress']:.1%} progress over homes {seeds[0]} to {seeds[-1]}; "
            f"{summary['cleared']} cleared, and the model ended {summary['said_done']} itself"
        )
