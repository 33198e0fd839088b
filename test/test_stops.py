"""Each reason to stop: the fault, the stop, and the recovery."""

import numpy as np
import pytest
from bench_robot import BASE_X, DT, ELBOW, Bench, edited

from pi05_ros import Pi05Error


@pytest.mark.parametrize("simulated", [False, True])
@pytest.mark.parametrize(
    ("fault", "broken", "reason", "within_s", "is_stale_input"),
    [
        ("joints_alive", False, "/sim/joint_states", 0.1, True),
        ("odometry_alive", False, "/sim/odom", 0.5, True),
        ("policy_alive", False, "silent", 0.5, True),
        ("problem", "the front camera is old", "front camera", 0.0, True),
        ("dead_man_alive", False, "dead-man", 0.26, False),
        ("dead_man_held", False, "dead-man", 0.0, False),
        ("joints_follow", False, "left_elbow is 0.1", 0.38, False),
        ("base_follows", False, "base is not following", 0.54, False),
    ],
)
def test_a_fault_stops_the_robot_until_it_is_mended(robot, simulated, fault, broken, reason, within_s, is_stale_input):
    bench = Bench(edited(robot, dead_man={"topic": "/dead_man"}), simulated)
    bench.drive()
    healthy = getattr(bench, fault)
    setattr(bench, fault, broken)
    slowing = bench.run(round(within_s / DT) + 1)[-1]
    assert (bench.executor.armed, slowing[BASE_X] < 0.3) == (False, True)
    assert bench.run(50)[-1] is None
    assert reason in bench.executor.reason
    if "follow" not in fault:
        with pytest.raises(Pi05Error, match=reason):
            bench.executor.arm(bench.now)
    setattr(bench, fault, healthy)
    bench.run(2)
    assert bench.executor.armed == (simulated and is_stale_input)
    bench.drive()


def test_a_switch_latches_and_releasing_it_restarts_nothing(robot):
    bench = Bench(robot, simulated=True)
    bench.drive()
    bench.executor.set_switch("the hardware stop", True, bench.now)
    bench.executor.set_switch("the take-over button", True, bench.now)
    assert bench.run(1)[0][BASE_X] < 0.3
    bench.run(30)
    bench.executor.set_switch("the hardware stop", False, bench.now)
    with pytest.raises(Pi05Error, match="the take-over button is set"):
        bench.executor.arm(bench.now)
    bench.executor.set_switch("the take-over button", False, bench.now)
    assert bench.run(30) == [None] * 30
    bench.drive()


def test_a_release_that_is_handled_late_does_not_clear_a_newer_press(robot):
    bench = Bench(robot)
    bench.drive()
    bench.executor.set_switch("the hardware stop", True, bench.now)
    bench.executor.set_switch("the hardware stop", True, bench.now - 0.2)
    bench.executor.set_switch("the hardware stop", False, bench.now - 0.1)
    bench.run(30)
    with pytest.raises(Pi05Error, match="the hardware stop is set"):
        bench.executor.arm(bench.now)
    bench.executor.set_switch("the hardware stop", False, bench.now)
    bench.drive()


@pytest.mark.parametrize("says_so", [False, True])
def test_a_robot_frozen_mid_reach_stays_put_when_released(robot, says_so):
    bench = Bench(robot)
    bench.drive()
    bench.joints_follow, frozen_at = False, bench.state.copy()
    bench.executor.set_switch("the hardware stop", says_so, bench.now)
    last = [command for command in bench.run(80) if command is not None][-1]
    np.testing.assert_allclose(last[robot.is_joint], frozen_at, atol=0.02)
    bench.joints_follow = True
    bench.executor.set_switch("the hardware stop", False, bench.now)
    assert bench.run(30) == [None] * 30
    bench.executor.arm(bench.now)
    assert bench.run(1)[0][ELBOW] == frozen_at[ELBOW]


def test_a_clock_that_jumps_back_disarms_and_forgets_the_readings(robot):
    bench = Bench(robot, simulated=True)
    bench.drive()
    bench.executor.clock_jumped_back()
    with pytest.raises(Pi05Error, match="nothing has arrived"):
        bench.executor.arm(bench.now)
    assert bench.run(40)[-1] is None
    assert bench.executor.reason == "the clock jumped back"
    bench.drive()


def test_an_executor_that_was_frozen_does_not_drive_on(robot):
    bench = Bench(robot)
    bench.drive()
    before = bench.state[ELBOW]
    bench.now += 0.3
    first = bench.run(1)[0]
    assert (first[BASE_X], first[ELBOW]) == (0, before)
    assert "stalled for 0.32 s" in bench.executor.reason
    bench.run(30)
    bench.drive()


@pytest.mark.parametrize(("speed", "too_slow_s"), [(1, 0.51), (0.25, 2.1)])
def test_arming_is_refused_while_inference_takes_over_half_a_chunk(robot, speed, too_slow_s):
    bench = Bench(edited(robot, speed=speed))
    bench.inference_s = too_slow_s
    bench.run(1)
    with pytest.raises(Pi05Error, match="over half a chunk"):
        bench.executor.arm(bench.now)
    bench.inference_s = 0.9 * too_slow_s
    bench.run(1)
    bench.drive()
