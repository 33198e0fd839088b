"""Draws a replay's differences."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pi05_ros.evaluation.replay.offline import Differences

_NAMED = 5  # dimensions, the worst first


def draw(found: Differences, names: Sequence[str], tolerance: float, path: Path) -> None:
    start_s = min([it[0] for it in found.chunks] + [it[0] for it in found.subtasks])
    figure = Figure((9, 4), layout="constrained")
    plot = figure.subplots()
    if found.chunks:
        times_s, errors = (np.array(column) for column in zip(*found.chunks, strict=True))
        for rank, column in enumerate(np.argsort(-errors.max(0))):
            style = {"label": names[column]} if rank < _NAMED else {"color": "lightgrey", "zorder": 0}
            plot.plot(times_s - start_s, errors[:, column], **style)
    plot.axhline(tolerance, color="black", linestyle=":", label="tolerance")
    if changed_s := [time_s - start_s for time_s, expected, written in found.subtasks if expected != written]:
        plot.vlines(changed_s, 0, 1, transform=plot.get_xaxis_transform(), color="red", label="another subtask")
    plot.set(xlabel="Time (s)", ylabel="Largest difference in a chunk (robot units)", ylim=(0, None))
    plot.legend()
    figure.savefig(path)
