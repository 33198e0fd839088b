"""Writes any of the simulator's kinds of data."""

from functools import partial
from pathlib import Path

from pi05_ros.data.simulated import arms, demonstrations, web
from pi05_ros.data.writer import write_dataset
from pi05_ros.parallel import map_homes
from pi05_ros.robot.description import Robot


def simulate(out: Path, kind: str, robot: Robot, plan: demonstrations.Plan, seeds: range, workers: int) -> int:
    """Returns the number of frames or pictures. Only the kind `mobile` follows `plan`."""
    each = partial(map_homes, seeds=seeds, workers=workers)
    if kind == "web":
        return web.write_captions(out, each(partial(web.snapshots, robot)))
    if kind == "mobile":
        name, features = robot.name, demonstrations.features(robot, plan)
        episodes = each(partial(demonstrations.demonstrate, robot, plan))
    else:
        name, features = f"{kind}_arm", arms.features(robot, kind)
        episodes = each(partial(arms.demonstrate, robot, kind))
    return write_dataset(out, episodes, features, demonstrations.FPS, name)
