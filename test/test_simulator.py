import av
import numpy as np
import pytest
from PIL import Image

from pi05_ros.evaluation.lockstep import LockStep, run_home
from pi05_ros.evaluation.scores import Trial
from pi05_ros.robot.description import load_robot
from pi05_ros.robot.limiter import Limiter
from pi05_ros.sim import kinematics
from pi05_ros.sim.boxes import object_boxes
from pi05_ros.sim.cameras import Renderer
from pi05_ros.sim.expert import Expert
from pi05_ros.sim.gl import mujoco
from pi05_ros.sim.kitchen import SINK_X, generate_kitchen
from pi05_ros.sim.rubric import DishRubric
from pi05_ros.sim.video import Film
from pi05_ros.sim.world import World


def run_expert(world, rubric):
    limiter = Limiter(world.robot, world.state)
    for _ in range(110):
        expert = Expert(world)
        chunk = expert.chunk(expert.subtask())
        for target in chunk[1:11]:
            world.command = limiter.follow(target)
            world.step()
        rubric.update()


def test_a_seed_gives_one_kitchen_and_seeds_differ():
    assert generate_kitchen(3).dishes == generate_kitchen(3).dishes
    kitchens = [generate_kitchen(seed) for seed in range(100)]
    assert np.ptp([kitchen.counter_height for kitchen in kitchens]) > 0.2
    assert np.ptp([kitchen.sink_y for kitchen in kitchens]) > 0.6
    assert {sum(dish.kind == "cup" for dish in kitchen.dishes) for kitchen in kitchens} == {1, 2, 3}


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


@pytest.mark.parametrize(("name", "seed"), [("sim", 1), ("sim", 2), ("sim19", 3)])
def test_the_expert_clears_the_counter(name, seed):
    world = World(load_robot(name), seed)
    rubric = DishRubric(world)
    run_expert(world, rubric)
    assert rubric.progress == 1


def test_without_contact_nothing_is_picked_up(robot):
    world = World(robot, 1)
    rubric = DishRubric(world)
    world.model.geom_conaffinity[world.model.geom_conaffinity == 7] = 3  # dishes no longer touch the fingers
    run_expert(world, rubric)
    assert rubric.progress == 0


def test_a_dish_that_only_fell_into_the_sink_scores_nothing(robot):
    world = World(robot, 0)
    rubric = DishRubric(world)
    world.data.qpos[:2] = (SINK_X, world.kitchen.sink_y)
    for _ in range(50):
        world.step()
        rubric.update()
    assert world.over_sink()[0]
    assert world.dish_positions[0, 2] < world.kitchen.counter_height
    assert rubric.progress == 0


def test_a_box_lies_on_its_dish(robot):
    world = World(robot, 1)
    world.paint(dict.fromkeys(("dish0", "dish0_inside"), (1, 0, 1)))
    with Renderer(world) as renderer:
        pixels = renderer.image("front")
    _, left, top, right, bottom = object_boxes(world)[0, 0] * len(pixels)
    red, green, blue = pixels[int((top + bottom) / 2), int((left + right) / 2)].tolist()
    assert min(red, blue) > green + 80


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


def test_the_bundled_model_cleans_unseen_kitchens_and_needs_its_eyes():
    def run(seed, blind=False):
        return run_home(Trial(blind=blind), seed)

    results = [run(seed) for seed in range(90_000, 90_005)]
    assert np.mean([result.progress for result in results]) >= 0.8
    assert sum(result.said_done for result in results) >= 3
    assert run(90_000, blind=True).progress < 0.2


@pytest.mark.parametrize("kind", ["cup", "bowl"])
def test_the_bundled_model_picks_up_the_kind_it_is_told_to(policy, robot, kind):
    picked = []
    for seed in range(90_000, 90_005):
        run = LockStep(policy, robot, seed, Trial())
        run.tick(), run.tick()
        run.planner.override(f"pick up the {kind}", run.now_s)
        while run.now_s < 12 and not run.rubric.picked:
            run.tick()
        run.close()
        picked += [run.world.kitchen.dishes[index].kind for index in run.world.held().values()]
    assert set(picked) == {kind}
    assert len(picked) >= 3
