from types import SimpleNamespace

import numpy as np
import pytest

from pi05_ros import Observation, Pi05Error
from pi05_ros.runtime.chunking import Chunking
from pi05_ros.runtime.planner import Planner, is_stop_request


class Script:
    """A planner over a policy that says what the test tells it to, a word a step."""

    binding = SimpleNamespace(action_names=("joint",), rate_hz=50, cameras=(), action_cameras=())

    def __init__(self, high_level=True, time_limit_s=100.0):
        self.says, self.now, self.asked = "pick up the cup", 0.0, 0
        self.subtasks, self.chunks = [], []
        self.planner = Planner(
            self,
            self.subtasks.append,
            self.chunks.append,
            high_level=high_level,
            time_limit_s=time_limit_s,
            chunking=Chunking(),
        )
        self.planner.set_epoch("first")
        self.planner.set_task("clean")

    def check_text(self, text):
        if not text or "gibberish" in text:
            raise Pi05Error("unknown word")

    def noise(self, seed):
        return seed

    def act(self, observation, subtask, noise, continuation):
        return np.zeros((50, 1))

    def subtask_steps(self, observation, task, previous):
        self.asked += 1
        yield from (None for _ in self.says.split())
        yield self.says

    def step(self):
        return self.planner.step(lambda _: (Observation({}, np.zeros(1)), self.now), self.now)

    def run(self, seconds):
        for _ in range(round(seconds / 0.02)):
            while self.step():
                pass
            self.now += 0.02
        return self.planner.subtask


def test_each_level_keeps_its_rate_while_nothing_changes():
    script = Script()
    script.run(3)
    assert (script.asked, len(script.chunks)) == (3, 15)
    assert [subtask.text for subtask in script.subtasks] == ["", "pick up the cup"]
    assert {(chunk.subtask, chunk.epoch) for chunk in script.chunks} == {("pick up the cup", "first")}


def test_an_action_pass_does_not_wait_for_a_subtask_to_finish():
    script = Script()
    script.run(1)
    script.says = "put the cup in the sink"
    script.step(), script.step()
    script.now += 0.2
    before = len(script.chunks)
    script.step()
    assert len(script.chunks) == before + 1
    assert script.planner.subtask.text == "pick up the cup"


def test_an_override_acts_at_once_and_repeating_it_only_extends_it():
    script = Script()
    script.run(0.14)
    script.planner.override("move left", script.now)
    script.step()
    assert script.chunks[-1].subtask == "move left"
    script.run(20)
    said = len(script.subtasks)
    script.planner.override("move left", script.now)
    assert script.run(29).source == "override"
    assert len(script.subtasks) == said
    assert script.run(2).source == "model"


@pytest.mark.parametrize(
    "ending",
    [
        lambda planner: planner.override(" ", 0),
        lambda planner: planner.set_task("tidy"),
        lambda planner: (planner.set_epoch(None), planner.set_epoch("second")),
    ],
)
def test_an_override_ends_on_empty_text_a_new_task_or_disarming(ending):
    script = Script()
    script.planner.override("move left", 0)
    ending(script.planner)
    assert script.run(0.1).source == "model"


def test_a_disarmed_robot_is_not_planned_for_and_takes_no_override():
    script = Script()
    script.planner.set_epoch(None)
    with pytest.raises(Pi05Error, match="not armed"):
        script.planner.override("move left", 0)
    script.run(2)
    assert not script.chunks


def test_refused_text_leaves_the_running_task_alone():
    script = Script()
    script.run(0.1)
    for request in (script.planner.set_task, lambda text: script.planner.override(text, 0)):
        with pytest.raises(Pi05Error):
            request("gibberish")
    assert (script.planner.task, script.run(0.1).text) == ("clean", "pick up the cup")


def test_a_task_ends_only_when_the_model_says_done_twice_running():
    script = Script()
    for script.says in ("pick up the cup", "done", "pick up the cup", "done"):
        assert not script.run(1).ended
    assert script.run(1).ended
    assert not script.planner.active
    assert all(chunk.subtask != "done" for chunk in script.chunks)


def test_the_time_limit_runs_from_arming_and_pauses_for_overrides():
    script = Script()
    script.planner.set_epoch(None)
    script.planner.set_task("clean", time_limit_s=2)
    script.run(5)
    script.planner.set_epoch("second")
    script.planner.override("move left", script.now)
    script.run(5)
    script.planner.set_epoch(None)
    assert not script.run(1.9).ended
    assert script.run(0.2).source == "time_limit"


@pytest.mark.parametrize(
    ("event", "outcome"),
    [
        (lambda script: setattr(script, "says", "done"), (True, "the model said it was done")),
        (lambda script: setattr(script, "says", "i cannot do that"), (False, "the model said that it cannot do that")),
        (lambda script: script.run(10), (False, "it reached its time limit")),
        (lambda script: script.planner.set_task(""), (False, "it was cancelled")),
        (lambda script: script.planner.set_task("tidy"), (False, "another task replaced it")),
        (lambda script: script.planner.set_epoch(None), (False, "the robot was disarmed")),
    ],
)
def test_whoever_asked_for_a_task_hears_once_how_it_ended(event, outcome):
    script, heard = Script(), []
    script.planner.set_task("clean", 5, lambda *end: heard.append(end))
    event(script)
    script.run(3)
    assert heard == [outcome]
    assert script.planner.task != "clean"


@pytest.mark.parametrize("junk", ["<unused43>", "", "a\x00b"])
def test_junk_never_reaches_the_low_level(junk):
    script = Script()
    script.says = junk
    script.run(1)
    assert {chunk.subtask for chunk in script.chunks} == {"clean"}
    assert "no usable subtask" in script.planner.warning


def test_without_a_high_level_the_prompt_is_passed_on():
    script = Script(high_level=False)
    assert script.run(1).source == "prompt"
    assert (script.asked, script.chunks[-1].subtask) == (0, "clean")


@pytest.mark.parametrize("text", ["stop", "STOP!", " Halt.", "please pause", "no, stop now", "stop_now"])
def test_stop_is_heard_however_it_is_typed(text):
    assert is_stop_request(text)


def test_stop_is_not_heard_inside_another_word():
    assert not is_stop_request("pick up the stopwatch from the asphalt")
