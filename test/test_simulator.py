import av
import numpy as np
import pytest
from PIL import Image

from pi05_ros.scenes import Scene
from pi05_ros.sim import kinematics
from pi05_ros.sim.boxes import visible_boxes
from pi05_ros.sim.cameras import Renderer
from pi05_ros.sim.gl import mujoco
from pi05_ros.sim.homes import Light, Looks, generate_home
from pi05_ros.sim.video import Film
from pi05_ros.sim.world import World


def test_a_seed_gives_one_kitchen_and_seeds_differ():
    kitchens = [generate_home(Scene(), seed)[0] for seed in range(100)]
    assert generate_home(Scene(), 3)[0] == kitchens[3]
    assert np.ptp([kitchen.surface for kitchen in kitchens]) > 0.2
    assert np.ptp([kitchen.sink_y for kitchen in kitchens]) > 0.6
    assert {len(kitchen.indices("cup")) for kitchen in kitchens} == {1, 2}
    assert {len(generate_home(Scene("bare_kitchen"), seed)[0].indices("cup")) for seed in range(100)} == {1, 2, 3}


def test_the_closed_form_kinematics_are_the_simulated_arm_s(robot):
    world, rng = World(robot, 0), np.random.default_rng(0)
    for point in rng.uniform((0.3, 0.1, -0.15), (0.7, 0.3, 0.1), (20, 3)):
        angles = kinematics.arm_angles("left", point)
        np.testing.assert_allclose(kinematics.hand_point("left", *angles[:3]), point)
        for name, angle in zip(kinematics.ARM_JOINTS, angles, strict=True):
            world.data.joint(f"left_{name}").qpos = angle
        mujoco.mj_forward(world.model, world.data)
        hand, torso = world.data.body("left_hand"), world.data.body("torso")
        np.testing.assert_allclose(hand.xmat, torso.xmat, atol=1e-9)
        wrist = (hand.xpos - torso.xpos) @ torso.xmat.reshape(3, 3)
        np.testing.assert_allclose(wrist - (0, 0, kinematics.HAND), point)


def test_shadows_are_whole_patches_and_not_speckle(robot):
    world = World(robot, 90_000, Scene("make_bed", "toward"))
    with Renderer(world) as renderer:
        plain, world.shadows = renderer.image("left_wrist").astype(int), True
        shaded = (plain - renderer.image("left_wrist")).max(-1) > 10
    alone = shaded[:, 1:-1] & ~shaded[:, 2:] & ~shaded[:, :-2]
    assert shaded.sum() > 100 and alone.sum() < 0.2 * shaded.sum()


def test_a_box_lies_on_its_dish(robot):
    world = World(robot, 1)
    world.paint(Looks(dict.fromkeys(("thing0", "thing0_inside"), (1, 0, 1)), Light()))
    with Renderer(world) as renderer:
        pixels = renderer.image("front")
    left, top, right, bottom = visible_boxes(world, "front")[0][1] * len(pixels)
    red, green, blue = pixels[int((top + bottom) / 2), int((left + right) / 2)].tolist()
    assert min(red, blue) > green + 80


def test_shadows_only_darken(robot):
    pictures = []
    for shadows in (False, True):
        with Renderer(World(robot, 1, Scene("make_bed", shadows=shadows))) as renderer:
            pictures.append(renderer.image("front").astype(int))
    darker = (pictures[0] - pictures[1]).sum(2)
    assert 0.01 < (darker > 20).mean() < 0.6 and (darker < -20).mean() < 0.01


@pytest.mark.parametrize("name", ["film.mp4", "film.gif"])
def test_a_film_plays(robot, tmp_path, name):
    world = World(robot, 0)
    film = Film(world, tmp_path / name)
    world.command[15] = 0.3
    for _ in range(32):
        world.step()
        film.shoot("move left")
    film.write()
    if name.endswith("gif"):
        assert Image.open(film.path).n_frames == 2
    else:
        with av.open(film.path) as container:
            assert len(list(container.decode(video=0))) == 8


@pytest.mark.parametrize("jump", [0.06, 0.12, 0.18, 0.4, 0.7])
def test_every_servo_settles_after_a_jump_in_its_command(robot, jump):
    """Live, two commands may arrive within one tick."""
    for column, name in enumerate(robot.action_names):
        world = World(robot, 90_001, Scene("bare_kitchen"))
        world.command[column] -= jump / 10 if robot.is_joint[column] else jump
        for _ in range(15):
            world.step()
        before = world.data.joint(name).qvel[0]
        mujoco.mj_step(world.model, world.data)
        assert world.data.joint(name).qvel[0] == pytest.approx(before, abs=0.05), name
