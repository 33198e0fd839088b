"""The templates and `pi05 doctor`, against stand-in robots in their own processes."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from templates import set_up
from trajectory_msgs.msg import JointTrajectory

from pi05_ros import topics
from pi05_ros.nodes import ros

LEADER = "/leader/joint_trajectory_command_broadcaster_left/joint_trajectory"
UR_ARM, UR_GRIPPER = "/scaled_joint_trajectory_controller/joint_trajectory", "/robotiq_gripper_controller/gripper_cmd"
PATIENT = "timeouts: {joints_s: 0.5}\ntracking: {lag_s: 0.5}\n"  # the stand-in shares two cores with everything


def without_actions(text):
    return text.replace("type: gripper_command", "type: joint_state\n    qos: best_effort") + PATIENT


def stand_in(system, robot, **options):
    process = system.run(str(Path(__file__).with_name("stand_in.py")), str(robot), json.dumps(options))
    system.until(lambda: "ready" in system.log(process))
    return process


def doctor(system, robot, settings):
    words = [word for name, value in settings.items() for word in (f"--{name}", str(value))]
    process = system.start("doctor", "--robot", str(robot), "--seconds", "2", *words)
    system.until(lambda: process.poll() is not None)
    return process.returncode, system.log(process)


def launch(system, robot, settings, *more):
    return system.start(
        "up", f"robot:={robot}", "engine:=torch", *(f"{name}:={it}" for name, it in settings.items()), *more
    )


def positions(message):
    return list(
        message.points[0].positions
        if hasattr(message, "points")
        else getattr(message, "position", None) or message.data
    )


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("ur5e", {UR_ARM: (JointTrajectory, 6), UR_GRIPPER: (JointState, 1)}),
        (
            "franka_droid",
            {
                "/fr3_arm_controller/joint_trajectory": (JointTrajectory, 7),
                "/gripper_position_controller/commands": (Float64MultiArray, 1),
            },
        ),
        ("ai_worker", {LEADER: (JointTrajectory, 8), "/cmd_vel": (Twist, 0)}),
        ("tiago_dual", {"/torso_controller/joint_trajectory": (JointTrajectory, 1), "/pi05_vel": (Twist, 0)}),
    ],
)
def test_a_template_drives_its_robot(system, tmp_path, name, commands):
    robot, settings = set_up(name, tmp_path, without_actions)
    drivers = stand_in(system, robot, missing=["right_wrist"] if name == "tiago_dual" else [])
    for topic, (kind, _) in commands.items():
        system.listen(kind, topic, ros.qos("best_effort", 100))
    launch(system, robot, settings, "prompt:=pick up the cup")
    system.rearm()
    system.until(lambda: len(system.heard[topics.CHUNK]) >= 3 or not system.status().armed)
    assert system.status().armed, system.status().reason
    system.arm(False)
    system.until(lambda: not system.status().armed and not system.status().stopping)
    system.wait(0.3)
    for topic, (kind, width) in commands.items():
        if kind is Twist:
            assert max(abs(it.linear.x) for it in system.heard[topic]) > 0.01
            assert system.last(topic) == Twist()
        else:
            sent = np.array(list(map(positions, system.heard[topic])))
            np.testing.assert_allclose(sent[0], [0.2] * width)
            assert np.ptp(sent, axis=0).max() > 1e-3
    assert "rejected" not in system.log(drivers)


@pytest.mark.skipif(not find_spec("control_msgs"), reason="needs control_msgs, which only a ROS install has")
@pytest.mark.parametrize("kind", ["gripper_command", "parallel_gripper_command"])
def test_a_gripper_is_driven_through_its_action(system, tmp_path, kind):
    robot, settings = set_up(
        "ur5e", tmp_path, lambda text: text.replace("type: gripper_command", f"type: {kind}") + PATIENT
    )
    system.listen(JointState, "/joint_states")
    stand_in(system, robot)
    launch(system, robot, settings, "prompt:=pick up the cup")
    system.rearm()
    system.until(lambda: abs(system.last("/joint_states").position[1] - 0.2) > 0.02)
    assert system.last("/joint_states").name[1] == "robotiq_85_left_knuckle_joint"


def test_a_pose_far_from_the_model_s_is_named_and_bars_a_task(system, tmp_path):
    robot, settings = set_up("franka_droid", tmp_path, without_actions)
    stand_in(system, robot, position=-0.8)
    launch(system, robot, settings)
    system.rearm()
    system.publish(topics.PROMPT, String(data="pick up the cup"))
    system.until(lambda: "fr3_joint1 is at -0.8, but the model was trained on" in system.status().reason)
    system.arm_until("check the file's `model` section")
    assert not system.heard[topics.CHUNK]
    assert "error   fr3_joint7 is at -0.8" in doctor(system, robot, settings)[1]


def test_doctor_finds_dropped_frames_and_its_fix_mends_them(system, tmp_path):
    robot, settings = set_up("tiago_dual", tmp_path, without_actions)
    drivers = stand_in(system, robot, size=[640, 480], frame_hz=30)
    status, report = doctor(system, robot, settings)
    assert status == 1
    assert re.search("% of its frames are dropped|no frames arrive", report)
    drivers.terminate()
    drivers.wait()
    plain = system.environment
    system.environment = plain | dict(pair.split("=") for pair in re.search("export (.*)", report)[1].split())
    stand_in(system, robot, size=[640, 480], frame_hz=30)
    system.environment = plain
    status, report = doctor(system, robot, settings)
    assert (status, "the model fits tiago_dual" in report) == (0, True), report


def test_doctor_names_each_mistake_and_arming_gives_the_same_reason(system, tmp_path):
    robot, settings = set_up("ai_worker", tmp_path, without_actions)
    stand_in(system, robot, missing=["head_joint2"], clock_offset_s=-3)
    text = robot.read_text().replace("type: twist", "type: twist_stamped")
    text = text.replace("odometry: /odom", "odometry: /odometry").replace("joystick_controller_right", "lift")
    text = text.replace("compressed: true", "compressed: false", 1).replace("rotate_deg: 270", "qos: reliable", 1)
    (wrong := tmp_path / "wrong.yaml").write_text(text)
    status, report = doctor(system, wrong, settings)
    assert status == 1
    for finding in (
        "/cmd_vel takes geometry_msgs/msg/Twist, but we send geometry_msgs/msg/TwistStamped; correct",
        "nothing listens on /leader/lift/joint_trajectory; .* one of: /leader/joystick_controller_right/",
        "nothing publishes /odometry; .* one of: /odom",
        "carries sensor_msgs/msg/CompressedImage, but we take sensor_msgs/msg/Image; correct",
        "/camera_left/.* is published best effort; set",
        "the stamps on /joint_states are 3.0. s behind this clock; synchronise",
        "/joint_states has no position for head_joint2; use one of its names: arm_l_joint1",
    ):
        assert re.search(f"^error .*{finding}", report, re.MULTILINE), report
    wrong.write_text(robot.read_text().replace("joint_states: /joint_states", "joint_states: /joints"))
    launch(system, wrong, settings)
    system.arm_until(
        "nothing publishes /joints; start its driver on this ROS domain, or correct the topic to one of: /joint_states"
    )


@pytest.mark.parametrize("command", ["doctor", "up"])
def test_wheels_mixed_with_a_ros_install_are_refused(tmp_path, command):
    (tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (tmp_path / "share/ament_index/resource_index/packages/rclpy").touch()
    environment = os.environ | {"AMENT_PREFIX_PATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "pi05_ros", command], env=environment, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, f"the ROS install in {tmp_path} is sourced too" in done.stderr) == (1, True)
