"""What the viewers are given. No window is opened."""

import sys

import numpy as np
import pytest
import rerun
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from ros_harness import drive
from visualization_msgs.msg import Marker, MarkerArray

from pi05_ros import Pi05Error, topics
from pi05_ros.nodes import ros
from pi05_ros.paths import resource
from pi05_ros.robot.description import load_robot
from pi05_ros.sim.gl import mujoco
from pi05_ros.sim.world import World
from pi05_ros.view.rerun_view import RerunView
from pi05_ros.view.rviz import rviz_commands
from pi05_ros.view.scene import Scene


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Stand-ins for the two programs, which note their arguments."""
    for name in ("rviz2", "robot_state_publisher"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/{name}.arguments\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return tmp_path


@pytest.mark.parametrize("name", ["sim", "sim19"])
def test_the_urdf_puts_every_shape_where_mujoco_does(name):
    robot, rng = load_robot(name), np.random.default_rng(0)
    scene, world = Scene(robot), World(robot, 0)
    positions = {joint.name: rng.uniform(joint.min, joint.max) for joint in robot.joints}
    world.data.qpos[world._base_slots] = 0
    for joint in map(world.model.joint, range(world.model.njnt)):
        if (source := joint.name.removesuffix("_mirror")) in positions:
            world.data.qpos[joint.qposadr[0]] = positions[source]
    mujoco.mj_kinematics(world.model, world.data)
    ours = np.array([scene.body.pose(shape.link, positions) @ shape.pose for shape in scene.body.shapes])
    geoms = world.model.body_rootid[world.model.geom_bodyid] == world.model.body("base").id
    np.testing.assert_allclose(ours[:, :3, 3], world.data.geom_xpos[geoms], atol=1e-4)
    np.testing.assert_allclose(ours[:, :3, :3].reshape(-1, 9), world.data.geom_xmat[geoms], atol=1e-4)


def test_a_turning_base_draws_an_arc_and_carries_its_grippers(robot, observation):
    targets = np.tile(robot.standing_at(observation.state), (1001, 1))
    targets[:, [14, 16]] = np.pi / 2  # a quarter of a circle of 1 m, in a second
    paths = Scene(robot).paths(targets, 0.001)
    np.testing.assert_allclose(paths["base"][[0, -1]], [[0, 0, 0], [1, 1, 0]], atol=0.002)
    x, y, z = paths["left_gripper"][0]
    np.testing.assert_allclose(paths["left_gripper"][-1], [1 - y, 1 + x, z], atol=0.002)


def test_the_rviz_file_uses_stock_displays_with_the_qos_of_their_topics(programs, robot):
    rviz, publisher = rviz_commands(Scene(robot), programs)
    config = yaml.safe_load((programs / "pi05.rviz").read_text())
    assert config == yaml.safe_load(resource("config", "pi05.rviz").read_text())
    model, markers, *images = config["Visualization Manager"]["Displays"]
    assert all(it["Class"].startswith("rviz_default_plugins/") for it in (model, markers, *images))
    assert model["Description Topic"]["Durability Policy"] == markers["Topic"]["Durability Policy"] == "Transient Local"
    assert [(it["Topic"]["Value"], it["Topic"]["Reliability Policy"]) for it in images] == [
        (camera.topic, "Best Effort") for camera in robot.cameras.values()
    ]
    assert "/tf:=/sim/tf" in set(rviz) & set(publisher)


def test_rviz_that_is_not_installed_points_to_rerun(monkeypatch, tmp_path, robot):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("AMENT_PREFIX_PATH", sys.prefix)
    with pytest.raises(Pi05Error, match="use viewer:=rerun"):
        rviz_commands(Scene(robot), tmp_path)


def test_rerun_is_given_the_robot_its_cameras_and_its_plots(robot, observation, tmp_path):
    rerun.set_strict_mode(True)
    scene, stream = Scene(robot), rerun.RecordingStream("test")
    stream.save(tmp_path / "it.rrd")
    view, action = RerunView(scene, stream).at(1.0), robot.standing_at(observation.state)
    view.image("front", observation.images["front"])
    view.pose(observation.state)
    view.values("commanded", action)
    view.paths(scene.paths(np.tile(action, (50, 1)), 0.02))
    view.words(task="clean", subtask="pick (model)")
    stream.disconnect()
    stored = (tmp_path / "it.rrd").read_bytes()
    for entity in ("cameras/front", "robot/links/left_elbow_link", "robot/plan", "joints/lift/commanded", "timeline"):
        assert entity.encode() in stored


def test_markers_and_diagnostics_while_driving(programs, system):
    system.environment |= {"DISPLAY": ":none"}
    system.listen(MarkerArray, topics.MARKERS, ros.LATCHED)
    system.listen(DiagnosticArray, "/diagnostics")
    system.start("up", "viewer:=rviz", "prompt:=clean the kitchen", "seed:=90000")
    expected = {
        "subtask": "move left",
        "task": "clean the kitchen (override)",
        "executor": "armed",
        **dict.fromkeys(("base_path", "left_gripper_path", "right_gripper_path"), ""),
    }
    for _ in range(5):  # stale input on a busy machine disarms the robot for a moment, which ends an override
        drive(system)
        system.wait(2.5)
        markers = (it for array in system.heard[topics.MARKERS] for it in array.markers)
        shown = {it.ns: it for it in markers if it.action == Marker.ADD}
        if (texts := {name: it.text for name, it in shown.items()}) == expected:
            break
    assert texts == expected
    for marker in shown.values():
        assert (marker.header.frame_id, marker.color.a, marker.pose.orientation.w) == ("base_link", 1, 1)
        assert marker.scale.z > 0 if marker.type == Marker.TEXT_VIEW_FACING else marker.scale.x > 0 < len(marker.points)
    assert "--params-file" in (programs / "robot_state_publisher.arguments").read_text()
    values = {pair.key: pair.value for array in system.heard["/diagnostics"] for pair in array.status[0].values}
    for key in ("front_rate_hz", "rear_age_ms", "network_ms", "remaining_chunk_s", "clamped_ticks"):
        assert 0 < float(values[key]) < np.inf
    assert min(float(values["gpu_memory_mib"]), float(values["jitter_p99_ms"])) >= 0
