"""The progress bar, and the logs for TensorBoard."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from tensorboardX import SummaryWriter
from tqdm import tqdm

T = TypeVar("T")

_LOG_EVERY = 10  # steps
_TERMS = ("text", "fast", "flow", "heat_map", "goal")


class Progress:
    """Close it. Without a `folder` it is silent, as all processes but the first are."""

    def __init__(self, folder: Path | None, first_step: int, steps: int) -> None:
        self._bar = tqdm(initial=first_step, total=steps, unit="step", mininterval=2, disable=not folder)
        # What an interrupted run logged after its last save is dropped.
        self._log = SummaryWriter(str(folder), purge_step=first_step + 1, flush_secs=20) if folder else None
        self._steps, self._means, self._recent = steps, dict[str, float](), list[dict[str, float]]()
        self._waited_s = self._worked_s = 0.0

    def say(self, text: str) -> None:
        if self._log:
            self._bar.write(text)

    def timed(self, batches: Iterable[T]) -> Iterator[T]:
        asked_s = time.perf_counter()
        for batch in batches:
            got_s = time.perf_counter()
            self._waited_s += got_s - asked_s
            yield batch
            self._worked_s += (asked_s := time.perf_counter()) - got_s

    @property
    def waiting_share(self) -> float:
        """Of the steps' time, that spent waiting for data."""
        return self._waited_s / (self._waited_s + self._worked_s) if self._worked_s else 0.0

    def note(self, steps_done: int, figures: dict[str, float]) -> None:
        self._means |= {
            it: 0.98 * self._means.get(it, figures[it]) + 0.02 * figures[it] for it in _TERMS if it in figures
        }
        self._bar.set_postfix(self._means, refresh=False)
        self._bar.update()
        self._recent.append(figures | {"waiting_share": self.waiting_share})
        if steps_done % _LOG_EVERY and steps_done < self._steps:
            return
        for name in sorted({name for it in self._recent for name in it}) if self._log else ():
            values = [it[name] for it in self._recent if name in it]
            assert self._log
            self._log.add_scalar(f"{'loss' if name in _TERMS else 'run'}/{name}", sum(values) / len(values), steps_done)
        self._recent.clear()

    def close(self) -> None:
        self._bar.close()
        if self._log:
            self._log.close()
