"""Finds a bag's episodes, and the words that held at each moment, without reading its images."""

import bisect
import json
import math
from dataclasses import dataclass
from typing import NamedTuple

from pi05_ros import topics
from pi05_ros.data.bags.bag import Bag, Heard
from pi05_ros.data.bags.commands import Commands
from pi05_ros.data.bags.layout import MARK
from pi05_ros.errors import Pi05Error
from pi05_ros.policy.prompts import DONE

_SHORTEST_S = 0.5


class Words(NamedTuple):
    """`verbal`: a person gave the subtask as an override."""

    task: str = ""
    subtask: str = ""
    verbal: bool = False


@dataclass
class Stretch:
    """`failed`: it was marked so, ran into its time limit, or was beyond the model."""

    start_s: float
    end_s: float = math.inf
    failed: bool = False


class _Stretches(list[Stretch]):
    def set(self, going: bool, now_s: float) -> None:
        is_open = bool(self) and self[-1].end_s == math.inf
        if going and not is_open:
            self.append(Stretch(now_s))
        elif is_open and not going:
            self[-1].end_s = now_s


class Timeline:
    """Marks make the episodes if there are any; or else the armed robot's tasks; or else all commands, as `task`.

    Whenever a stop is set, it is no episode.
    """

    def __init__(self, bag: Bag, task: str = "") -> None:
        self.commands = Commands(bag.robot)
        self._bag, self._task = bag, task
        self._times_s, self._words = [-math.inf], [Words()]
        self._marked, self._driven, self._free = _Stretches(), _Stretches(), _Stretches()
        self._stop_when = {it.topic: it.stop_when for it in bag.robot.switches.values()}
        self._pressed: set[str] = set()
        self._armed: bool | None = None
        self._busy, self._first_marked = False, -1
        end_s = -math.inf
        joints = bag.robot.joint_topics  # only to learn how long an episode that was cut short went on
        for stored in bag.stored(
            [*joints, *self.commands.outputs, *self._stop_when, MARK, topics.SUBTASK, topics.STATUS]
        ):
            if stored.topic not in joints:
                self._hear(bag.decode(stored))
            end_s, clear = stored.time_ns * 1e-9, not self._pressed
            self._marked.set(clear and self._first_marked >= 0, end_s)
            self._driven.set(clear and bool(self._armed) and self._busy, end_s)
            self._free.set(clear and self.commands.span_s[0] <= end_s, end_s)
        found = self._marked or (self._free if self._armed is None else self._driven)
        found.set(False, min(end_s, self.commands.span_s[1]) if found is self._free else end_s)
        self.stretches = [it for it in found if it.end_s - it.start_s >= _SHORTEST_S]

    def words(self, time_s: float) -> Words:
        task, subtask, verbal = self._words[bisect.bisect_right(self._times_s, time_s) - 1]
        if not (task := task or self._task or subtask):
            raise Pi05Error(f"{self._bag.path} does not say what its task was; give it with --task")
        return Words(task, subtask or task, verbal)

    def _hear(self, heard: Heard) -> None:
        topic, now_s, message = heard
        if topic in self.commands.outputs:
            self.commands.put(heard)
        elif topic in self._stop_when:
            (self._pressed.add if message.data == self._stop_when[topic] else self._pressed.discard)(topic)
        elif topic == topics.STATUS:
            self._armed = message.armed
            (self._pressed.add if message.estop_latched else self._pressed.discard)(topic)
        elif topic == MARK:
            try:
                self._mark(now_s, **json.loads(message.data))
            except (ValueError, TypeError):
                raise Pi05Error(f"{self._bag.path}: {message.data[:60]!r} is not a mark") from None
        else:
            if message.ended and message.text != DONE and self._driven and self._driven[-1].end_s == math.inf:
                self._driven[-1].failed = True
            if message.task != self._words[-1].task:
                self._driven.set(False, now_s)
            self._busy = bool(message.task or message.text) and not message.ended
            if self._busy:
                self._say(now_s, Words(message.task, message.text, message.source == "override"))

    def _mark(self, now_s: float, kind: str, text: str) -> None:
        if kind == "start":
            self._first_marked = len(self._marked)
            self._say(now_s, Words(text or self._words[-1].task))
        elif kind == "subtask":
            self._say(now_s, Words(self._words[-1].task, text))
        elif self._first_marked >= 0:
            for stretch in self._marked[self._first_marked :]:
                stretch.failed = kind == "failure"
            self._first_marked = -1

    def _say(self, now_s: float, words: Words) -> None:
        self._times_s.append(max(now_s, self._times_s[-1]))
        self._words.append(words)
