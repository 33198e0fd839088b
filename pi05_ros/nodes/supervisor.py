"""Carries out a bring-up plan with plain processes, where there is no `ros2 launch`."""

import ctypes
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.bringup import SHUTDOWN_S, Plan

INTERRUPTED = 130
_PR_SET_PDEATHSIG = 1

Process = subprocess.Popen[bytes]


def spawn(command: list[str], environment: dict[str, str], stdout: int | None = None) -> Process:
    """If this process is killed, that one is told to end."""
    prctl = ctypes.CDLL(None).prctl
    return subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
    )


def start(
    plan: Plan, words: list[str], quiet: bool = False, module: str = "pi05_ros", stdout: int | None = None
) -> Process:
    """Starts a Python module in the plan's environment."""
    environment = plan.environment | ({"RCUTILS_LOGGING_USE_STDOUT": "1"} if quiet else {})
    return spawn([sys.executable, "-m", module, *words], environment, subprocess.DEVNULL if quiet else stdout)


@contextmanager
def running(plan: Plan, quiet: bool = False) -> Iterator[dict[str, Process]]:
    """The plan's processes, by name. On leaving they are ended, and any that failed is named in a `Pi05Error`."""
    processes: dict[str, Process] = {}
    try:
        for name, words in plan.processes.items():
            processes[name] = start(plan, words, quiet)
        yield processes
    finally:
        # In order, so that the executor has braked before anything it relies on goes.
        statuses = {name: _end(process, SHUTDOWN_S[name]) for name, process in processes.items()}
    if failed := [_obituary(name, status) for name, status in statuses.items() if status not in (0, INTERRUPTED)]:
        raise Pi05Error("; ".join(failed))


def supervise(plan: Plan, quiet: bool = False, limit_s: float | None = None) -> int:
    """Runs until a process ends, a signal arrives or `limit_s` passes, then ends the rest. Returns the exit status."""
    if start(plan, plan.preflight, quiet).wait():
        return 1
    asked = threading.Event()
    handlers = {number: signal.signal(number, lambda *_: asked.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    deadline_s = time.monotonic() + (limit_s or float("inf"))
    try:
        with running(plan, quiet) as processes:
            while not asked.is_set() and time.monotonic() < deadline_s:
                if any(process.poll() is not None for process in processes.values()):
                    break
                time.sleep(0.05)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return INTERRUPTED if asked.is_set() else 0


def _end(process: Process, patience_s: float) -> int:
    if process.poll() is not None:
        return process.returncode
    process.terminate()
    try:
        status = process.wait(patience_s)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()
    return 0 if status == -signal.SIGTERM else status  # it had not started far enough to handle signals


def _obituary(name: str, status: int) -> str:
    return f"the {name} " + (f"was killed by signal {-status}" if status < 0 else f"failed with status {status}")
