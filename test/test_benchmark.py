"""The homes, the rubrics and the report. The expert shows that each task can be done."""

import json

import numpy as np
import pytest

from pi05_ros.cli import main
from pi05_ros.evaluation.scores import Result, interval
from pi05_ros.robot.description import load_robot
from pi05_ros.robot.limiter import Limiter
from pi05_ros.scenes import Scene
from pi05_ros.sim.bedroom import PILLOW_XS
from pi05_ros.sim.expert import Expert
from pi05_ros.sim.homes import generate_home, task_prompt
from pi05_ros.sim.rubric import Rubric
from pi05_ros.sim.things import SEEN_ITEMS, UNSEEN_ITEMS
from pi05_ros.sim.world import World


def run_expert(world, seconds=60, words=lambda expert, rubric: expert.subtask()):
    """Returns the rubric, and each subtask as it began."""
    limiter, rubric, said = Limiter(world.robot, world.state), Rubric(world), []
    while world.data.time < seconds and said[-3:] != ["done"] * 3:
        expert = Expert(world)
        said.append(words(expert, rubric))
        for target in expert.chunk(said[-1], 11)[1:]:
            world.command = limiter.follow(target)
            world.step()
        rubric.update()
    return rubric, list(dict.fromkeys(said))


def drop(world, index, x, y, z):
    world.data.joint(world.model.body(f"thing{index}").jntadr[0]).qpos[:3] = (x, y, z)
    for _ in range(50):
        world.step()


@pytest.mark.parametrize(
    ("task", "name", "facing", "points"),
    [
        ("bare_kitchen", "sim", "any", 8),
        ("dishes_in_sink", "sim19", "toward", 8),
        ("item_in_drawer", "sim", "away", 4),
        ("clean_kitchen", "sim", "toward", 12),
        ("laundry_in_basket", "sim19", "away", 3),
        ("make_bed", "sim", "toward", 5),
        ("clean_bedroom", "sim19", "toward", 8),
        ("follow_language", "sim", "away", 2),
    ],
)
def test_nothing_is_earned_at_the_start_and_the_expert_earns_it_all(task, name, facing, points):
    world = World(load_robot(name), 3, Scene(task, facing))
    assert [earned for _, earned in Rubric(world).points()] == [False] * points
    rubric, said = run_expert(world)
    assert (rubric.progress, rubric.missed, said[-1]) == (1, "", "done")
    assert (said[0] == "turn around") == (facing == "away")


@pytest.mark.parametrize("task", ["dishes_in_sink", "item_in_drawer", "clean_bedroom"])
def test_without_contact_nothing_is_earned(robot, task):
    world = World(robot, 1, Scene(task, "toward"))
    world.model.geom_contype[world.model.geom_contype == 4] = 0  # the fingers no longer touch things
    assert run_expert(world, seconds=10)[0].progress == 0


@pytest.mark.parametrize(("task", "place"), [("bare_kitchen", "sink"), ("laundry_in_basket", "basket")])
def test_what_only_fell_into_its_place_earns_nothing(robot, task, place):
    world = World(robot, 0, Scene(task))
    drop(world, 0, *world.home.places[place][:3])
    assert world.over(place)[0] and world.positions[0, 2] < world.home.places[place].z
    assert Rubric(world).progress == 0


def test_a_drawer_that_is_closed_empty_earns_only_its_opening(robot):
    world = World(robot, 3, Scene("item_in_drawer", "toward"))
    rubric, _ = run_expert(world, 12, lambda *_: "open the drawer" if world.data.time < 6 else "close the drawer")
    assert world.drawer_opening < 0.03
    assert (rubric.progress, rubric.missed) == (0.25, "the item was not picked up")


def test_only_the_first_item_picked_up_counts_as_following(robot):
    world = World(robot, 3, Scene("follow_language", "toward"))
    other = f"pick up the {world.home.things[1].kind}"
    rubric, _ = run_expert(world, words=lambda expert, rubric: expert.subtask() if rubric.picked else other)
    assert (rubric.placed, rubric.progress, rubric.missed) == (2, 0, "another item was picked up first")


def test_the_expert_picks_up_again_what_was_dropped(robot):
    world = World(robot, 3, Scene("laundry_in_basket", "toward"))
    start = world.positions[0]
    while not world.held():
        run_expert(world, world.data.time + 0.1)
    drop(world, 0, start[0] - 0.1, start[1], 0.2)
    assert not world.held()
    assert run_expert(world)[0].progress == 1


@pytest.mark.parametrize(("task", "kinds"), [("follow_language", SEEN_ITEMS), ("follow_language_unseen", UNSEEN_ITEMS)])
def test_the_named_item_is_the_farthest_of_five_kinds(task, kinds):
    named = set()
    for seed in range(40):
        home, _ = generate_home(Scene(task, "toward"), seed)
        assert len({thing.kind for thing in home.things}) == 5
        assert np.argmax([np.hypot(it.x - home.start[0], it.y - home.start[1]) for it in home.things]) == home.named
        named.add(task_prompt(Scene(task), seed))
    assert named == {f"put the {kind} in the sink" for kind in kinds}


def test_the_robot_starts_turned_away_in_about_a_quarter_of_homes():
    headings = [generate_home(Scene("make_bed"), seed)[0].start[2] for seed in range(200)]
    assert np.mean(np.cos(headings) < 0) == pytest.approx(0.25, abs=0.08)


def test_the_interval_is_wilson_s():
    assert interval([1] * 8 + [0] * 2) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert interval([1.0] * 50) == pytest.approx((0.9286, 1), abs=1e-4)


def test_the_report_breaks_down_failures_and_films_each_home(tmp_path, capsys):
    assert (
        main(
            ["eval", "--episodes", "1", "--seed", "90000", "--prompt=make the bed", "--videos", str(tmp_path), "--json"]
        )
        == 0
    )
    report = json.loads(capsys.readouterr().out)
    assert (report["success"], report["failures"]) == (0, {"a cup was not picked up (gave up or ran out of time)": 1})
    assert [path.name for path in tmp_path.iterdir()] == ["dishes_in_sink_90000.mp4"]


@pytest.mark.parametrize(("past_m", "again"), [(-0.2, True), (-0.05, False), (0.08, False)])
def test_the_expert_goes_back_only_to_a_blanket_that_falls_well_short(robot, past_m, again):
    world = World(robot, 3, Scene("make_bed", "toward"))
    head = world.home.places["head"]
    for index, x in zip(world.home.indices("pillow"), PILLOW_XS, strict=True):
        world.data.joint(world.model.body(f"thing{index}").jntadr[0]).qpos[:2] = x, head.y
    world.data.joint("blanket_y").qpos = world.blanket_shortfall + past_m
    world.park(*world.home.lookout)
    assert world.blanket_shortfall == pytest.approx(-past_m)
    assert Expert(world).subtask() == ("straighten the blanket" if again else "done")


def test_a_failure_says_that_the_executor_stopped_the_robot():
    result = Result(0, 0.0, 0, 0, "a cup was not picked up", [], said_done=False, seconds=1.0, stopped="told to stop")
    assert result.failure == "a cup was not picked up (stopped)"
