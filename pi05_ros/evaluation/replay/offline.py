"""Computes a bag's chunks and subtasks again, from the very inputs that each was made from."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pi05_ros import topics
from pi05_ros.data.bags.bag import Bag, Heard
from pi05_ros.data.bags.sampling import observations
from pi05_ros.data.bags.storage import Stored
from pi05_ros.errors import Pi05Error
from pi05_ros.policy.continuation import Continuation
from pi05_ros.robot.inputs import Inputs
from pi05_ros.robot.messages import chunk_rows, stamp_seconds
from pi05_ros.robot.observation import Observation
from pi05_ros.runtime.bound import BoundPolicy
from pi05_ros.runtime.chunking import ACTION_PERIOD_S, FADE_STEPS
from pi05_ros.runtime.planner import SUBTASK_PERIOD_S

_TICK_S = 1e-5  # stamps have been through a float, and are matched to this
_PATIENCE_S = 5.0  # for the other inputs of a pass, once one has come


@dataclass
class Differences:
    """Attributes:
    chunks: for each, its time and each dimension's largest difference, in the robot's units.
    subtasks: for each, its time, the one expected and the one written.
    skipped: passes whose inputs the bag lacks.
    """

    chunks: list[tuple[float, np.ndarray]] = field(default_factory=list)
    subtasks: list[tuple[float, str, str]] = field(default_factory=list)
    skipped: int = 0

    def add_chunk(self, time_s: float, expected: np.ndarray, computed: np.ndarray) -> None:
        rows = min(len(expected), len(computed))
        largest = np.abs(expected[:rows] - computed[:rows]).max(0, initial=0)
        self.chunks.append((time_s, np.nan_to_num(largest, nan=np.inf)))


def against_the_recording(bag: Bag, policy: BoundPolicy, writes_subtasks: bool) -> Iterator[Differences]:
    """Yields the same tally after each pass, and at the end."""
    found, mode = Differences(), bag.session.chunking if bag.session else "auto"
    passes = list(bag.stored([topics.CHUNK, *[topics.SUBTASK_PASS] * writes_subtasks]))
    found.skipped = len(passes)
    for (topic, time_s, message), seen in recorded_inputs(bag, passes):
        found.skipped -= 1
        if topic == topics.SUBTASK_PASS:
            found.subtasks.append((time_s, message.text, _subtask(policy, seen, message.task, message.text)))
        else:
            if tuple(message.names) != bag.robot.action_names:
                raise Pi05Error(f"{bag.path}: its chunks are of {', '.join(message.names)}, which is not this robot")
            prefix = chunk_rows(message.prefix, message.names)
            continuation = Continuation(prefix, message.delay, mode) if len(prefix) else None
            targets = policy.act(seen, message.subtask, policy.noise(message.noise_seed), continuation)
            own = min(message.delay + FADE_STEPS, len(prefix))  # earlier rows are partly the chunk before's
            found.add_chunk(time_s, chunk_rows(message.targets, message.names)[own:], targets[own:])
        yield found
    yield found


def against_another(
    bag: Bag, policy: BoundPolicy, other: BoundPolicy, prompt: str, writes_subtasks: bool
) -> Iterator[Differences]:
    """Both see the bag's sensors at the planner's pace, with the same noise and the other's subtask."""
    found, subtask = Differences(), prompt
    start_s = next((it.time_s for it in bag.read(bag.sensors)), 0.0)
    cameras = tuple(dict.fromkeys((*policy.binding.cameras, *other.binding.cameras)))
    for step, (time_s, sample) in enumerate(observations(bag, cameras, itertools.count(start_s, ACTION_PERIOD_S))):
        if isinstance(sample, str):
            found.skipped += 1
            continue
        if writes_subtasks and (not found.subtasks or time_s - found.subtasks[-1][0] >= SUBTASK_PERIOD_S):
            subtask, ours = (_subtask(it, sample[0], prompt, "") for it in (other, policy))
            found.subtasks.append((time_s, subtask, ours))
        found.add_chunk(time_s, *(it.act(sample[0], subtask, it.noise(step), None) for it in (other, policy)))
        yield found
    yield found


def recorded_inputs(bag: Bag, passes: list[Stored]) -> Iterator[tuple[Heard, Observation]]:
    """Each pass whose inputs are all in the bag, with its observation. Only frames that are awaited are decoded."""
    awaited: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, (_, _, message) in enumerate(map(bag.decode, passes)):
        for name, stamp in zip(message.input_names, message.input_stamps, strict=False):
            if stamp_seconds(stamp):
                awaited[name, round(stamp_seconds(stamp) / _TICK_S)].append(index)
    cameras = {camera.topic: name for name, camera in bag.robot.cameras.items()}
    inputs = Inputs(bag.robot, list(cameras.values()))
    gathering: dict[int, tuple[float, dict[str, Any]]] = {}
    for heard in bag.read(bag.sensors):
        bag.feed(inputs, heard)
        name = cameras.get(heard.topic, "state" if heard.topic in bag.robot.joint_topics else "")
        tick = round(stamp_seconds(heard.message.header.stamp) / _TICK_S)
        for index in [it for near in (tick - 1, tick, tick + 1) for it in awaited.pop((name, near), ())]:
            values = gathering.setdefault(index, (heard.time_s, {}))[1]
            values[name] = inputs.state if name == "state" else inputs.picture(name)
            whole = bag.decode(passes[index])
            if len(values) == len(whole.message.input_names):
                del gathering[index]
                state = values.pop("state", None)
                if state is not None and np.isfinite(state).all() and all(it is not None for it in values.values()):
                    yield whole, Observation(values, state, base_velocity=inputs.base_velocity)
        gathering = {index: it for index, it in gathering.items() if heard.time_s - it[0] < _PATIENCE_S}


def _subtask(policy: BoundPolicy, seen: Observation, task: str, draft: str) -> str:
    return next(text for text in policy.subtask_steps(seen, task, draft) if text is not None)
