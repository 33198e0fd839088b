"""The running system, as separate processes over real DDS."""

import json
import os
import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from ros_harness import ARM, BASE, JOINTS, System
from std_msgs.msg import Bool, String

from pi05_ros.nodes import ros
from pi05_ros.paths import resource

TASK = "prompt:=clean the kitchen"


@pytest.fixture
def system(tmp_path):
    system = System(tmp_path)
    yield system
    system.close()


def drive(system, words="move left"):
    system.until(lambda: system.status().armed)
    system.wait(0.3)  # for the policy to hear of it too
    system.heard[BASE].clear()
    system.publish(ros.OVERRIDE, String(data=words))
    system.until(lambda: system.base_speed() > 0.15)


def assert_halted(system, reason):
    system.until(lambda: reason in system.status().reason and not system.status().braking, 5)
    system.wait(0.4)
    assert system.base_speed() == 0
    sent = len(system.heard[BASE]), len(system.heard[ARM])
    system.wait(0.3)
    assert (len(system.heard[BASE]), len(system.heard[ARM])) == sent


def test_the_bundled_model_cleans_a_kitchen_through_the_nodes(system, tmp_path, robot):
    system.listen(DiagnosticArray, "/diagnostics")
    up = system.start("up", TASK, "seed:=90003", "exit_when_done:=true", f"report:={tmp_path}/report.json")
    system.until(lambda: up.poll() is not None, 180)
    system.wait(0.2)
    assert up.returncode == 0
    assert json.loads((tmp_path / "report.json").read_text())["progress"] >= 0.75
    assert system.log(up).splitlines()[-1].startswith("rubric score: ")
    for words in ("pick up the cup", "put the cup in the sink"):
        assert words in system.log(up)
        assert words in {subtask.text for subtask in system.heard[ros.SUBTASK]}
    travel = dict(zip(robot.state_names, np.ptp([state.position for state in system.heard[JOINTS]], 0), strict=True))
    assert min(travel["left_gripper"], travel["right_gripper"], travel["lift"]) > 0.02  # dishes on both sides
    for message in system.heard[ARM]:  # a trajectory controller would accept each
        (point,) = message.points
        assert (message.joint_names, len(point.positions)) == (list(robot.state_names[:7]), 7)
        assert (message.header.stamp.sec, len(point.velocities), point.time_from_start.nanosec) == (0, 0, 20_000_000)
    assert set(system.last(ros.CHUNK).input_names) == {*robot.cameras, "state"}
    names = {message.status[0].name for message in system.heard["/diagnostics"]}
    assert names == {"pi05: executor", "pi05: high_level", "pi05: low_level"}
    assert system.base_speed() == 0


def test_overrides_steer_and_each_kind_of_stop_holds_until_armed_again(system):
    up = system.start("up", "seed:=90000")
    drive(system, "Move left!")
    assert system.last(BASE).twist.linear.y > 0
    system.publish(ros.OVERRIDE, String(data="juggle"))
    system.until(lambda: "does not know the word 'juggle'" in system.log(up))
    assert system.last(ros.SUBTASK).text == "Move left!"
    system.publish(ros.OVERRIDE, String(data="move right"))
    system.until(lambda: system.last(BASE).twist.linear.y < -0.15)

    system.publish(ros.ESTOP, Bool(data=True))
    assert_halted(system, "stop topic")
    assert "latched" in system.arm().message
    system.publish(ros.ESTOP, Bool(data=False))
    assert_halted(system, "stop topic")
    assert system.arm().success

    drive(system, "back away")
    system.publish(ros.OVERRIDE, String(data="Stop!"))
    assert_halted(system, "told to stop")
    assert system.arm().success

    system.publish(ros.PROMPT, String(data="clean the kitchen"))
    system.until(lambda: system.last(ros.CHUNK).subtask.startswith("pick up"))
    poisoned = system.last(ros.CHUNK)
    poisoned.targets[0] = float("nan")
    system.publish(ros.CHUNK, poisoned)
    assert_halted(system, "not finite")

    second = system.start("up")
    system.until(lambda: second.poll() is not None)
    assert second.returncode == 1
    assert "already has a publisher" in system.log(second)


@pytest.mark.parametrize(
    ("victim", "number"),
    [("executor", signal.SIGINT), ("executor", signal.SIGTERM), ("policy", signal.SIGKILL), (None, signal.SIGKILL)],
)
def test_the_base_is_left_at_zero_when_a_process_ends(system, victim, number):
    up = system.start("up", "seed:=90000")
    drive(system)
    os.kill(system.child(up, victim) if victim else up.pid, number)
    system.until(lambda: up.poll() is not None and system.base_speed() == 0, 20)
    system.wait(0.5)
    assert system.base_speed() == 0
    sideways = [message.twist.linear.y for message in system.heard[BASE]]
    assert np.abs(np.diff(sideways)).max() <= 1.5 * 0.02 + 1e-9
    if victim == "policy":
        assert "the policy was killed by signal 9" in system.log(up)


@pytest.mark.parametrize(("victim", "reason"), [("simulator", "joint_states"), ("policy", "silent")])
def test_a_frozen_process_stops_the_robot_which_then_recovers(system, victim, reason):
    up = system.start("up", TASK, "seed:=90000")
    system.until(lambda: system.base_speed() > 0.1)
    pid = system.child(up, victim)
    os.kill(pid, signal.SIGSTOP)
    try:
        assert_halted(system, reason)
    finally:
        os.kill(pid, signal.SIGCONT)
    system.until(lambda: system.status().armed and system.base_speed() > 0)


def test_shadow_mode_plans_and_commands_nothing(system):
    system.start("up", TASK, "shadow:=true", "seed:=90000")
    system.until(lambda: len(system.heard[ros.CHUNK]) > 3)
    assert "shadow" in system.arm().message
    assert system.node.count_publishers(BASE) == system.node.count_publishers(ARM) == 0


def test_a_robot_file_starts_disarmed_and_says_what_it_waits_for(system):
    system.start("up", TASK, f"robot:={resource('config', 'robots', 'sim.yaml')}")
    assert "/sim/joint_states" in system.arm().message
    system.start("node", "simulator", '{"seed": 90000}')
    system.until(lambda: system.heard[JOINTS])
    system.wait(1)
    assert not system.heard[ARM]
    for _ in range(60):
        if system.arm().success:
            break
        system.wait(0.5)
    system.until(lambda: system.base_speed() > 0.05)
    system.publish(ros.PROMPT, String(data=""))
    assert_halted(system, "the task ended")


@pytest.mark.parametrize(
    ("argument", "cause"), [("robot:=sim19", "cannot drive 'sim19'"), ("prompt:=walk the dog", "the word 'walk'")]
)
def test_a_bad_launch_fails_in_one_line_before_any_node_starts(system, argument, cause):
    up = system.start("up", argument)
    system.until(lambda: up.poll() is not None)
    (line,) = system.log(up).splitlines()
    assert (up.returncode, system.heard[ros.STATUS]) == (1, [])
    assert cause in line
