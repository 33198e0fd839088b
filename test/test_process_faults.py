"""Processes that end or freeze while the base is moving."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from ros_harness import BASE, assert_halted, drive

from pi05_ros.robot.messages import stamp_seconds


@pytest.mark.parametrize(
    ("victim", "number"),
    [
        ("executor", signal.SIGINT),
        ("executor", signal.SIGTERM),
        ("policy", signal.SIGKILL),
        ("guard", signal.SIGKILL),
        (None, signal.SIGKILL),
    ],
)
def test_the_base_brakes_to_zero_when_a_process_ends(system, victim, number):
    up = system.start("up", "seed:=90000")
    drive(system)
    os.kill(system.child(up, victim) if victim else up.pid, number)
    system.until(lambda: up.poll() is not None and system.base_speed() == 0, 20)
    system.wait(0.5)
    assert system.base_speed() == 0
    sideways = [message.twist.linear.y for message in system.heard[BASE]]
    assert np.abs(np.diff(sideways)).max() <= 1.5 * 0.02 + 1e-9
    if victim and number == signal.SIGKILL:
        assert f"the {victim} was killed by signal 9" in system.log(up)


def seconds_to_zero(system, pid, number):
    """From the signal to the stamp of the first zero."""
    began_s = time.time()
    os.kill(pid, number)
    system.until(lambda: system.base_speed() == 0, 5)
    return stamp_seconds(system.last(BASE).header.stamp) - began_s


def test_the_guard_zeroes_the_base_when_the_executor_freezes_or_is_killed(system):
    up = system.start("up", "seed:=90000")
    drive(system)
    pid = system.child(up, "executor")
    try:
        assert seconds_to_zero(system, pid, signal.SIGSTOP) < 0.2
        system.wait(0.4)
        system.heard[BASE].clear()
    finally:
        os.kill(pid, signal.SIGCONT)
    system.until(lambda: "stalled" in system.log(up) and system.status().armed)
    system.wait(1)
    assert all(message.twist.linear.y == 0 for message in system.heard[BASE])
    drive(system, "move right")
    assert seconds_to_zero(system, pid, signal.SIGKILL) < 0.2
    system.until(lambda: up.poll() is not None)
    assert system.base_speed() == 0
    assert "the executor was killed by signal 9" in system.log(up)


@pytest.mark.parametrize(("victim", "reason"), [("simulator", "joint_states"), ("policy", "silent")])
def test_a_frozen_process_stops_the_robot_which_then_recovers(system, victim, reason):
    up = system.start("up", "prompt:=clean the kitchen", "seed:=90000")
    system.until(lambda: system.base_speed() > 0.1)
    pid = system.child(up, victim)
    os.kill(pid, signal.SIGSTOP)
    try:
        assert_halted(system, reason)
    finally:
        os.kill(pid, signal.SIGCONT)
    system.until(lambda: system.status().armed and system.base_speed() > 0)


def test_a_long_warm_up_keeps_its_heartbeat_and_bars_arming(system, tmp_path):
    slow_policy = f"""
import os, time
from pi05_ros import cli
from pi05_ros.policy.local import LocalPolicy
warm_up = LocalPolicy.warm_up
def slowly(*arguments, **options):
    while not os.path.exists("{tmp_path}/go"):
        time.sleep(0.05)
    warm_up(*arguments, **options)
LocalPolicy.warm_up = slowly
cli.main(["node", "policy", "{{}}"])"""
    system.run("-c", slow_policy)
    for name in ("executor", "guard", "simulator"):
        system.start("node", name, '{"seed": 90000}')
    try:
        system.arm_until("warming up")
        system.wait(1.5)
        assert "warming up" in system.arm().message
    finally:
        (tmp_path / "go").touch()
    drive(system)


def test_real_time_priority_is_taken_only_where_it_is_allowed_and_never_inherited():
    script = """
import os, subprocess, sys
from pi05_ros.nodes import priority
allowed = not subprocess.run(["chrt", "--fifo", "10", "true"], capture_output=True).returncode
priority.run_ahead(priority.EXECUTOR)
assert priority.runs_ahead() == allowed
sys.exit(priority.runs_ahead() if os.fork() == 0 else os.wait()[1] != 0)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
