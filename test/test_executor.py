from dataclasses import replace

import numpy as np
import pytest

from pi05_ros import Pi05Error
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.executor import Executor

ELBOW, GRIPPER, BASE_X = 2, 6, 14
DT = 0.02


class Bench:
    """An executor, and a robot that is wherever it was last told to be."""

    def __init__(self, robot, simulated=False):
        self.robot, self.executor, self.now = robot, Executor(robot, simulated), 100.0
        self.state = np.array([(joint.min + joint.max) / 2 for joint in robot.joints])
        self.joints_alive = self.policy_alive = self.active = True
        self.problem = ""
        self.run(1)

    def run(self, ticks):
        commands = []
        for _ in range(ticks):
            self.now += DT
            if self.joints_alive:
                self.executor.joints.put(self.robot.state_names, self.state, self.now, self.now)
            if self.policy_alive:
                self.executor.hear_policy(self.now, self.problem, self.active)
            commands.append(self.executor.tick(self.now))
            if commands[-1] is not None:
                self.state = commands[-1][self.robot.is_joint]
        return commands

    def chunk(self, **changes):
        """The elbow ramps at 0.5 rad/s while the base drives at 0.3 m/s."""
        targets = np.tile(self.robot.standing_at(self.state), (50, 1))
        targets[:, ELBOW] += 0.5 * DT * np.arange(50)
        targets[:, BASE_X] = 0.3
        return replace(Chunk(self.robot.action_names, targets, self.now, DT, self.executor.epoch), **changes)

    def drive(self):
        self.executor.arm(self.now)
        self.executor.submit(self.chunk(), self.now)
        assert self.run(15)[-1][BASE_X] == pytest.approx(0.3)


@pytest.fixture
def bench(robot):
    return Bench(robot)


def test_a_real_robot_starts_disarmed_and_silent(bench):
    bench.executor.submit(bench.chunk(), bench.now)
    assert bench.run(10) == [None] * 10


def test_the_first_command_is_the_measured_pose(bench):
    pose = bench.robot.standing_at(bench.state)
    bench.executor.arm(bench.now)
    np.testing.assert_array_equal(bench.run(1)[0], pose)


def test_a_ramp_is_followed_without_lag(bench):
    start = bench.state[ELBOW]
    bench.drive()
    assert bench.run(15)[-1][ELBOW] == pytest.approx(start + 0.5 * DT * 31)


def test_when_chunks_run_out_the_robot_stops_and_then_goes_on(bench):
    bench.drive()
    *_, before, last = bench.run(60)
    np.testing.assert_array_equal(before, last)
    assert last[BASE_X] == 0
    bench.drive()


def test_only_steps_that_were_executed_are_skipped(bench):
    bench.executor.arm(bench.now)
    for delay_ticks, skipped in ((35, 0), (5, 5)):
        chunk = bench.chunk()
        bench.run(delay_ticks)
        bench.executor.submit(chunk, bench.now)
        bench.executor.tick(bench.now + 1e-6)
        assert bench.executor.step == skipped


@pytest.mark.parametrize("late", [lambda bench: {"epoch": "other"}, lambda bench: {"start_s": bench.now - 2}])
def test_a_foreign_or_expired_chunk_is_dropped(bench, late):
    bench.executor.arm(bench.now)
    bench.executor.submit(bench.chunk(**late(bench)), bench.now)
    assert bench.run(5)[-1][BASE_X] == 0
    assert bench.executor.armed


def test_a_chunk_planned_before_a_stop_is_dropped_after_it(bench):
    bench.executor.arm(bench.now)
    late = bench.chunk()
    bench.executor.stop("test")
    bench.state[ELBOW] = 0.8
    bench.run(1)
    bench.executor.arm(bench.now)
    bench.executor.submit(late, bench.now)
    assert bench.run(5)[-1][ELBOW] == 0.8


def poisoned(value):
    def changes(bench):
        targets = bench.chunk().targets
        targets[49, ELBOW] = value
        return {"targets": targets}

    return changes


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (poisoned(np.nan), "left_elbow is not finite"),
        (poisoned(np.inf), "left_elbow is not finite"),
        (lambda bench: {"targets": np.zeros((50, 17))}, "shape"),
        (lambda bench: {"targets": np.zeros(7)}, "shape"),
        (lambda bench: {"targets": np.zeros((0, 18))}, "shape"),
        (lambda bench: {"names": bench.robot.action_names[::-1]}, "dimensions"),
        (lambda bench: {"step_s": 0.0}, "step"),
        (lambda bench: {"step_s": np.nan}, "step"),
        (lambda bench: {"step_s": 60.0}, "step"),
        (lambda bench: {"start_s": bench.now + 5}, "future"),
    ],
)
def test_a_malformed_chunk_stops_the_robot_until_it_is_armed_again(bench, changes, reason):
    bench.drive()
    bench.executor.submit(bench.chunk(**changes(bench)), bench.now)
    commands = bench.run(20)
    assert reason in bench.executor.reason
    assert commands[0][BASE_X] < 0.3
    assert [command for command in commands if command is not None][-1][BASE_X] == 0
    assert commands[-1] is None
    bench.drive()


@pytest.mark.parametrize("simulated", [False, True])
@pytest.mark.parametrize(
    ("fault", "broken", "reason", "within_s"),
    [
        ("joints_alive", False, "/sim/joint_states", 0.1),
        ("policy_alive", False, "silent", 0.5),
        ("problem", "the front camera is old", "front camera", 0.0),
    ],
)
def test_stale_input_stops_and_only_a_simulated_robot_restarts(robot, simulated, fault, broken, reason, within_s):
    bench = Bench(robot, simulated)
    bench.drive()
    healthy = getattr(bench, fault)
    setattr(bench, fault, broken)
    bench.run(round(within_s / DT) + 1)
    assert not bench.executor.armed
    assert bench.run(20)[-1] is None
    with pytest.raises(Pi05Error, match=reason):
        bench.executor.arm(bench.now)
    setattr(bench, fault, healthy)
    bench.run(2)
    assert bench.executor.armed == simulated
    bench.drive()


def test_the_stop_topic_latches_and_releasing_it_restarts_nothing(robot):
    bench = Bench(robot, simulated=True)
    bench.drive()
    bench.executor.set_estop(True)
    bench.run(20)
    with pytest.raises(Pi05Error, match="latched"):
        bench.executor.arm(bench.now)
    bench.executor.set_estop(False)
    assert bench.run(20) == [None] * 20
    bench.drive()


@pytest.mark.parametrize("simulated", [False, True])
def test_the_end_of_a_task_halts_any_robot_and_disarms_a_real_one(robot, simulated):
    bench = Bench(robot, simulated)
    bench.drive()
    bench.active = False
    assert bench.run(1)[0][BASE_X] < 0.3
    assert bench.executor.armed == simulated


@pytest.mark.parametrize(("opening", "expected"), [(0.03, 0.0), (0.07, 0.07)])
def test_a_gripper_keeps_squeezing_across_a_stop_unless_it_was_moved(bench, opening, expected):
    bench.executor.arm(bench.now)
    chunk = bench.chunk()
    chunk.targets[:, GRIPPER] = 0
    bench.executor.submit(chunk, bench.now)
    bench.run(70)
    bench.state[GRIPPER] = 0.03  # a cup is in the way
    bench.run(1)
    bench.executor.stop("test")
    bench.state[GRIPPER] = opening
    bench.run(1)
    bench.executor.arm(bench.now)
    assert bench.run(1)[0][GRIPPER] == pytest.approx(expected)


def test_a_joint_reported_in_degrees_prevents_arming(bench):
    bench.state[ELBOW] = 90
    bench.run(1)
    with pytest.raises(Pi05Error, match="left_elbow is at 90"):
        bench.executor.arm(bench.now)


def test_a_joint_just_outside_its_range_is_never_sent_farther_out(bench):
    bench.state[ELBOW] = 2.75
    bench.run(1)
    bench.drive()
    assert 2.7 <= bench.state[ELBOW] <= 2.75


@pytest.mark.parametrize("seed", range(5))
def test_no_chunk_or_fault_makes_a_command_break_a_limit(robot, seed):
    rng, bench = np.random.default_rng(seed), Bench(robot, simulated=True)
    axes = [axis for _, _, axis in robot.dimensions]
    previous, velocity, moved = robot.standing_at(bench.state), np.zeros(len(axes)), 0
    for _ in range(3000):
        event = rng.random()
        if event < 0.08:
            targets = rng.normal(0, 10.0 ** rng.integers(-2, 30), (rng.integers(2, 80), len(axes)))
            targets = targets[:1].repeat(len(targets), 0) if rng.random() < 0.5 else targets
            timing = {"start_s": bench.now - rng.uniform(0, 0.5), "step_s": rng.uniform(0.001, 0.1)}
            bench.executor.submit(bench.chunk(targets=targets, **timing), bench.now)
        elif event < 0.085:
            bench.executor.stop("test")
        elif event < 0.09:
            bench.joints_alive = False
        elif event < 0.15:
            bench.joints_alive = True
            if not bench.executor.braking and not bench.executor.joints.problem(bench.now):
                bench.executor.arm(bench.now)
        (command,) = bench.run(1)
        if command is None:
            assert not velocity.any()
            continue
        new_velocity = np.where(robot.is_joint, (command - previous) / DT, command)
        assert all(j.min <= x <= j.max for j, x in zip(robot.joints, command[robot.is_joint], strict=True))
        assert np.all(np.abs(new_velocity) <= [axis.max_velocity + 1e-9 for axis in axes])
        assert np.all(np.abs(new_velocity - velocity) / DT <= [axis.max_acceleration + 1e-6 for axis in axes])
        if not bench.executor.armed:
            assert np.all(np.abs(new_velocity) <= np.abs(velocity) + 1e-9)
        previous, velocity, moved = command, new_velocity, moved + new_velocity.any()
    assert moved > 1000
