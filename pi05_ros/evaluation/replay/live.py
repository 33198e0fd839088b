"""Plays a bag's sensors to the policy and executor nodes, in shadow mode, on a ROS domain of their own."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from pi05_ros.data.bags.bag import Bag
from pi05_ros.evaluation.live import joined, private_plan
from pi05_ros.nodes.bag_player import play
from pi05_ros.nodes.bringup import Settings, make_plan
from pi05_ros.paths import resource


def replay_live(bag: Bag, settings: Settings, prompt: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "robot.yaml")
        stops = {name: it.model_dump() if it else "none" for name, it in bag.robot.stops.items()}
        fields = bag.robot.model_dump(mode="json", exclude_none=True, exclude={"urdf"}) | {"stops": stops}
        path.write_text(yaml.safe_dump(fields, sort_keys=False), "utf-8")
        environment = private_plan(Settings()).environment  # a simulator's: confined to this machine
        environment["FASTDDS_DEFAULT_PROFILES_FILE"] = str(resource("config", "fastdds.xml"))
        plan = make_plan(replace(settings, robot=str(path), shadow=True, use_sim_time=True), environment)
        with joined(plan) as processes:
            figures = play(bag, prompt, lambda: all(process.poll() is None for process in processes.values()))
    return figures
