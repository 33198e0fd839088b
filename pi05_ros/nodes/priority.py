"""Real-time scheduling for the two threads that must not wait for a core."""

import os
from contextlib import suppress

# Both are below ros2_control's 50. The guard is above the executor, which could otherwise freeze on the only core.
EXECUTOR, GUARD = 10, 11


def run_ahead(priority: int) -> None:
    """Puts this thread ahead of all ordinary ones, if the user's `rtprio` limit allows it."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority))


def runs_ahead(process_id: int = 0) -> bool:
    return os.sched_getparam(process_id).sched_priority > 0
