"""Write a LeRobot dataset from bags or, given none, from the simulator's expert."""

import argparse
from pathlib import Path

from pi05_ros.cli.options import add_homes
from pi05_ros.errors import Pi05Error
from pi05_ros.scenes import FIRST_EVALUATION_HOME, TASKS, Scene

_SCENES = [name for name, task in TASKS.items() if task.room != "five unseen items"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bags", nargs="*", type=Path, metavar="BAG")
    result = parser.add_mutually_exclusive_group(required=True)
    result.add_argument("--out", type=Path, help="a new folder")
    result.add_argument("--list", action="store_true", help="only print the bags' episodes, as a start for --labels")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="relabels stretches of the bags, or drops episodes")
    parser.add_argument("--task", default="", help="for a bag that does not say")
    parser.add_argument(
        "--fps", type=int, choices=range(1, 201), default=30, metavar="N", help="for bags (default: 30)"
    )
    add_homes(parser, episodes=100, seed=0)
    parser.set_defaults(robot="")
    parser.add_argument(
        "--scene",
        choices=_SCENES,
        action="append",
        metavar="TASK",
        help="if repeated, the homes take turns: %(choices)s",
    )
    parser.add_argument(
        "--kind", choices=["mobile", "static", "lab", "web"], default="mobile", help="of simulated data"
    )
    parser.add_argument(
        "--contrast", type=float, default=0.0, help="0 to 1: how often to ask for another kind than the nearest dish's"
    )
    parser.add_argument("--delays", action="store_true", help="label chunks that continue a prefix, for pinning")
    parser.add_argument("--driver", metavar="MODEL", help="let this checkpoint drive, late, while the expert labels")
    parser.add_argument(
        "--rearrange", type=float, default=0.0, help="0 to 1: how often the things jump to another stage of the work"
    )


def run(arguments: argparse.Namespace) -> None:
    if not arguments.bags and (arguments.list or arguments.labels or arguments.task):
        raise Pi05Error("--list, --labels and --task are for bags, but none is given")
    (_convert if arguments.bags else _demonstrate)(arguments)


def _convert(arguments: argparse.Namespace) -> None:
    from pi05_ros.data.bags.conversion import Conversion
    from pi05_ros.data.writer import write_dataset

    conversion = Conversion(arguments.bags, arguments.robot, arguments.task, arguments.labels, arguments.fps)
    listing = list(conversion.listing())  # which also shows that every episode has its words
    if arguments.list:
        print("\n".join(listing))
        return
    frames = write_dataset(
        arguments.out, conversion.episodes(), conversion.features, arguments.fps, conversion.robot.name
    )
    kept = sum(map(conversion.keeps, range(len(conversion.found))))
    print(f"wrote {kept} of {len(conversion.found)} episodes, {frames} frames, to {arguments.out}")


def _demonstrate(arguments: argparse.Namespace) -> None:
    from pi05_ros.data.simulated.demonstrations import Plan
    from pi05_ros.data.simulated.kinds import simulate
    from pi05_ros.data.simulated.web import LINES
    from pi05_ros.parallel import default_workers
    from pi05_ros.robot.description import load_robot

    seeds = range(arguments.seed, arguments.seed + arguments.episodes)
    if seeds[-1] >= FIRST_EVALUATION_HOME:
        raise Pi05Error(f"homes from {FIRST_EVALUATION_HOME} on are kept for evaluation, and this asks for {seeds[-1]}")
    options = {name: getattr(arguments, name) for name in ("contrast", "delays", "driver", "rearrange")}
    for name in ("contrast", "rearrange"):
        if not 0 <= options[name] <= 1:
            raise Pi05Error(f"--{name} must be from 0 to 1, not {options[name]}")
    if arguments.kind != "mobile" and (arguments.scene or any(options.values())):
        raise Pi05Error(f"--scene, --{', --'.join(options)} are for the kind mobile, not {arguments.kind}")
    robot = load_robot(arguments.robot or "sim")
    plan = Plan(tuple(arguments.scene or [Scene.task]), **options)
    count = simulate(arguments.out, arguments.kind, robot, plan, seeds, arguments.workers or default_workers())
    if arguments.kind == "web":
        print(f"wrote {count} pictures, and their lines in {arguments.out / LINES}")
    else:
        print(f"wrote {len(seeds)} episodes, {count} frames, to {arguments.out}")
