"""Rerun the paper's experiments in miniature. Run the same command again to resume."""

import argparse
import json
from importlib.util import find_spec
from pathlib import Path

from pi05_ros.cli.options import add_workers, at_least
from pi05_ros.errors import Pi05Error

_STUDIES = ("homes", "data", "high_level", "recipe")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="a folder for the data, the models and the results")
    parser.add_argument("--study", choices=_STUDIES, action="append", help="may be repeated (default: all)")
    parser.add_argument("--init", default="nano", help="where each arm starts: nano (the default), a folder or scratch")
    parser.add_argument("--recipe", default="nano_experiments", help="that of the full arm (default: %(default)s)")
    parser.add_argument("--steps", type=at_least(1), default=200, help="of each training (default: %(default)s)")
    parser.add_argument("--seeds", type=at_least(1), default=2, help="trainings of each arm (default: %(default)s)")
    parser.add_argument("--episodes", type=at_least(1), default=3, help="homes a task and seed (default: %(default)s)")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add_workers(parser)


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.evaluation.experiments import report
    from pi05_ros.evaluation.experiments.arms import ARMS, STUDIES
    from pi05_ros.evaluation.experiments.runs import Budget, run_arms
    from pi05_ros.files import write_atomically
    from pi05_ros.parallel import default_workers
    from pi05_ros.train.recipe import Recipe
    from pi05_ros.yaml_file import read_named

    out, recipe = arguments.out.expanduser(), read_named("recipe", arguments.recipe, Recipe)
    init = "" if arguments.init == "scratch" else arguments.init
    budget = Budget(out, recipe, init, arguments.steps, arguments.seeds, arguments.episodes, arguments.device)
    names = [name for name in ARMS if any(name in STUDIES[study] for study in arguments.study or STUDIES)]
    if not find_spec("matplotlib"):
        raise Pi05Error("the plot needs matplotlib, which is not installed")
    figures = report.compare(run_arms(budget, names, arguments.workers or default_workers()))
    write_atomically(out / "results.json", json.dumps(figures, indent=1).encode())
    report.draw(figures, out / "results.png")
    print(f"{report.table(figures)}\n\nwrote results.json and results.png in {out}")
