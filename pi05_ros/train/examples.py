"""Turns a picked row into an example, through the same normalisation and prompts that serve."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pi05_ros.data.captions import Captions
from pi05_ros.data.lerobot import STATE
from pi05_ros.data.reader import Frames
from pi05_ros.model.fast import Fast
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.prompts import clean_text
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import EOS, WordTokenizer
from pi05_ros.train import texts
from pi05_ros.train.augment import Augmentation
from pi05_ros.train.mixture import Pick
from pi05_ros.train.recipe import ACTION_KINDS, Recipe

FIRST_FAST_TOKEN = EOS + 1  # in the table of their own that FAST tokens have


class View(NamedTuple):
    """One image, with the seed of its augmentation."""

    data: Frames | Captions
    row: int
    camera: str
    slot: int
    seed: int


class Example(NamedTuple):
    """`answer` is text, or FAST tokens if there are `actions`; it ends in EOS, or is empty."""

    views: tuple[View, ...]
    prompt: list[int]
    answer: list[int]
    actions: np.ndarray | None = None
    prefix_steps: int = 0
    goal: np.ndarray | None = None


class Examples:
    def __init__(self, checkpoint: Checkpoint, specs: dict[str, PolicySpec], recipe: Recipe) -> None:
        self._robots = {name: replace(checkpoint, spec=spec) for name, spec in specs.items()}
        self._config, self._tokenizer, self._recipe = checkpoint.network, checkpoint.tokenizer, recipe
        self.pins = any(spec.max_pinned_steps for spec in specs.values())
        self._locations = texts.WORD_LOCATIONS if isinstance(self._tokenizer, WordTokenizer) else texts.LOCATIONS

    def shape(self, pick: Pick) -> tuple[bool, int]:
        """Whether it has actions, and how many views. Examples of one shape pass through the network together."""
        if pick.source.kind == "web":
            return False, 1
        spec, acts = self._robots[pick.source.robot].spec, pick.source.kind in ACTION_KINDS
        return acts, len(spec.action_cameras if acts else spec.cameras)

    def make(self, pick: Pick, fast: Fast | None) -> Example:
        (source, row, seed), data = pick, pick.source.data
        rng = np.random.default_rng(seed)
        if isinstance(data, Captions):
            view = View(data, row, "", 0, seed)
            prompt, answer = texts.web_lesson(data.line(row), self.boxes(view), self._locations, rng)
            return Example((view,), self._tokenizer.prompt(prompt, None, "Subtask"), self._answer(answer))
        checkpoint, state, (task, subtask) = self._robots[source.robot], data.arrays[STATE][row], data.words(row)
        spec, acts = checkpoint.spec, source.kind in ACTION_KINDS
        views = tuple(
            View(data, row, it, spec.cameras.index(it), seed) for it in (spec.action_cameras if acts else spec.cameras)
        )
        bins, goal = spec.prompt_bins(state), data.arrays["goal"][row] if "goal" in data.arrays else None
        if not acts:
            subtask = clean_text(subtask)
            if rng.random() < self._recipe.boxes_share and (boxes := self.boxes(views[0])):
                answer = texts.boxes_then_subtask(boxes, subtask, self._locations)
                return Example(views, checkpoint.prompt(task, bins, "Bounding boxes"), self._answer(answer))
            return Example(views, checkpoint.prompt(task, bins, "Subtask"), self._answer(subtask), goal=goal)
        actions = spec.normalised_chunk(data.chunks(np.array([row]), spec.horizon)[0], state)
        with data.blamed(row):
            tokens = [*(FIRST_FAST_TOKEN + token for token in fast.encode(actions)), EOS] if fast else []
        if "prefix_steps" in data.arrays:
            prefix_steps = data.arrays["prefix_steps"][row, 0]
        else:
            prefix_steps = rng.choice(range(0, spec.max_pinned_steps + 1, self._config.steps_per_token))
        words = task if rng.random() < self._recipe.task_share else subtask
        return Example(views, checkpoint.prompt(words, bins, "Action"), tokens, actions, int(prefix_steps), goal)

    def image(self, view: View) -> np.ndarray:
        image = view.data.image(view.row, view.camera)
        return self._augmentation(view).image(image) if self._recipe.augment else image

    def boxes(self, view: View) -> texts.Boxes:
        boxes = view.data.boxes(view.row, view.camera)
        if not (self._recipe.augment and boxes):
            return boxes
        augmentation = self._augmentation(view)
        return [(label, augmentation.edges(edges)) for label, edges in boxes]

    def _augmentation(self, view: View) -> Augmentation:
        return Augmentation(np.random.default_rng([view.seed, 2, view.slot]))

    def _answer(self, text: str) -> list[int]:
        return [*self._tokenizer.encode(text), EOS]
