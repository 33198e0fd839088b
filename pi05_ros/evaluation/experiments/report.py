"""The experiments' statistics, table and plot."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from pi05_ros.evaluation.experiments.arms import FULL, STUDIES
from pi05_ros.evaluation.experiments.runs import Scores


def compare(scores: Scores) -> dict[str, dict[str, Any]]:
    """`p` is from a two-sided t-test against the full arm, paired by seed, task and home."""
    progress = {name: np.array([[it["progress"] for it in homes] for homes in seeds]) for name, seeds in scores.items()}
    figures = {}
    for name, values in progress.items():
        gains = (values - progress[FULL]).ravel()
        figures[name] = {
            "progress": float(values.mean()),
            "standard_error": float(stats.sem(values.ravel())),
            "by_seed": values.mean(1).tolist(),
            "difference": float(gains.mean()),
            "p": float(stats.ttest_1samp(gains, 0).pvalue) if np.ptp(gains) > 1e-9 else None,
            "trials": values.size,
        }
    return figures


def table(figures: dict[str, dict[str, Any]]) -> str:
    """As Markdown."""
    rows = [("Arm", "Progress", "By seed", "Against full", "p"), ("---",) * 5]
    for name, it in figures.items():
        rows.append(
            (
                name,
                f"{it['progress']:.0%} ± {100 * it['standard_error']:.0f}",
                ", ".join(f"{100 * mean:.0f}" for mean in it["by_seed"]),
                "" if name == FULL else f"{100 * it['difference']:+.0f}",
                "" if it["p"] is None else "under 0.001" if it["p"] < 0.001 else f"{it['p']:.2g}",
            )
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(figures: dict[str, dict[str, Any]], path: Path) -> None:
    from matplotlib.figure import Figure

    studies = {title: [name for name in names if name in figures] for title, names in STUDIES.items()}
    studies = {title: names for title, names in studies.items() if names != [FULL]}
    figure = Figure((3 * len(studies), 3.6), layout="constrained")
    plots = figure.subplots(1, len(studies), sharey=True, squeeze=False, width_ratios=list(map(len, studies.values())))
    for plot, (title, names) in zip(plots[0], studies.items(), strict=True):
        means, errors, seeds = (
            100 * np.array([figures[name][key] for name in names]) for key in ("progress", "standard_error", "by_seed")
        )
        plot.bar(names, means, yerr=errors, color=["C1" if name == FULL else "C0" for name in names])
        plot.plot(names, seeds, "k.")
        plot.set_xticks(range(len(names)), names, rotation=30, ha="right")
        plot.set(title=title.replace("_", " ").capitalize(), ylim=(0, 100))
    plots[0, 0].set_ylabel("Progress (%)")
    figure.savefig(path, dpi=90)
