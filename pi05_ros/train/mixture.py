"""The paper's six kinds of data, and which rows of them make each step's batch."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pi05_ros.data.captions import Captions
from pi05_ros.data.pictures import Fit
from pi05_ros.data.reader import Frames
from pi05_ros.errors import Pi05Error
from pi05_ros.train.recipe import ACTION_KINDS, KINDS, Entry, Recipe, Stage

_STEADY_COUNT = 2


@dataclass(frozen=True, eq=False)
class Source:
    """One dataset, as one kind of data. `rows` are those that serve, if not all do."""

    kind: str
    entry: Entry
    data: Frames | Captions
    rows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.data if self.rows is None else self.rows)

    @property
    def robot(self) -> str:
        assert isinstance(self.data, Frames)
        return self.entry.robot or self.data.robot


class Pick(NamedTuple):
    """`seed` settles everything else that is random about the example."""

    source: Source
    row: int
    seed: int


def open_sources(recipe: Recipe, fit: Fit) -> list[Source]:
    """Unless they are listed, subtasks and verbal instructions are whichever the home robots' datasets hold."""

    @cache
    def frames(path: Path, cameras: tuple[str, ...]) -> Frames:
        return Frames(path, fit, cameras)

    sources = []
    for kind in KINDS:
        implied = kind in ("subtasks", "verbal") and kind not in recipe.data
        listed = [entry for it in (("mobile", "static") if implied else (kind,)) for entry in recipe.data.get(it, ())]
        for entry in listed:
            data = Captions(entry.path, fit) if kind == "web" else frames(entry.path, entry.cameras)
            rows = _labelled(data, kind) if isinstance(data, Frames) and kind not in ACTION_KINDS else None
            if len(source := Source(kind, entry, data, rows)):
                sources.append(source)
            elif not implied:
                raise Pi05Error(f"data.{kind}: {entry.path} has no frame with a {kind.removesuffix('s')} label")
    return sources


def _labelled(frames: Frames, kind: str) -> np.ndarray:
    arrays = frames.arrays
    if kind == "subtasks":
        return np.flatnonzero(arrays["task"] != arrays["subtask"])
    return np.flatnonzero(arrays.get("verbal", ()))


class Mixture:
    """Attributes:
    shares: of the batch, for each source in use. A kind's weight is split by size among its datasets.
    """

    def __init__(self, sources: list[Source], stage: Stage, recipe: Recipe) -> None:
        self._recipe, weights = recipe, {str(kind): weight for kind, weight in (stage.mixture or {}).items()}
        sizes = {source: len(source) * source.entry.weight for source in sources if weights.get(source.kind)}
        totals = {
            kind: sum(size for it, size in sizes.items() if it.kind == kind) for kind in {it.kind for it in sizes}
        }
        if not totals.keys() & set(ACTION_KINDS):
            raise Pi05Error("a stage has no actions to learn; give --dataset, or mix in mobile, static or lab data")
        whole = sum(weights[kind] for kind in sorted(totals))
        self.shares = {it: weights[it.kind] / whole * size / totals[it.kind] for it, size in sizes.items()}

    def __str__(self) -> str:
        shares = {kind: sum(share for it, share in self.shares.items() if it.kind == kind) for kind in KINDS}
        return ", ".join(f"{share:.0%} {kind}" for kind, share in shares.items() if share)

    def picks(self, step: int) -> list[Pick]:
        """They depend only on the seed and `step`, so a resumed run sees what an unbroken one would."""
        rng, size = np.random.default_rng([self._recipe.seed, step]), self._recipe.batch_size
        expected = size * np.array(list(self.shares.values()))
        # Steady counts keep the shapes steady, but would round a rare source away.
        edges = np.minimum(expected.cumsum() + (0.5 if expected.min() >= _STEADY_COUNT else rng.random()), size)
        counts = np.diff([0, *edges[:-1].astype(int), size])
        drawn = {it: rng.integers(len(it), size=count) for it, count in zip(self.shares, counts, strict=True)}
        rows = {it: places if it.rows is None else it.rows[places] for it, places in drawn.items()}
        seeds = {it: rng.integers(2**63, size=len(some)) for it, some in rows.items()}
        for labels in (it for it in rows if it.kind == "subtasks" and 2 * len(it) > len(it.data)):
            # A frame that teaches both levels goes through the vision tower once.
            for actions in (it for it in rows if it.kind in ACTION_KINDS and it.data is labels.data):
                shared = min(len(rows[actions]), len(rows[labels]))
                rows[actions][:shared], seeds[actions][:shared] = rows[labels][:shared], seeds[labels][:shared]
        return [Pick(it, *pair) for it in rows for pair in zip(rows[it].tolist(), seeds[it].tolist(), strict=True)]
