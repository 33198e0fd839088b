"""Arbitrary chunks, timings and faults. PI05_TICKS=200000 makes it a million ticks in all."""

import contextlib
import os

import numpy as np
import pytest
from bench_robot import DT, Bench, edited

from pi05_ros import Pi05Error

TICKS = int(os.environ.get("PI05_TICKS", "4000"))
FAULTS = (
    "joints_alive",
    "odometry_alive",
    "policy_alive",
    "dead_man_alive",
    "dead_man_held",
    "joints_follow",
    "base_follows",
    "active",
)


def wild_chunk(bench, rng):
    targets = rng.normal(0, 10.0 ** rng.choice([-2, 0, 0, 1, 30, 300]), (rng.integers(2, 80), 18))
    if rng.random() < 0.5:
        targets[:] = targets[0]
    if rng.random() < 0.02:
        targets[-1, rng.integers(18)] = rng.choice([np.nan, np.inf])
    changes = {"targets": targets, "start_s": bench.now - rng.uniform(-0.02, 0.5), "step_s": rng.uniform(0.001, 0.1)}
    odd = [{"epoch": "old"}, {"step_s": -1.0}, {"start_s": np.nan}, {"targets": targets[:, :9]}]
    return bench.chunk(**changes | (odd[rng.integers(len(odd))] if rng.random() < 0.03 else {}))


def disturb(bench, rng):
    executor, event = bench.executor, rng.random()
    if event < 0.1:
        executor.submit(wild_chunk(bench, rng), bench.now)
    elif event < 0.108:
        setattr(bench, rng.choice(FAULTS), False)
    elif event < 0.112:
        rng.choice(
            [lambda: executor.stop("test"), lambda: executor.set_switch("stop", True, 0.0), executor.clock_jumped_back]
        )()
    elif event < 0.14:
        executor.set_switch("stop", False, 0.0)
        for fault in FAULTS:
            setattr(bench, fault, True)
    elif event < 0.3:
        with contextlib.suppress(Pi05Error):
            executor.arm(bench.now) if event < 0.28 else executor.go_to_start(bench.now)
    elif event < 0.4:
        bench.now += rng.uniform(0, 0.05)  # a late tick


@pytest.mark.parametrize("seed", range(5))
def test_no_command_breaks_a_limit_or_moves_a_disarmed_robot(robot, seed):
    rng = np.random.default_rng(seed)
    robot = edited(robot, speed=(1, 0.25)[seed % 2], dead_man={"topic": "/dead_man"})
    bench, axes = Bench(robot, simulated=seed < 2), [axis for _, _, axis in robot.dimensions]
    low, high = np.array([(joint.min, joint.max) for joint in robot.joints]).T
    max_velocity, max_acceleration = np.array([(axis.max_velocity, axis.max_acceleration) for axis in axes]).T
    grippers = np.array([getattr(axis, "gripper", False) for axis in axes])
    previous, velocity, moved, stopping_ticks = robot.standing_at(bench.state), np.zeros(18), 0, 0
    for _ in range(TICKS):
        was_silent = not (bench.executor.armed or bench.executor.stopping)
        disturb(bench, rng)
        # Arming starts from the reading of that moment, which this tick may replace.
        measured = bench.executor.watchdogs.joints.state if bench.executor.armed else None
        (command,) = bench.run(1)
        if was_silent:
            if bench.executor.armed or bench.executor.stopping:
                measured = bench.executor.watchdogs.joints.state if measured is None else measured
                previous, velocity = robot.standing_at(measured), np.zeros(18)
                previous[grippers] = command[grippers]
            else:
                assert command is None
                continue
        new_velocity = np.where(robot.is_joint, (command - previous) / DT, command)
        assert np.all((low <= command[robot.is_joint]) & (command[robot.is_joint] <= high))
        assert np.all(np.abs(new_velocity) <= max_velocity + 1e-9)
        assert np.all(np.abs(new_velocity - velocity) / DT <= max_acceleration + 1e-6)
        stopping_ticks = 0 if bench.executor.armed else stopping_ticks + 1
        if stopping_ticks:
            # A stop only slows down, or brings a command back toward where its joint was measured.
            slowing = np.abs(new_velocity) <= np.abs(velocity) + 1e-9
            assert np.all(slowing | (robot.is_joint & ~grippers & (stopping_ticks > 2)))
            assert stopping_ticks < 100
        if not (bench.executor.armed or bench.executor.stopping):
            assert np.abs(new_velocity).max() < 1e-6
        previous, velocity, moved = command, new_velocity, moved + new_velocity.any()
    assert moved > TICKS / 5
