"""Draws docs/delay.png from `pi05 eval`. It needs matplotlib."""

import json
import subprocess
import sys
from pathlib import Path

from matplotlib import pyplot

DELAYS_MS = (0, 100, 200, 300)
HOMES = {"pinned": 40, "guided": 3, "naive": 3, "synchronous": 3}
DOCS = Path(__file__).resolve().parent.parent / "docs"


def evaluate(mode: str, delay_ms: int) -> dict[str, float]:
    options = ["--episodes", str(HOMES[mode]), "--chunking", mode, "--delay-ms", str(delay_ms), "--json"]
    command = [sys.executable, "-m", "pi05_ros", "eval", "--task", "bare_kitchen", *options]
    result = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    summary = json.loads(result.stdout)
    del summary["homes"]
    print(mode, delay_ms, summary, flush=True)
    return summary


def draw(results: dict[str, list[dict[str, float]]]) -> None:
    panels = {
        "Rubric score (%)": lambda run: 100 * run["progress"],
        "Peak acceleration at seams (rad/s²)": lambda run: run["seam_peak"],
        "Peak at seams ÷ peak within chunks": lambda run: run["seam_peak"] / run["inside_peak"],
    }
    figure, axes = pyplot.subplots(1, len(panels), figsize=(11, 3.2), layout="constrained")
    for plot, (title, value) in zip(axes, panels.items(), strict=True):
        for mode, runs in results.items():
            plot.plot(DELAYS_MS, [value(run) for run in runs], "o-", label=mode)
        plot.set(
            title=title, xlabel="Inference delay (ms)", xticks=DELAYS_MS, yscale="linear" if plot is axes[0] else "log"
        )
    axes[-1].axhline(1.2, color="grey", linestyle=":")
    axes[0].legend()
    figure.savefig(DOCS / "delay.png", dpi=90)


if __name__ == "__main__":
    draw({mode: [evaluate(mode, delay_ms) for delay_ms in DELAYS_MS] for mode in HOMES})
