"""The running system, as separate processes over real DDS."""

import json

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.action import ActionClient
from ros_harness import ARM, BASE, JOINTS, assert_halted, drive
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from pi05_ros import topics
from pi05_ros.action import RunTask

TASK = "prompt:=clean the kitchen"
QUICK_HOME = ("scene:=bare_kitchen", "seed:=90003")
# Live runs draw fresh noise, and the model drops a dish now and then.
sampled = pytest.mark.flaky(reruns=2)


@sampled
def test_the_bundled_model_cleans_a_kitchen_through_the_nodes(system, tmp_path, robot):
    system.listen(DiagnosticArray, "/diagnostics")
    up = system.start("up", TASK, *QUICK_HOME, "exit_when_done:=true", f"report:={tmp_path}/report.json")
    system.until(lambda: up.poll() is not None, 180)
    system.wait(0.2)
    assert up.returncode == 0
    assert json.loads((tmp_path / "report.json").read_text())["progress"] >= 0.75
    assert system.log(up).splitlines()[-1].startswith("rubric score: ")
    for words in ("pick up the cup", "put the cup in the sink"):
        assert words in system.log(up)
        assert words in {subtask.text for subtask in system.heard[topics.SUBTASK]}
    travel = dict(zip(robot.state_names, np.ptp([state.position for state in system.heard[JOINTS]], 0), strict=True))
    assert min(travel["left_gripper"], travel["right_gripper"], travel["lift"]) > 0.02  # dishes on both sides
    for message in system.heard[ARM]:  # a trajectory controller would accept each
        (point,) = message.points
        assert (message.joint_names, len(point.positions)) == (list(robot.state_names[:7]), 7)
        assert (message.header.stamp.sec, len(point.velocities), point.time_from_start.nanosec) == (0, 0, 20_000_000)
    assert set(system.last(topics.CHUNK).input_names) == {"front", "left_wrist", "right_wrist", "state"}
    names = {message.status[0].name for message in system.heard["/diagnostics"]}
    assert names == {"pi05: executor", "pi05: high_level", "pi05: low_level"}
    assert system.base_speed() == 0


def assert_refused(system, chunk, reason):
    """The executor reads only the newest chunk, so one of the policy's may replace a single copy of ours."""
    for _ in range(3):
        system.publish(topics.CHUNK, chunk)
        system.wait(0.07)
    assert_halted(system, reason)


def test_overrides_steer_and_each_kind_of_stop_holds_until_armed_again(system):
    up = system.start("up", "seed:=90000")
    drive(system, "Move left!")
    assert system.last(BASE).twist.linear.y > 0
    system.publish(topics.OVERRIDE, String(data="juggle"))
    system.until(lambda: "does not know the word 'juggle'" in system.log(up))
    assert system.last(topics.SUBTASK).text == "Move left!"
    system.publish(topics.OVERRIDE, String(data="move right"))
    system.until(lambda: system.last(BASE).twist.linear.y < -0.15)

    system.publish(topics.ESTOP, Bool(data=True))
    assert_halted(system, "stop topic")
    assert "/pi05/estop is set" in system.arm().message
    system.publish(topics.ESTOP, Bool(data=False))
    assert_halted(system, "stop topic")
    system.rearm()

    drive(system, "back away")
    system.publish(topics.OVERRIDE, String(data="Stop!"))
    assert_halted(system, "told to stop")
    system.rearm()

    system.publish(topics.PROMPT, String(data="clean the kitchen"))
    system.until(lambda: system.last(topics.CHUNK).subtask.startswith("pick up"))
    poisoned = system.last(topics.CHUNK)
    poisoned.targets[0] = float("nan")
    assert_refused(system, poisoned, "not finite")
    system.rearm()
    poisoned.epoch, poisoned.targets = system.status().epoch, poisoned.targets[1:]
    assert_refused(system, poisoned, "shape")

    second = system.start("up")
    system.until(lambda: second.poll() is not None)
    assert second.returncode == 1
    assert "already has a publisher" in system.log(second)


def test_shadow_mode_plans_and_commands_nothing(system):
    system.start("up", TASK, "shadow:=true", "seed:=90000")
    system.until(lambda: len(system.heard[topics.CHUNK]) > 3)
    assert "shadow" in system.arm().message
    assert system.node.count_publishers(BASE) == system.node.count_publishers(ARM) == 0


@sampled
def test_a_behaviour_tree_runs_a_task_and_hears_how_it_ends(system):
    system.start("up", *QUICK_HOME)
    client = ActionClient(system.node, RunTask, topics.RUN_TASK)
    system.until(lambda: system.status().armed and client.server_is_ready())
    told = []

    def begin(**goal):
        handle = system.finish(
            client.send_goal_async(RunTask.Goal(**goal), lambda it: told.append(it.feedback.subtask))
        )
        return handle, handle.get_result_async()

    def outcome(pending):
        reply = system.finish(pending, 120)
        return reply.status, reply.result.message

    assert "the word 'walk'" in outcome(begin(prompt="walk")[1])[1]
    assert outcome(begin(prompt="clean the kitchen", timeout_s=0.5)[1]) == (
        GoalStatus.STATUS_ABORTED,
        "it reached its time limit",
    )
    for interrupt, expected in (
        (lambda handle: handle.cancel_goal_async(), (GoalStatus.STATUS_CANCELED, "it was cancelled")),
        (lambda _: system.arm(False), (GoalStatus.STATUS_ABORTED, "the robot was disarmed")),
    ):
        told.clear()
        handle, pending = begin(prompt="clean the kitchen")
        system.until(lambda: told)
        interrupt(handle)
        assert outcome(pending) == expected
        system.until(lambda: not system.status().playing and system.base_speed() == 0, 5)
    assert outcome(begin(prompt="clean the kitchen")[1]) == (GoalStatus.STATUS_ABORTED, "the robot is not armed")
    system.rearm()
    assert outcome(begin(prompt="clean the kitchen")[1]) == (GoalStatus.STATUS_SUCCEEDED, "the model said it was done")
    assert "put the cup in the sink" in told
    client.destroy()


def test_deactivating_any_lifecycle_node_stops_the_robot(system):
    system.start("up", "seed:=90000")
    for name, words in (("executor", "move left"), ("high_level", "move right"), ("low_level", "move left")):
        drive(system, words)
        for transition in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVATE):
            request = ChangeState.Request(transition=Transition(id=transition))
            assert system.call(ChangeState, f"/pi05/{name}/change_state", request).success
            if transition == Transition.TRANSITION_DEACTIVATE:
                assert_halted(system, f"the {name} node is not active")
                assert not system.arm().success
        system.rearm()
    assert system.call(Trigger, topics.GO_TO_START, Trigger.Request()).message.startswith("moving for")


@pytest.mark.parametrize(
    ("argument", "cause"), [("model:=nowhere", "not a checkpoint folder"), ("prompt:=walk the dog", "the word 'walk'")]
)
def test_a_bad_launch_fails_in_one_line_before_any_node_starts(system, argument, cause):
    up = system.start("up", argument)
    system.until(lambda: up.poll() is not None)
    (line,) = system.log(up).splitlines()
    assert (up.returncode, system.heard[topics.STATUS]) == (1, [])
    assert cause in line
