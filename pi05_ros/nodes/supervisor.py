"""Carries out a bring-up plan with plain processes, where there is no `ros2 launch`."""

import ctypes
import signal
import subprocess
import sys
import threading
import time

from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.bringup import SHUTDOWN_S, Plan

INTERRUPTED = 130
_PR_SET_PDEATHSIG = 1


def supervise(plan: Plan, quiet: bool = False, limit_s: float | None = None) -> int:
    """Runs until a process ends, a signal arrives or `limit_s` passes, then ends the rest. Returns the exit status."""
    prctl = ctypes.CDLL(None).prctl

    def start(arguments: list[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-m", "pi05_ros", *arguments],
            env=plan.environment | ({"RCUTILS_LOGGING_USE_STDOUT": "1"} if quiet else {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if quiet else None,
            # If this process is killed, the robot must not carry on without it.
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        )

    if start(plan.preflight).wait():
        return 1
    asked = threading.Event()
    handlers = {number: signal.signal(number, lambda *_: asked.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    deadline_s = time.monotonic() + (limit_s or float("inf"))
    running: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for name, arguments in plan.processes.items():
            running[name] = start(arguments)
        while not asked.is_set() and time.monotonic() < deadline_s:
            if any(process.poll() is not None for process in running.values()):
                break
            time.sleep(0.05)
    finally:
        # In order, so that the executor has braked before anything it relies on goes.
        statuses = {name: _end(process, SHUTDOWN_S[name]) for name, process in running.items()}
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if failed := [_obituary(name, status) for name, status in statuses.items() if status not in (0, INTERRUPTED)]:
        raise Pi05Error("; ".join(failed))
    return INTERRUPTED if asked.is_set() else 0


def _end(process: subprocess.Popen[bytes], patience_s: float) -> int:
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
