"""Turns bags into the episodes of a LeRobot dataset."""

import bisect
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from pi05_ros.data.bags.bag import Bag
from pi05_ros.data.bags.labels import Labels
from pi05_ros.data.bags.sampling import observations
from pi05_ros.data.bags.timeline import Stretch, Timeline
from pi05_ros.data.lerobot import HORIZON, IMAGE_PREFIX, Episode, encode_image, floats, image_feature, robot_features
from pi05_ros.errors import Pi05Error

_PIECE_BYTES = 8 << 20
_LEAD_S = 0.5  # a command from just before an episode still holds in it


class Found(NamedTuple):
    bag: Bag
    timeline: Timeline
    stretch: Stretch


class Conversion:
    """Attributes:
    found: every episode, in order. Their numbers are those that a labels file uses.
    features: the dataset's columns. The images' sizes are filled in from the first frame.
    """

    def __init__(self, paths: Sequence[Path], robot: str, task: str, labels: Path | None, fps: int) -> None:
        bags = [Bag(path, robot) for path in paths]
        self.robot, self._fps = bags[0].robot, fps
        self.found: list[Found] = []
        for bag in bags:
            if any(getattr(bag.robot, key) != getattr(self.robot, key) for key in ("name", "action_names", "rate_hz")):
                raise Pi05Error(f"{bag.path} and {bags[0].path} are of different robots")
            timeline = Timeline(bag, task)
            self.found += [Found(bag, timeline, stretch) for stretch in timeline.stretches]
        if not self.found:
            raise Pi05Error("there is no episode: nothing was marked, and the robot was never commanded while armed")
        self._labels = Labels(labels, len(self.found))
        # A dataset has every camera in every frame.
        self._cameras = [name for name, camera in self.robot.cameras.items() if not camera.optional]
        self.features: dict[str, dict[str, Any]] = robot_features(self.robot) | {"verbal": floats([1])}

    def keeps(self, number: int) -> bool:
        return self._labels.verdicts.get(number, not self.found[number].stretch.failed)

    def listing(self) -> Iterator[str]:
        """Each episode, and its subtasks as the lines of a labels file."""
        for number, (bag, timeline, stretch) in enumerate(self.found):
            length_s, task = stretch.end_s - stretch.start_s, timeline.words(stretch.start_s).task
            yield f"# {bag.path.name}, {length_s:.1f} s: {task!r}" + ("" if self.keeps(number) else " (left out)")
            tenths = [timeline.words(stretch.start_s + tenth / 10).subtask for tenth in range(int(10 * length_s) + 1)]
            edges = [0, *(at for at in range(1, len(tenths)) if tenths[at] != tenths[at - 1]), len(tenths)]
            yield from (f"# {number} {a / 10}-{b / 10} {' '.join(tenths[a].split())}" for a, b in pairwise(edges))

    def episodes(self) -> Iterator[Episode]:
        """In pieces, so that an episode need not fit in memory. Stale input splits one."""
        gaps: Counter[str] = Counter()
        kept = [number for number in range(len(self.found)) if self.keeps(number)]
        total = sum(len(self._times_s(number)) for number in kept)
        with tqdm(total=total, unit="frame", delay=1, mininterval=1) as progress:
            for bag in dict.fromkeys(self.found[number].bag for number in kept):
                yield from self._pieces(bag, [it for it in kept if self.found[it].bag is bag], gaps, progress)
        if not progress.n - sum(gaps.values()):
            raise Pi05Error(
                f"no frame is usable: {next(iter(gaps), 'every episode is left out, or has no sensor data')}"
            )
        if gaps:
            logging.getLogger("pi05_ros").warning(
                f"left out {sum(gaps.values())} frames, first because {next(iter(gaps))}"
            )

    def _times_s(self, number: int) -> np.ndarray:
        stretch = self.found[number].stretch
        return stretch.start_s + np.arange(int((stretch.end_s - stretch.start_s) * self._fps)) / self._fps

    def _pieces(self, bag: Bag, numbers: list[int], gaps: Counter[str], progress: Any) -> Iterator[Episode]:
        starts_s = [self.found[number].stretch.start_s for number in numbers]
        piece, size, current = Episode(defaultdict(list), [], []), 0, -1
        for now_s, seen in observations(bag, self._cameras, (it for number in numbers for it in self._times_s(number))):
            progress.update()
            number = numbers[bisect.bisect_right(starts_s, now_s) - 1]
            if isinstance(seen, str):
                gaps[next(iter(gaps), seen)] += 1
                current = -1
                continue
            if number != current or size > _PIECE_BYTES:
                yield from [piece] if piece.tasks else []
                piece, size = Episode(defaultdict(list), [], [], continues=number == current), 0
            current = number
            size += self._add_frame(piece, number, now_s, *seen)
        yield from [piece] if piece.tasks else []

    def _add_frame(self, piece: Episode, number: int, now_s: float, observation: Any, measured_s: float) -> int:
        bag, timeline, stretch = self.found[number]
        # Past the episode's end, its last action repeats.
        times_s = np.minimum(measured_s + np.arange(HORIZON) * self.robot.period_s, stretch.end_s)
        chunk = timeline.commands.at(times_s, stretch.start_s - _LEAD_S, observation.state)
        task, subtask, verbal = timeline.words(now_s)
        relabelled = self._labels.subtask(number, now_s - stretch.start_s)
        row = {"observation.state": observation.state, "action": chunk[0], "action_chunk": chunk}
        row["verbal"] = [verbal and relabelled is None]
        for name, image in observation.images.items():
            shape = self.features.setdefault(IMAGE_PREFIX + name, image_feature(image.shape))["shape"]
            if list(image.shape) != shape:
                raise Pi05Error(f"{bag.path}: the camera {name} changes from {shape} to {list(image.shape)}")
            row[IMAGE_PREFIX + name] = encode_image(image)
        piece.add(row, task, relabelled or subtask)
        return sum(len(row[IMAGE_PREFIX + name]) for name in observation.images) + chunk.nbytes
