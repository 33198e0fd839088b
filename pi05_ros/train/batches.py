"""Packs a step's examples into tensors, ahead of the trainer."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pi05_ros.data.lerobot import GOAL_NAMES
from pi05_ros.data.reader import Frames
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.fast import Fast
from pi05_ros.model.flow import flow_times
from pi05_ros.policy.tokenizers import PAD
from pi05_ros.train.examples import Example, Examples, View
from pi05_ros.train.mixture import Mixture, Pick, Source
from pi05_ros.train.recipe import Recipe

_AHEAD = 2  # steps
_MAX_OBJECTS = 12  # in one image's heat map
_SHORTEST = 3  # tokens. An answer is fed without its last, and a length of one would be compiled anew, for minutes
_THREADED_PIXELS = 160  # a side; smaller images take less time than a thread's switch

Group = dict[str, Tensor]


class Batch(NamedTuple):
    """One pass's share of a step.

    Attributes:
        pictures: `images` and their `slots`; for the heat map, their `boxes` and `weights`.
        groups: examples of one shape. Each has `views` into the images, a `prompt` and a `weight`, which is
            its share of the whole step; and any of `answer`, `goal`, `actions`, `noise`, `time` and `prefix_steps`.
    """

    pictures: Group
    groups: list[Group]

    def to(self, device: str) -> "Batch":
        moved = [{key: tensor.to(device) for key, tensor in it.items()} for it in (self.pictures, *self.groups)]
        return Batch(moved[0], moved[1:])


class Batches:
    """A step has the same examples however many processes and accumulated passes share it.

    Attributes:
        labels: those of the heat map, and their numbers.
    """

    def __init__(
        self,
        examples: Examples,
        config: NetworkConfig,
        recipe: Recipe,
        sources: Sequence[Source],
        rank: int,
        processes: int,
    ) -> None:
        self._examples, self._config, self._recipe = examples, config, recipe
        datasets = [source.data for source in sources if isinstance(source.data, Frames)]
        self._goals = recipe.goal_weight and any("goal" in frames.arrays for frames in datasets)
        labels = dict.fromkeys(label for frames in datasets for label in frames.labels if recipe.heat_map_weight)
        self.labels = {label: index for index, label in enumerate(labels)}
        self._rank, self._processes = rank, processes
        self._decoders = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8))

    def ahead(self, steps: range, mixture: Mixture, fast: Fast | None) -> Iterator[list[Batch]]:
        with ThreadPoolExecutor(1) as thread:
            coming = (thread.submit(self.step, step, mixture, fast) for step in steps)
            queue = deque(islice(coming, _AHEAD))
            while queue:
                batches = queue.popleft().result()
                queue.extend(islice(coming, 1))
                yield batches

    def step(self, step: int, mixture: Mixture, fast: Fast | None) -> list[Batch]:
        """This process's passes."""
        shapes: dict[tuple[bool, int], list[Pick]] = {}
        for pick in mixture.picks(step):
            shapes.setdefault(self._examples.shape(pick), []).append(pick)
        pieces, batches = self._processes * self._recipe.accumulation, []
        for first in range(0, pieces, self._processes):
            # Sharded weights are fetched together, so each process runs every group, if only on a weightless example.
            groups = [(it[first + self._rank :: pieces], it[0]) for it in shapes.values() if len(it) > first]
            if groups:
                batches.append(self._batch(groups, fast))
        return batches

    def _batch(self, groups: list[tuple[list[Pick], Pick]], fast: Fast | None) -> Batch:
        places: dict[View, int] = {}
        packed, weights = [], []
        for picks, spare in groups:
            examples = [self._examples.make(pick, fast) for pick in picks or [spare]]
            views = np.array([[places.setdefault(view, len(places)) for view in it.views] for it in examples])
            weight = np.full(len(examples), bool(picks) / self._recipe.batch_size, np.float32)
            packed.append(_tensors({"views": views, "weight": weight, **self._group(examples, picks or [spare])}))
            weights.append((views.ravel(), float(weight[0] / views.shape[1])))
        pictures = {"images": self._images(list(places)), "slots": np.array([view.slot for view in places])}
        if self.labels:
            pictures |= self._heat_maps(list(places), weights)
        return Batch(_tensors(pictures), packed)

    def _group(self, examples: list[Example], picks: list[Pick]) -> dict[str, np.ndarray]:
        group, config = {"prompt": _padded([it.prompt for it in examples])}, self._config
        if examples[0].answer:
            group["answer"] = _padded([it.answer for it in examples])
        if self._goals:
            group["goal"] = np.full((len(examples), len(GOAL_NAMES)), np.nan, np.float32)
            for row, goal in zip(group["goal"], (it.goal for it in examples), strict=True):
                if goal is not None:
                    row[: len(goal)] = goal
        if examples[0].actions is None:
            return group
        actions = np.zeros((len(examples), config.horizon, config.action_dim), np.float32)
        for row, example in zip(actions, examples, strict=True):
            assert example.actions is not None
            row[:, : example.actions.shape[1]] = example.actions
        if self._examples.pins:
            group["prefix_steps"] = np.array([it.prefix_steps for it in examples])
        draws, rngs = self._recipe.noise_draws, [np.random.default_rng([pick.seed, 1]) for pick in picks]
        return group | {
            "actions": actions,
            "noise": np.stack([rng.standard_normal((draws, *actions.shape[1:]), np.float32) for rng in rngs], 1),
            "time": flow_times(np.stack([rng.random(draws, np.float32) for rng in rngs], 1)),
        }

    def _images(self, views: list[View]) -> np.ndarray:
        each = self._decoders.map if self._config.vision.image_size > _THREADED_PIXELS else map
        return np.stack(list(each(self._examples.image, views)))

    def _heat_maps(self, views: list[View], weights: list[tuple[np.ndarray, float]]) -> dict[str, np.ndarray]:
        boxes, shares = np.full((len(views), _MAX_OBJECTS, 5), -1, np.float32), np.zeros(len(views), np.float32)
        for places, weight in weights:
            np.add.at(shares, places, weight)
        for index, view in enumerate(views):
            shares[index] *= bool(view.data.labels)
            known = [it for it in self._examples.boxes(view) if it[0] in self.labels]
            for row, (label, edges) in zip(boxes[index], known, strict=False):
                row[0], row[1:] = self.labels[label], edges
        return {"boxes": boxes, "weights": shares}


def _padded(sequences: list[list[int]]) -> np.ndarray:
    length = max(_SHORTEST, *map(len, sequences))
    return np.array([sequence + [PAD] * (length - len(sequence)) for sequence in sequences])


def _tensors(arrays: dict[str, np.ndarray]) -> Group:
    return {key: torch.from_numpy(array) for key, array in arrays.items()}
