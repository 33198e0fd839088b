"""Write a LeRobot dataset of demonstrations from the simulator."""

import argparse
from functools import partial
from pathlib import Path

from pi05_ros.cli.options import add_homes
from pi05_ros.errors import Pi05Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    add_homes(parser, episodes=100, seed=0)
    parser.add_argument(
        "--contrast", type=float, default=0.0, help="0 to 1: how often to ask for another kind than the nearest dish's"
    )
    parser.add_argument("--delays", action="store_true", help="label chunks that continue a prefix, for pinning")
    parser.add_argument("--driver", metavar="MODEL", help="let this checkpoint drive, late, while the expert labels")


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.data.demonstrations import FPS, demonstrate, features
    from pi05_ros.data.writer import write_dataset
    from pi05_ros.parallel import default_workers, map_homes
    from pi05_ros.robot.description import load_robot
    from pi05_ros.sim.kitchen import FIRST_EVALUATION_HOME

    seeds = range(arguments.seed, arguments.seed + arguments.episodes)
    if seeds[-1] >= FIRST_EVALUATION_HOME:
        raise Pi05Error(f"homes from {FIRST_EVALUATION_HOME} on are kept for evaluation, and this asks for {seeds[-1]}")
    if not 0 <= arguments.contrast <= 1:
        raise Pi05Error(f"--contrast must be from 0 to 1, not {arguments.contrast}")
    robot = load_robot(arguments.robot)
    episode = partial(demonstrate, robot, arguments.contrast, arguments.delays, arguments.driver)
    episodes = map_homes(episode, seeds, arguments.workers or default_workers())
    frames = write_dataset(arguments.out, episodes, features(robot, arguments.delays), FPS, robot.name)
    print(f"wrote {len(seeds)} episodes, {frames} frames, to {arguments.out}")
