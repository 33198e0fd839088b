"""Runs a simulated home in real time, through the ROS nodes."""

import json
import os
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pi05_ros.errors import Pi05Error
from pi05_ros.evaluation.scores import LOADING, Result, Trial
from pi05_ros.nodes.bringup import Plan, Settings, adopt, make_plan
from pi05_ros.nodes.supervisor import INTERRUPTED, Process, running, start, supervise
from pi05_ros.robot import SIMULATED

_LONGEST_S = 600.0  # a robot that never arms never ends its task


def private_plan(settings: Settings) -> Plan:
    """A plan on a ROS domain of its own. Should that one be in use, its preflight fails."""
    return make_plan(settings, os.environ | {"ROS_DOMAIN_ID": str(random.SystemRandom().randint(1, 101))})


@contextmanager
def joined(plan: Plan) -> Iterator[dict[str, Process]]:
    """Runs the plan quietly, and moves this process onto its ROS domain."""
    adopt(plan)
    if start(plan, plan.preflight).wait():
        raise Pi05Error("the nodes did not start")
    with running(plan, quiet=True) as processes:
        yield processes


def run_live(settings: Settings) -> dict[str, Any]:
    """Runs the task to its end, and returns the simulator's report."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        plan = private_plan(replace(settings, exit_when_done=True, report=str(report)))
        status = supervise(plan, quiet=True, limit_s=_LONGEST_S)
        if status == INTERRUPTED:
            raise KeyboardInterrupt
        if status:
            raise Pi05Error("the nodes did not start")
        return dict(json.loads(report.read_bytes()))


def run_home(trial: Trial, seed: int) -> Result:
    arguments = {name: getattr(trial, name) for name in ("robot", "model", *LOADING, "chunking", "high_level")}
    arguments |= {"scene": trial.scene.task, "facing": trial.scene.facing, "shadows": str(trial.scene.shadows)}
    arguments |= {"prompt": trial.prompt_for(seed), "seed": str(seed), "video": trial.video_for(seed)}
    settings = Settings.parse(arguments)
    if not settings.simulated:
        raise Pi05Error(f"only a simulated robot can be scored live: {' or '.join(SIMULATED)}")
    report = run_live(settings)
    return Result(seed, **{it.name: report[it.name] for it in fields(Result) if it.name in report})
