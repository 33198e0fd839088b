"""A long live run beside a bare timer, for jitter and memory."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from pi05_ros.errors import Pi05Error
from pi05_ros.evaluation.live import private_plan
from pi05_ros.nodes.bare_timer import PERIOD_S
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.soak_operator import operate

GAP_S = 0.04
_MARKS = {"tenth": 0.1, "half": 0.5, "end": 1.0}  # of the run


def soak(seconds: int) -> dict[str, Any]:
    plan = private_plan(Settings())
    os.environ.clear()
    os.environ.update(plan.environment | {"RCUTILS_LOGGING_USE_STDOUT": "1"})
    pi05 = [sys.executable, "-m", "pi05_ros"]
    # Before the operator speaks, make sure that no other robot is listening.
    if subprocess.run([*pi05, *plan.preflight], check=False).returncode:
        raise Pi05Error("the nodes did not start")
    timer = subprocess.Popen([sys.executable, "-m", "pi05_ros.nodes.bare_timer"], stdout=subprocess.PIPE)
    nodes = {
        name: subprocess.Popen([*pi05, *words], stdout=subprocess.DEVNULL) for name, words in plan.processes.items()
    }
    memory_mib: dict[str, list[float]] = {name: [] for name in nodes}
    progress = tqdm(total=seconds, unit="s", mininterval=10)

    def sample() -> None:
        progress.update()
        for name, process in nodes.items():
            if process.poll() is not None:
                raise Pi05Error(f"the {name} ended during the soak")
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            memory_mib[name].append(pages * os.sysconf("SC_PAGE_SIZE") / 2**20)

    try:
        os.nice(10)
        operator = operate(seconds, sample)
    finally:
        progress.close()
        for process in (*nodes.values(), timer):
            process.terminate()
        fired_s = np.array(json.loads(timer.communicate()[0] or "[]"))
        for process in nodes.values():
            process.wait()
    ticks_s = np.array(operator.ticks_s)
    fired_s = fired_s[(fired_s >= ticks_s[0]) & (fired_s <= ticks_s[-1])]
    ours, theirs = _gaps(ticks_s), _gaps(fired_s)
    return {
        "seconds": seconds,
        "orders": operator.orders,
        "moving_share": round(operator.moving_ticks / len(ticks_s), 2),
        "stops": dict(operator.stops),
        "period_error_ms": _errors_ms(ticks_s),
        "bare_timer_error_ms": _errors_ms(fired_s),
        "gaps": len(ours),
        "bare_timer_gaps": len(theirs),
        "unshared_gaps": sum(not any(start < to and since < end for since, to in theirs) for start, end in ours),
        **{
            f"{name}_memory_mib": {
                label: round(samples[int(share * (seconds - 1))], 1) for label, share in _MARKS.items()
            }
            for name, samples in memory_mib.items()
        },
    }


def _errors_ms(times_s: np.ndarray) -> dict[str, float]:
    errors_ms = np.percentile(1e3 * np.abs(np.diff(times_s) - PERIOD_S), [50, 99, 100]).round(2)
    return dict(zip(("p50", "p99", "max"), errors_ms.tolist(), strict=True))


def _gaps(times_s: np.ndarray) -> list[tuple[float, float]]:
    return [(times_s[index], times_s[index + 1]) for index in np.flatnonzero(np.diff(times_s) > GAP_S)]
