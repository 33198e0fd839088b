"""Runs a simulated home in real time, through the ROS nodes."""

import json
import os
import random
import tempfile
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pi05_ros.errors import Pi05Error
from pi05_ros.evaluation.scores import Result
from pi05_ros.nodes.bringup import Settings, make_plan
from pi05_ros.nodes.supervisor import INTERRUPTED, supervise

_LONGEST_S = 900.0  # a stopped robot never ends its task


def run_live(settings: Settings) -> dict[str, Any]:
    """Runs the task to its end on a ROS domain of its own, and returns the simulator's report."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        environment = os.environ | {"ROS_DOMAIN_ID": str(random.SystemRandom().randint(1, 101))}
        plan = make_plan(replace(settings, exit_when_done=True, report=str(report)), environment)
        status = supervise(plan, quiet=True, limit_s=_LONGEST_S)
        if status == INTERRUPTED:
            raise KeyboardInterrupt
        if status:
            raise Pi05Error("the nodes did not start")
        return dict(json.loads(report.read_bytes()))


def run_home(robot: str, model: str | None, device: str, dtype: str, prompt: str, seed: int) -> Result:
    arguments = {"prompt": prompt, "robot": robot, "model": model or "", "device": device, "dtype": dtype}
    # Parsed with a report, which refuses any robot but a simulated one.
    report = run_live(Settings.parse(arguments | {"seed": str(seed), "report": "-"}))
    return Result(seed, *(report[field.name] for field in fields(Result)[1:]))
