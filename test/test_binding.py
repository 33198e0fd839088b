"""Matching a checkpoint to a robot file, and converting between the two."""

from dataclasses import replace

import numpy as np
import pytest
from templates import GOLDEN, set_up

from pi05_ros import Observation, Pi05Error
from pi05_ros.policy.formats.presets import load_preset
from pi05_ros.policy.sources import open_checkpoint
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import load_robot
from pi05_ros.robot.joints import Joints
from pi05_ros.robot.limiter import Limiter
from pi05_ros.robot.player import Player
from pi05_ros.runtime.binding import Binding


@pytest.fixture
def bind(tmp_path):
    def bind(name, *edits, preset=None):
        path, settings = set_up(name, tmp_path)
        text = path.read_text()
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        path.write_text(text)
        return Binding(load_preset(preset or settings["preset"], "").spec(), load_robot(path))

    return bind


def test_cameras_go_by_name_whatever_their_order(bind):
    binding = bind(
        "ur5e", "base_0_rgb: exterior, left_wrist_0_rgb: wrist", "left_wrist_0_rgb: exterior, base_0_rgb: wrist"
    )
    seen = binding.observation(Observation({"exterior": "blue", "wrist": "red"}, np.zeros(7)))
    assert list(seen.images.items()) == [("base_0_rgb", "red"), ("left_wrist_0_rgb", "blue")]


@pytest.mark.parametrize(("reading", "model", "command"), [(0.0579, 0, 0.9), (0.044, 1, 0.3)])
def test_a_policy_that_echoes_its_state_leaves_a_gripper_as_it_was(bind, reading, model, command):
    binding = bind(
        "ur5e",
        "open: 0, closed: 0.79",
        "open: 0.9, closed: 0.3, state_name: finger, state_open: 0.0579, state_closed: 0.044",
    )
    joints = Joints(binding.robot)
    joints.put([*binding.robot.state_names[:6], "finger"], [0.0] * 6 + [reading], 1.0, 1.0)
    echo = binding.observation(Observation({}, joints.state)).state
    assert (echo[6], binding.targets(echo[None], joints.state)[0, 6]) == pytest.approx((model, command), abs=1e-6)


def test_fifteen_velocities_at_15_hz_are_one_second_of_a_smooth_ramp_at_50_hz(bind):
    binding = bind("franka_droid")
    targets = binding.targets(np.full((15, 8), 0.3), np.full(8, 0.5))
    chunk, player = Chunk(binding.action_names, targets, 0.0, 1 / binding.rate_hz, ""), Player(binding.robot)
    assert chunk.duration_s == pytest.approx(1)
    player.play(chunk, 0.0, speed=1.0)
    ramp = [player.advance(tick / 50)[0][0] for tick in range(50)]
    np.testing.assert_allclose(ramp, 0.5 + 0.3 * np.arange(1, 51) / 50, atol=1e-6)
    limiter = Limiter(binding.robot, np.full(8, 0.5))
    assert (np.diff([limiter.follow(np.full(8, target), 0.3)[0] for target in ramp]) > 0).all()


@pytest.mark.parametrize("space", ["position", "relative", "velocity"])
@pytest.mark.parametrize("seed", range(3))
def test_a_continuation_undoes_any_mapping(bind, tmp_path, space, seed):
    rng, droid = np.random.default_rng(seed), bind("franka_droid").spec
    sign, offset = rng.choice([-1, 1]), round(rng.normal(), 3)
    edit = f"space: {space}\n      unit: deg\n      sign: {sign}\n      offset: {offset}"
    with pytest.raises(Pi05Error, match="in the checkpoint, not"):
        bind("franka_droid", "space: velocity\n      unit: rad", edit)
    robot = load_robot(tmp_path / "robot.yaml")
    binding, chunk, state = (
        Binding(replace(droid, spaces=(), units=()), robot),
        rng.normal(size=(15, 8)),
        rng.normal(size=8),
    )
    targets = binding.targets(chunk, state)
    np.testing.assert_allclose(binding.actions(targets, state), chunk, atol=1e-3)
    first = {"position": offset, "relative": state[0]}.get(space)
    assert targets[0, 0] == pytest.approx(
        state[0] if first is None else first + sign * np.radians(chunk[0, 0]), abs=1e-6
    )
    assert binding.observation(Observation({}, state)).state[0] == pytest.approx(sign * np.degrees(state[0] - offset))


def test_the_base_s_odometry_is_in_the_state_and_its_commands_pass_unchanged(bind):
    binding = bind("tiago_dual")
    assert binding.action_names[-2:] == ("base_x", "base_yaw")
    seen = Observation({}, np.zeros(17), base_velocity=binding.robot.base.along_axes((0.1, 0.2, 0.3)))
    assert binding.observation(seen).state[-2:].tolist() == [0.1, 0.3]
    np.testing.assert_array_equal(binding.targets(np.ones((30, 19)), seen.state)[:, -2:], np.ones((30, 2)))


def test_seven_wide_is_not_enough(bind, tmp_path):
    with pytest.raises(Pi05Error, match="moves an end effector, but ur5e takes joint commands"):
        bind("ur5e", preset="pi05_libero")
    spec = replace(
        open_checkpoint(GOLDEN / "lerobot_v071", vision_heads=2).spec, cameras=("wrist",), action_cameras=("wrist",)
    )
    path = tmp_path / "robot.yaml"
    path.write_text(path.read_text().split("model:\n")[0])
    with pytest.raises(Pi05Error, match=r"robot\.yaml: .*needs a `model` section that maps its actions \(joint_0\.pos"):
        Binding(spec, load_robot(path))


def test_a_lerobot_checkpoint_s_nameless_state_must_be_mapped(tmp_path):
    path, spec = set_up("ur5e", tmp_path)[0], open_checkpoint(GOLDEN / "lerobot", vision_heads=2).spec
    arm = load_robot(path).state_names[:6]
    text = (
        path.read_text().split("  gripper:\n")[0]
        + "model:\n  cameras: {top: exterior, wrist_left: wrist, side: none}\n"
    )
    text += (
        f"  actions: [{{space: position, unit: rad, names: {dict(zip(spec.action_names, arm[::-1], strict=True))}}}]\n"
    )
    for cause, remedy in (
        ("set model.rate_hz", "rate_hz: 30"),
        ("must map the checkpoint's state_0", "state_follows_actions: true"),
    ):
        path.write_text(text)
        with pytest.raises(Pi05Error, match=cause):
            Binding(spec, load_robot(path))
        text += f"  {remedy}\n"
    path.write_text(text)
    binding = Binding(spec, load_robot(path))
    assert binding.observation(Observation({}, np.arange(6.0))).state.tolist() == [5, 4, 3, 2, 1, 0]
    assert binding.absent == ("side",)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("left_wrist_0_rgb: wrist", "left_wrist_0_rgb: wirst", "none or one of: exterior, wrist"),
        ("left_wrist_0_rgb: wrist", "wrist_0_rgb: wrist", "'wrist_0_rgb' is not one of the checkpoint's: base_0_rgb"),
        ("joint_3: elbow_joint", "joint_9: elbow_joint", "'joint_9' is not one of the checkpoint's: joint_1"),
        ("joint_3: elbow_joint", "joint_3: elbow", "'elbow' is not one of: shoulder_pan_joint"),
        ("joint_3: elbow_joint", "joint_3: wrist_1_joint", "wrist_1_joint appears twice"),
        ("        joint_3: elbow_joint\n", "", "nothing drives elbow_joint"),
        ("- space: position", "- space: relative", "the space of joint_1 is position in the checkpoint, not relative"),
        ("- space: position", "- space: end_effector", "no inverse kinematics"),
        ("unit: rad", "unit: deg", "the unit of joint_1 is rad in the checkpoint, not deg"),
        ("unit: rad", "unit: mm", "shoulder_pan_joint is in rad, which mm cannot"),
        ("      unit: rad\n", "", "give a unit"),
        ("model:\n", "model:\n  rate_hz: 50\n", "the checkpoint's is 20"),
        ("model:\n", "model:\n  state: [{names: {joint_1: elbow_joint}, unit: rad}]\n", "mapped alike"),
        ("open: 0, closed: 0.79, ", "", "must be a gripper that has its own"),
        ("closed: 0.79", "closed: 1.79", "must lie from min"),
        ("  hardware_stop: none", "  other: {topic: /other}", "stops.hardware_stop must give .* or say none"),
        ("max_velocity: 1.0", "max_velocity: 3.0", "max_velocity is 3.0, which the URDF's 2.0 does not allow"),
        ("wrist_3_joint]", "wrist_4_joint]", r"joints\.5\.min: Field required"),
        ("urdf: robot.urdf", "urdf: robot.yaml", "urdf: .*line"),
        ("max_effort: 40", "max_efort: 40", "'max_efort' is not one of: type, topic"),
        ("type: gripper_command", "type: gripper", "'joint_trajectory', 'float64_multi_array'"),
        (
            "/robotiq_gripper_controller/gripper_cmd",
            "/scaled_joint_trajectory_controller/joint_trajectory",
            "appears twice",
        ),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_names_the_file_and_the_choices(bind, old, new, cause):
    with pytest.raises(Pi05Error, match=rf"robot\.yaml: .*{cause}"):
        bind("ur5e", old, new)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"revolute"', '"continuous"', "min: Field required"),
        ('lower="-1" upper="1"', 'lower="0" upper="0"', "min: Field required"),
        ('velocity="2"', 'velocity="0"', "max_velocity: Field required"),
        ('lower="-1"', 'lower="${-pi}"', r"urdf: .*\$\{-pi\}"),
    ],
)
def test_a_urdf_joint_with_no_limits_is_an_error(tmp_path, old, new, cause):
    path, urdf = set_up("ur5e", tmp_path)[0], tmp_path / "robot.urdf"
    elbow = load_robot(path).joint("elbow_joint")
    assert (elbow.min, elbow.max, elbow.max_velocity, load_robot(path).joint("gripper").max_velocity) == (-1, 1, 1, 2)
    urdf.write_text(urdf.read_text().replace(old, new))
    with pytest.raises(Pi05Error, match=cause):
        load_robot(path)


def test_a_robot_file_of_the_first_release_means_the_same(robot, tmp_path):
    stored = GOLDEN.parent / "robot_v1.yaml"
    assert load_robot(stored).model_dump() == robot.model_dump() | {
        "format_version": 1,
        "tracking": robot.tracking.model_dump() | {"joint_rad": 0.5},
    }
    (tmp_path / "it.yaml").write_text(
        stored.read_text().replace("stops:\n  hardware_stop: {topic: /sim/hardware_stop}", "")
    )
    assert load_robot(tmp_path / "it.yaml").switches == {}
