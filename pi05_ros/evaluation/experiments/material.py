"""The data that every arm draws on."""

from itertools import pairwise
from pathlib import Path

from pi05_ros.data.simulated.demonstrations import Plan
from pi05_ros.data.simulated.kinds import simulate
from pi05_ros.data.simulated.web import LINES
from pi05_ros.evaluation.experiments.arms import HOME_COUNTS
from pi05_ros.files import new_folder
from pi05_ros.robot.description import load_robot
from pi05_ros.train.recipe import Entry, Kind

ROBOT = "sim"
_PLAN = Plan(("clean_kitchen", "clean_bedroom", "follow_language"), contrast=0.15, delays=True)  # a home's three rooms
_FIRST_HOME = 81_000  # the bundled model has seen none from here on
_OTHER_HOMES = {"static": range(82_000, 82_100), "lab": range(82_100, 82_200), "web": range(82_200, 82_300)}
_VERBAL_HOMES = range(82_300, 82_318)


def material(folder: Path, workers: int) -> dict[Kind, tuple[Entry, ...]]:
    """Writes what `folder` lacks. There is one `mobile` dataset for each step up in the number of homes."""

    def made(name: str, kind: str, seeds: range, plan: Plan = _PLAN) -> Path:
        if not (folder / name).exists():
            with new_folder(folder / name) as whole:
                simulate(whole / "set", kind, load_robot(ROBOT), plan, seeds, workers)
        return folder / name / "set"

    edges = [_FIRST_HOME + count * len(_PLAN.scenes) for count in (0, *HOME_COUNTS)]
    homes = [made(f"homes_{to}", "mobile", range(*it)) for to, it in zip(HOME_COUNTS, pairwise(edges), strict=True)]
    static, lab, web = (made(kind, kind, seeds) for kind, seeds in _OTHER_HOMES.items())
    return {
        "mobile": tuple(Entry(path=path) for path in homes),
        "static": (Entry(path=static),),
        "lab": (Entry(path=lab, control_mode="end_effector"),),
        "web": (Entry(path=web / LINES),),
        "verbal": (Entry(path=made("verbal", "mobile", _VERBAL_HOMES, _PLAN._replace(driver="nano"))),),
    }
