"""Rubric results, and their summary."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

PROMPTS = {"dishes_in_sink": "clean the kitchen"}


@dataclass(frozen=True)
class Result:
    """One home. `said_done` is whether the model ended the task itself, before the time limit."""

    seed: int
    progress: float
    picked: int
    placed: int
    said_done: bool
    seconds: float


def summarise(results: Sequence[Result]) -> dict[str, Any]:
    scores = [result.progress for result in results]
    return {
        "progress": statistics.fmean(scores),
        "standard_error": statistics.stdev(scores) / len(scores) ** 0.5 if len(scores) > 1 else None,
        "episodes": len(results),
        "cleared": scores.count(1.0),
        "said_done": sum(result.said_done for result in results),
        "homes": [asdict(result) for result in results],
    }
