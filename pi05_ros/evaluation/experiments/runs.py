"""Trains and scores each arm. Whatever is already in the folder is kept, so a run resumes, and can gain homes."""

import json
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from pi05_ros.errors import Pi05Error
from pi05_ros.evaluation.experiments.arms import ARMS, START, trained_as
from pi05_ros.evaluation.experiments.material import ROBOT, material
from pi05_ros.evaluation.lockstep import run_home
from pi05_ros.evaluation.scores import Trial
from pi05_ros.files import write_atomically
from pi05_ros.parallel import map_homes
from pi05_ros.scenes import FIRST_EVALUATION_HOME, Scene
from pi05_ros.train.recipe import Recipe
from pi05_ros.train.start import open_start
from pi05_ros.train.team import assembled
from pi05_ros.train.trainer import train

TASKS = ("dishes_in_sink", "item_in_drawer", "laundry_in_basket", "make_bed", "follow_language")
_TIME_LIMIT_S = 45.0  # the expert needs under 30, and an arm without a high level never says "done"

Scores = dict[str, list[list[dict[str, Any]]]]  # by arm and seed: each home's `Result`, and its `task`


@dataclass(frozen=True)
class Budget:
    """What every arm gets. Without `init` it starts from scratch; `episodes` is for each task and seed."""

    out: Path
    recipe: Recipe
    init: str
    steps: int
    seeds: int
    episodes: int
    device: str = "auto"


def run_arms(budget: Budget, names: Sequence[str], workers: int) -> Scores:
    start = open_start(budget.init)
    if not start.network.departures:
        raise Pi05Error(f"the experiments are sized for nano, but {budget.init} has the paper's architecture")
    if budget.recipe.data:
        raise Pi05Error("the experiments make their own data, so their recipe must list none")
    names = [name for name in names if budget.init or name != START]
    data = material(budget.out / "data", workers)
    recipe = budget.recipe.for_network(start.network).model_copy(update={"data": data})
    jobs = [(model, seed) for seed in range(budget.seeds) for model in dict.fromkeys(map(trained_as, names))]
    done = map_homes(partial(_job, budget, recipe, names, jobs), range(len(jobs)), workers, unit="model")
    scores: Scores = {name: [] for name in names}
    for scored in done:
        for name, homes in scored.items():
            scores[name].append(homes)
    return scores


def _job(
    budget: Budget, full: Recipe, names: Sequence[str], jobs: Sequence[tuple[str, int]], index: int
) -> dict[str, list[dict[str, Any]]]:
    """Trains one model on one thread, and scores the arms that use it."""
    model, seed = jobs[index]
    folder = budget.out / _slug(model) / f"seed_{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    if model == START:
        return {START: _score(budget, budget.init, folder, START, seed)}
    recipe = ARMS[model].recipe(full).model_copy(update={"seed": seed})
    with (
        (folder / "training.log").open("a", encoding="utf-8") as log,
        redirect_stdout(log),
        redirect_stderr(log),
        assembled(budget.device) as team,
    ):
        train(open_start(budget.init), recipe, budget.steps, folder / "model", team)
    return {
        name: _score(budget, str(folder / "model"), folder, name, seed) for name in names if trained_as(name) == model
    }


def _score(budget: Budget, model: str, folder: Path, name: str, seed: int) -> list[dict[str, Any]]:
    """Each seed has homes of its own, and every arm the same."""
    path = folder / f"{_slug(name)}.json"
    known = json.loads(path.read_bytes()) if path.is_file() else {}
    homes = [(task, FIRST_EVALUATION_HOME + 10_000 * seed + it) for it in range(budget.episodes) for task in TASKS]
    for task, home in homes:
        if (key := f"{task} {home}") not in known:
            trial = Trial(
                Scene(task),
                robot=ROBOT,
                model=model,
                device=budget.device,
                high_level=ARMS[name].high_level,
                time_limit_s=_TIME_LIMIT_S,
            )
            known[key] = {"task": task} | asdict(run_home(trial, home))
            write_atomically(path, json.dumps(known).encode())
    return [known[f"{task} {home}"] for task, home in homes]


def _slug(name: str) -> str:
    return name.replace("'", "").replace(" ", "_").lower()
