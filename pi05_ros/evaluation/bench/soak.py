"""A long live run beside a bare timer, for jitter and memory."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from pi05_ros.errors import Pi05Error
from pi05_ros.evaluation.live import joined, private_plan
from pi05_ros.nodes.bare_timer import PERIOD_S
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.priority import runs_ahead
from pi05_ros.nodes.soak_operator import operate
from pi05_ros.nodes.supervisor import start
from pi05_ros.timing import percentiles_ms

GAP_S = 0.04
_MARKS = {"tenth": 0.1, "half": 0.5, "end": 1.0}  # of the run


def soak(seconds: int) -> dict[str, Any]:
    plan = private_plan(Settings(scene="bare_kitchen"))
    memory_mib: dict[str, list[float]] = {name: [] for name in plan.processes}
    with joined(plan) as nodes, tqdm(total=seconds, unit="s", mininterval=10) as progress:

        def sample() -> None:
            progress.update()
            for name, process in nodes.items():
                if process.poll() is not None:
                    raise Pi05Error(f"the {name} ended during the soak")
                # Pages of files come and go with the machine's other work, so they are left out.
                resident, of_files = map(int, Path(f"/proc/{process.pid}/statm").read_text().split()[1:3])
                memory_mib[name].append((resident - of_files) * os.sysconf("SC_PAGE_SIZE") / 2**20)

        timer = start(plan, [], module="pi05_ros.nodes.bare_timer", stdout=subprocess.PIPE)
        try:
            os.nice(10)
            operator = operate(seconds, sample)
            real_time = runs_ahead(nodes["executor"].pid)
        finally:
            timer.terminate()
            fired_s = np.array(json.loads(timer.communicate()[0] or "[]"))
    ticks_s = np.array(operator.ticks_s)
    fired_s = fired_s[(fired_s >= ticks_s[0]) & (fired_s <= ticks_s[-1])]
    ours, theirs = _gaps(ticks_s), _gaps(fired_s)
    return {
        "seconds": seconds,
        "real_time_priority": real_time,
        "orders": operator.orders,
        "moving_share": round(operator.moving_ticks / len(ticks_s), 2),
        "stops": dict(operator.stops),
        "period_error_ms": percentiles_ms(np.abs(np.diff(ticks_s) - PERIOD_S)),
        "bare_timer_error_ms": percentiles_ms(np.abs(np.diff(fired_s) - PERIOD_S)),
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


def _gaps(times_s: np.ndarray) -> list[tuple[float, float]]:
    return [(times_s[index], times_s[index + 1]) for index in np.flatnonzero(np.diff(times_s) > GAP_S)]
