"""What an evaluation runs, its results, and their summary."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

PROMPTS = {"dishes_in_sink": "clean the kitchen"}
LOADING = ("preset", "tokenizer", "engine", "device", "dtype")  # the settings of `Policy.load`


@dataclass(frozen=True)
class Trial:
    """What is the same in every home."""

    prompt: str = PROMPTS["dishes_in_sink"]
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

    @property
    def loading(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in LOADING}


@dataclass(frozen=True)
class Result:
    """One home.

    Attributes:
        said_done: the model ended the task itself, before the time limit.
        stopped: why the executor stopped the robot, if it did.
        seam_peak, inside_peak: accelerations in rad/s², from `Seams`. Only lock step measures them.
    """

    seed: int
    progress: float
    picked: int
    placed: int
    said_done: bool
    seconds: float
    stopped: str = ""
    seam_peak: float | None = None
    inside_peak: float | None = None


def summarise(results: Sequence[Result]) -> dict[str, Any]:
    scores = [result.progress for result in results]
    peaks = {
        name: [peak for result in results if (peak := getattr(result, name)) is not None]
        for name in ("seam_peak", "inside_peak")
    }
    return {
        "progress": statistics.fmean(scores),
        "standard_error": statistics.stdev(scores) / len(scores) ** 0.5 if len(scores) > 1 else None,
        "episodes": len(results),
        "cleared": scores.count(1.0),
        "said_done": sum(result.said_done for result in results),
        "stopped": sum(bool(result.stopped) for result in results),
        "seconds": statistics.fmean(result.seconds for result in results),
        **{name: statistics.fmean(values) if values else None for name, values in peaks.items()},
        "homes": [asdict(result) for result in results],
    }
