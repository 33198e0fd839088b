"""Decides which level runs next, and with which words."""

import itertools
import math
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pi05_ros.errors import Pi05Error, Unreachable
from pi05_ros.policy.prompts import CANNOT, DONE
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.observation import Observation
from pi05_ros.runtime.bound import BoundPolicy
from pi05_ros.runtime.chunking import Chunking

SUBTASK_PERIOD_S = 1.0
OVERRIDE_S = 30.0
DONE_VOTES = 2  # in a row, since one early "done" would abandon the job
_ENDINGS = {
    DONE: "the model said it was done",
    CANNOT: "the model said that it cannot do that",
    "": "it reached its time limit",
}

Observe = Callable[[Sequence[str]], tuple[Observation, float] | None]  # takes the cameras that are wanted
OnPass = Callable[[str, str, Mapping[str, float]], None]  # a task, the high level's answer, and its inputs' stamps
OnEnd = Callable[[bool, str], None]


def is_stop_request(text: str) -> bool:
    """Whether "stop", "halt" or "pause" is among the words. A needless stop costs less than a missed one."""
    return bool(re.search(r"(?<![a-z])(stop|halt|pause)(?![a-z])", text.casefold()))


@dataclass(frozen=True)
class Subtask:
    """What the low level is now told, and by whom. `ended` marks a task's last word."""

    text: str
    source: Literal["model", "override", "prompt", "time_limit", "none"]
    task: str
    ended: bool = False


class Planner:
    """Runs a policy's two levels on one thread. Times are seconds on one steady clock.

    Each `step` does one piece of work: an action pass if one is due, or else one pass toward the next
    subtask. Results go to the two callbacks.
    """

    def __init__(
        self,
        policy: BoundPolicy,
        on_subtask: Callable[[Subtask], None],
        on_chunk: Callable[[Chunk], None],
        *,
        high_level: bool,
        time_limit_s: float,
        chunking: Chunking,
        seed: int | None = None,
        on_pass: OnPass | None = None,
    ) -> None:
        self.chunking = chunking
        self.task = ""
        self.subtask = Subtask("", "none", "")
        self.warning = ""
        self._policy, self._on_subtask, self._on_chunk = policy, on_subtask, on_chunk
        self._high_level, self._time_limit_s = high_level, time_limit_s
        self._seeds = random.Random(seed)
        self._epoch: str | None = None
        self._override_ends_s: float | None = None
        self._decoding: Iterator[str | None] | None = None
        self._on_pass, self._decoding_from = on_pass, dict[str, float]()
        self._votes: list[str] = []
        self._subtask_due_s = -math.inf
        self._time_left_s = time_limit_s
        self._on_end: OnEnd | None = None
        self._chunk_ids = itertools.count(1)
        self._last_step_s: float | None = None

    @property
    def active(self) -> bool:
        return bool(self.task) or self._override_ends_s is not None

    def set_task(self, text: str, time_limit_s: float | None = None, on_end: OnEnd | None = None) -> None:
        """Starts a task; empty text cancels it. Text that the model cannot take raises, and changes nothing.

        `on_end` is told whether the task succeeded, and how it ended. Such a task ends on disarming.
        """
        if text := text.strip():
            self._policy.check_text(text)
        if on_end and not (text and self._epoch):
            raise Pi05Error("the robot is not armed" if text else "the text is empty")
        self._report_end(False, "another task replaced it" if text else "it was cancelled")
        self.task, self._on_end = text, on_end
        self._time_left_s, self._last_step_s = time_limit_s or self._time_limit_s, None
        self._start_afresh()

    def override(self, text: str, now_s: float) -> None:
        """Replaces the subtask for `OVERRIDE_S`; empty text hands back to the high level. Raises like `set_task`."""
        if text := text.strip():
            self._policy.check_text(text)
            if self._epoch is None:
                raise Pi05Error("the robot is not armed")
            self._override_ends_s, self._decoding = now_s + OVERRIDE_S, None
            self._say(Subtask(text, "override", self.task))
        elif self._override_ends_s is not None:
            self._start_afresh()

    def set_epoch(self, epoch: str | None) -> None:
        """The executor's epoch, or None while it is disarmed. A task outlasts disarming; an override does not."""
        if epoch != self._epoch:
            if self._on_end:
                self._report_end(False, "the robot was disarmed")
                self.task = ""
            self._epoch = epoch
            self.chunking.reset()
            self._start_afresh()

    def step(self, observe: Observe, now_s: float) -> bool:
        """Returns whether it ran the network, in which case more work may be waiting."""
        self._keep_time(now_s)
        if self._epoch is None or not self.active:
            return False
        if self.subtask.source != "none" and self.chunking.is_due(now_s):
            return self._act(observe, now_s, self._epoch)
        return self._think(observe, now_s)

    def _keep_time(self, now_s: float) -> None:
        """A task's time runs from when the robot is first armed for it, except during overrides."""
        if self._last_step_s is not None and self._override_ends_s is None:
            self._time_left_s -= now_s - self._last_step_s
        if self._last_step_s is not None or self._epoch is not None:
            self._last_step_s = now_s
        if self._override_ends_s is not None and now_s >= self._override_ends_s:
            self._start_afresh()
        if self.task and self._time_left_s < 0:
            self._end(Subtask("", "time_limit", self.task, ended=True))

    def _act(self, observe: Observe, now_s: float, epoch: str) -> bool:
        if (seen := observe(self._policy.binding.action_cameras)) is None:
            return False
        observation, measured_s = seen
        seed, binding, text = self._seeds.getrandbits(32), self._policy.binding, self.subtask.text
        continuation = self.chunking.continuation(measured_s)
        targets = self._policy.act(observation, text, self._policy.noise(seed), continuation)
        chunk = Chunk(
            binding.action_names,
            self.chunking.finish(targets, continuation),
            measured_s,
            1 / binding.rate_hz,
            epoch,
            id=next(self._chunk_ids),
            subtask=text,
            noise_seed=seed,
            input_stamps_s=observation.stamps_s,
            prefix=continuation.targets if continuation else None,
            delay=continuation.delay if continuation else 0,
        )
        self.chunking.sent(chunk, now_s)
        self._on_chunk(chunk)
        return True

    def _think(self, observe: Observe, now_s: float) -> bool:
        if not self._high_level or self._override_ends_s is not None:
            return False
        if self._decoding is None:
            if now_s < self._subtask_due_s or (seen := observe(self._policy.binding.cameras)) is None:
                return False
            self._subtask_due_s = now_s + SUBTASK_PERIOD_S - 1e-6
            self._decoding_from = dict(seen[0].stamps_s)
            previous = self.subtask.text if self.subtask.source == "model" else ""
            self._decoding = self._policy.subtask_steps(seen[0], self.task, previous)
        try:
            if (text := next(self._decoding)) is None:
                return True
            if self._on_pass:
                self._on_pass(self.task, text, self._decoding_from)
            if not text.isprintable() or "<" in text:
                raise Pi05Error(f"it wrote {text[:60]!r}")
            self._policy.check_text(text)
        except Unreachable:
            self._decoding = None
            raise
        except Pi05Error as error:
            self._decoding, self._votes = None, []
            self.warning = f"the high level gave no usable subtask ({error}), so the low level gets the task"
            self._say(Subtask(self.task, "prompt", self.task))
            return True
        self._decoding, self.warning = None, ""
        self._votes = [*self._votes, text][-DONE_VOTES:]
        if text in (DONE, CANNOT) and self._votes == [text] * DONE_VOTES:
            self._end(Subtask(text, "model", self.task, ended=True))
        elif text not in (DONE, CANNOT):
            self._say(Subtask(text, "model", self.task))
        return True

    def _start_afresh(self) -> None:
        self._override_ends_s, self._decoding, self._votes, self._subtask_due_s = None, None, [], -math.inf
        if self.task and not self._high_level:
            self._say(Subtask(self.task, "prompt", self.task))
        elif self.task or not self.subtask.ended:
            self._say(Subtask("", "none", self.task))

    def _end(self, last_word: Subtask) -> None:
        self.task, self._decoding = "", None
        self._say(last_word)
        self._report_end(last_word.text == DONE, _ENDINGS[last_word.text])

    def _report_end(self, success: bool, how: str) -> None:
        if self._on_end:
            self._on_end(success, how)
        self._on_end = None

    def _say(self, subtask: Subtask) -> None:
        if subtask != self.subtask:
            self.subtask = subtask
            self.chunking.hurry()
            self._on_subtask(subtask)
