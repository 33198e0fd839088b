"""What an evaluation runs, its results, and their summary."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pi05_ros.scenes import Scene
from pi05_ros.sim.homes import task_prompt

LOADING = ("preset", "tokenizer", "engine", "device", "dtype")  # the settings of `Policy.load`
HIGH_LEVELS = ("auto", "false", "expert")


@dataclass(frozen=True)
class Trial:
    """What is the same in every home. `prompt` replaces the scene's own, and `videos` is a folder for them.

    Attributes:
        high_level: one of `HIGH_LEVELS`.
        time_limit_s: for lock step, in place of the robot's own.
    """

    scene: Scene = field(default_factory=Scene)
    prompt: str = ""
    videos: str = ""
    robot: str = "sim"
    model: str = ""
    preset: str = ""
    tokenizer: str = ""
    engine: str = "auto"
    device: str = "auto"
    dtype: str = "auto"
    chunking: str = "auto"
    delay_s: float = 0.0
    blind: bool = False
    high_level: str = "auto"
    time_limit_s: float | None = None

    def prompt_for(self, seed: int) -> str:
        return self.prompt or task_prompt(self.scene, seed)

    def video_for(self, seed: int) -> str:
        return self.videos and str(Path(self.videos, f"{self.scene.task}_{seed}.mp4"))

    @property
    def loading(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in LOADING}


@dataclass(frozen=True)
class Result:
    """One home.

    Attributes:
        missed: the first point of the rubric that was not earned, if any.
        order: the kinds of the things that were picked up, first to last.
        said_done: the model ended the task itself, before the time limit.
        stopped: why the executor stopped the robot, if it did.
        seam_peak, inside_peak: accelerations in rad/s², from `Seams`. Only lock step measures them.
    """

    seed: int
    progress: float
    picked: int
    placed: int
    missed: str
    order: list[str]
    said_done: bool
    seconds: float
    stopped: str = ""
    seam_peak: float | None = None
    inside_peak: float | None = None

    @property
    def failure(self) -> str:
        ending = "stopped" if self.stopped else "said done" if self.said_done else "gave up or ran out of time"
        return self.missed and f"{self.missed} ({ending})"


def summarise(results: Sequence[Result]) -> dict[str, Any]:
    scores = [result.progress for result in results]
    peaks = {
        name: [peak for result in results if (peak := getattr(result, name)) is not None]
        for name in ("seam_peak", "inside_peak")
    }
    return {
        "progress": statistics.fmean(scores),
        "standard_error": statistics.stdev(scores) / len(scores) ** 0.5 if len(scores) > 1 else None,
        "interval_95": interval(scores),
        "success": sum(not result.missed for result in results) / len(results),
        "failures": dict(Counter(result.failure for result in results if result.missed).most_common()),
        "picked_first": dict(Counter(result.order[0] for result in results if result.order).most_common()),
        "episodes": len(results),
        "cleared": scores.count(1.0),
        "said_done": sum(result.said_done for result in results),
        "stopped": sum(bool(result.stopped) for result in results),
        "seconds": statistics.fmean(result.seconds for result in results),
        **{name: statistics.fmean(values) if values else None for name, values in peaks.items()},
        "homes": [asdict(result) for result in results],
    }


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """Wilson's 95% interval. Partial credit varies less than a pass or a fail, so for that it errs wide."""
    count, mean, z = len(scores), statistics.fmean(scores), 1.96
    middle, half = mean + z**2 / (2 * count), z * math.sqrt(mean * (1 - mean) / count + (z / (2 * count)) ** 2)
    return max((middle - half) / (1 + z**2 / count), 0.0), min((middle + half) / (1 + z**2 / count), 1.0)
