import numpy as np
import pytest
from bench_robot import BASE_X, DT, ELBOW, GRIPPER, Bench

from pi05_ros import Pi05Error
from pi05_ros.robot.description import Robot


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
        assert bench.executor.player.step == skipped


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
    bench.run(15)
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
    commands = bench.run(30)
    assert reason in bench.executor.reason
    assert commands[0][BASE_X] < 0.3
    assert [command for command in commands if command is not None][-1][BASE_X] == 0
    assert commands[-1] is None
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
    bench.state[GRIPPER], bench.joints_follow = 0.03, False  # a cup is in the way
    bench.executor.stop("test")
    assert [command[GRIPPER] for command in bench.run(15) if command is not None][-1] == pytest.approx(0)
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
    bench.executor.arm(bench.now)
    chunk = bench.chunk()
    chunk.targets[:, ELBOW] = 3
    bench.executor.submit(chunk, bench.now)
    assert all(2.7 - 1e-9 <= command[ELBOW] <= 2.75 for command in bench.run(15))


def test_offset_chunks_join_without_an_empty_tick_or_a_jolt(bench):
    bench.state[ELBOW] = start = 0.4
    bench.run(1)
    bench.executor.arm(bench.now)
    elbows, began = [], bench.now
    for number in range(10):
        chunk = bench.chunk()
        chunk.targets[:, ELBOW] = start + 0.5 * (bench.now - began + DT * np.arange(50)) + 0.05 * (number % 2)
        elbows += [command[ELBOW] for command in bench.run(10)]  # the chunk arrives 200 ms late
        bench.executor.submit(chunk, bench.now)
    assert np.abs(np.diff(elbows)).max() / DT <= 2 + 1e-9
    assert np.abs(np.diff(elbows, 2)).max() / DT**2 <= 12 + 1e-6
    assert elbows[-1] - start > 0.7


def test_a_robot_runs_at_a_quarter_speed_unless_its_file_says_otherwise(robot):
    bench = Bench(Robot.model_validate(robot.model_dump(exclude={"speed"})))
    start = bench.state[ELBOW]
    bench.drive()
    last = bench.run(135)[-1]
    assert (last[ELBOW] - start, last[BASE_X]) == pytest.approx((0.5 * 0.25 * DT * 151, 0.3 * 0.25))


def test_the_move_to_the_start_pose_is_slow_and_can_be_interrupted(bench):
    with pytest.raises(Pi05Error, match="not armed"):
        bench.executor.go_to_start(bench.now)
    bench.executor.arm(bench.now)
    with pytest.raises(Pi05Error, match="a task is running"):
        bench.executor.go_to_start(bench.now)
    bench.active, before = False, bench.state.copy()
    bench.run(30)
    bench.executor.arm(bench.now)
    bench.executor.go_to_start(bench.now)
    bench.run(50)
    bench.executor.stop("test")
    assert bench.run(30)[-1] is None
    assert 0.05 < bench.state[ELBOW] - before[ELBOW] < 0.25
    bench.executor.arm(bench.now)
    commands = bench.run(round(bench.executor.go_to_start(bench.now) / DT))
    assert np.abs(np.diff(commands, axis=0)).max() / DT < 0.4
    reached = dict(zip(bench.robot.state_names, bench.state, strict=True))
    assert {name: reached[name] for name in bench.robot.start_pose} == pytest.approx(bench.robot.start_pose)
    assert bench.state[GRIPPER] == before[GRIPPER]
