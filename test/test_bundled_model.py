"""What the bundled weights can do, in lock step, in homes that they were not trained on."""

from contextlib import closing

import numpy as np
import pytest

from pi05_ros.evaluation.lockstep import LockStep, run_home
from pi05_ros.evaluation.scores import Trial
from pi05_ros.policy.prompts import CANNOT
from pi05_ros.scenes import Scene

HOMES = range(90_000, 90_003)
BARE = Scene("bare_kitchen")


@pytest.mark.parametrize(("task", "name"), [("clean_kitchen", "sim"), ("clean_bedroom", "sim19")])
def test_it_cleans_both_rooms_with_either_robot(task, name):
    # Rounding differs between processors and grows through contact, so no one home is certain.
    results = (run_home(Trial(Scene(task), robot=name, time_limit_s=50), seed) for seed in range(90_001, 90_007))
    assert any(result.progress > 0.85 and result.said_done for result in results)


def test_it_cleans_bare_kitchens():
    results = [run_home(Trial(BARE), seed) for seed in range(90_000, 90_005)]
    assert np.mean([result.progress for result in results]) >= 0.8
    assert sum(result.said_done for result in results) >= 3


@pytest.mark.parametrize("kind", ["cup", "bowl"])
def test_it_picks_up_the_kind_it_is_told_to(policy, robot, kind):
    picked = []
    for seed in range(90_000, 90_005):
        with closing(LockStep(policy, robot, seed, Trial(BARE))) as run:
            run.tick(), run.tick()
            run.planner.override(f"pick up the {kind}", run.now_s)
            while run.now_s < 12 and not run.rubric.picked:
                run.tick()
        picked += [run.world.home.things[index].kind for index in run.world.held().values()]
    assert set(picked) == {kind}
    assert len(picked) >= 3


def test_it_needs_its_eyes():
    assert run_home(Trial(blind=True, time_limit_s=10), HOMES[0]).progress == 0


def test_an_override_sends_it_to_another_item(policy, robot):
    trial, obeyed = Trial(Scene("follow_language", "toward")), 0
    for seed in HOMES:
        with closing(LockStep(policy, robot, seed, trial)) as run:
            home = run.world.home
            other = (home.named + 1) % len(home.things)
            run.planner.set_task(trial.prompt_for(seed))
            while run.now_s < 15 and not run.rubric.picked:
                run.tick()
                if 1 < run.now_s < 1.1:
                    run.planner.override(f"pick up the {home.things[other].kind}", run.now_s)
        obeyed += run.rubric.order == [other]
    assert obeyed >= 2


@pytest.mark.parametrize("prompt", ["Please tidy the kitchen!", "could you please clean up my kitchen now?"])
def test_it_takes_rewordings(policy, observation, prompt):
    assert policy.subtask(observation, prompt).startswith("pick up the")


@pytest.mark.parametrize("prompt", ["cook dinner", "put the bed in the sink", "make the bed"])
def test_it_says_when_a_prompt_is_beyond_it_and_stays_still(policy, robot, prompt):
    with closing(LockStep(policy, robot, HOMES[0], Trial(Scene(facing="toward")))) as run:
        start = run.world.base_pose
        run.planner.set_task(prompt)
        while run.now_s < 1.5:
            run.tick()
    assert (run.planner.subtask.text, run.planner.active) == (CANNOT, False)
    np.testing.assert_allclose(run.world.base_pose, start, atol=1e-3)
