"""Draws training batches, through the same normalisation, prompts and resizing that serve."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from pi05_ros.data.reader import Frames
from pi05_ros.model.flow import sample_times
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.images import letterbox
from pi05_ros.policy.prompts import state_bins
from pi05_ros.policy.tokenizers import EOS, PAD, WordTokenizer
from pi05_ros.train.recipe import Recipe

Batch = dict[str, Tensor]


class Batches:
    """Batch `step` depends only on the seed and `step`, so a resumed run sees what an unbroken one would.

    Every frame of a batch teaches actions. The first `subtask_share` of them also teach subtasks, and
    are drawn from the frames whose subtask differs from their task. All batches have the same shapes.
    """

    def __init__(self, frames: Frames, checkpoint: Checkpoint, tokenizer: WordTokenizer, recipe: Recipe) -> None:
        self._frames, self._tokenizer, self._recipe = frames, tokenizer, recipe
        self._spec, self._config = checkpoint.spec, checkpoint.network
        self._bins = state_bins(self._spec.state_range.normalise(frames.arrays["observation.state"]))
        self._planned = np.flatnonzero([task != sub for task, sub in zip(frames.tasks, frames.subtasks, strict=True)])
        self._answers = {text: [*tokenizer.encode(text), EOS] for text in set(frames.subtasks)}
        self._answer_length = max(map(len, self._answers.values()))
        self._action_length, self._task_length = (
            max(len(tokenizer.prompt(text, self._bins[0], "Action")) for text in set(texts))
            for texts in (frames.subtasks, frames.tasks)
        )
        self._decoders = ThreadPoolExecutor(torch.get_num_threads())

    def __getitem__(self, step: int) -> Batch:
        recipe, spec, arrays = self._recipe, self._spec, self._frames.arrays
        rng = np.random.default_rng([recipe.seed, step])
        rows = rng.integers(len(self._frames), size=recipe.batch_size)
        planned = rows[: max(round(recipe.batch_size * recipe.subtask_share), 1) if len(self._planned) else 0]
        planned[:] = rng.choice(self._planned, len(planned))
        views = [(row, name) for row in rows for name in spec.action_cameras]
        views += [(row, name) for row in planned for name in spec.cameras if name not in spec.action_cameras]
        view_rows, slots = np.array([(row, spec.cameras.index(name)) for row, name in views]).T

        chunks = arrays["action_chunk"][rows] - spec.anchor(arrays["observation.state"][rows])
        actions = np.zeros((*chunks.shape[:2], self._config.action_dim), np.float32)
        actions[..., : chunks.shape[2]] = spec.action_range.normalise(chunks)
        prompts = [self._tokenizer.prompt(self._frames.subtasks[row], self._bins[row], "Action") for row in rows]
        batch = {
            "images": self._images(views),
            "slots": slots,
            "tokens": _pad(prompts, self._action_length),
            "actions": actions,
        }
        if len(planned):
            # For each planned frame, where each of its cameras lies in `images`.
            place = {view: index for index, view in enumerate(views)}
            questions = [self._tokenizer.prompt(self._frames.tasks[row], self._bins[row], "Subtask") for row in planned]
            answers = [self._answers[self._frames.subtasks[row]] for row in planned]
            joined = [question + answer[:-1] for question, answer in zip(questions, answers, strict=True)]
            batch |= {
                "subtask_views": np.array([[place[row, name] for name in spec.cameras] for row in planned]),
                "subtask_tokens": _pad(joined, self._task_length + self._answer_length - 1),
                "question_lengths": np.array(list(map(len, questions))),
                "answers": _pad(answers, self._answer_length),
            }
        if "boxes" in arrays:
            batch["boxes"] = arrays["boxes"][view_rows, slots]
        if "goal" in arrays:
            batch["goal"] = arrays["goal"][rows]
        if "prefix_steps" in arrays:
            batch["prefix_steps"] = arrays["prefix_steps"][rows]
        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        draws = recipe.noise_draws * recipe.batch_size
        return {key: torch.from_numpy(np.ascontiguousarray(value)) for key, value in batch.items()} | {
            "noise": torch.randn((draws, *actions.shape[1:]), generator=generator),
            "time": sample_times(draws, generator),
        }

    def _images(self, views: list[tuple[int, str]]) -> np.ndarray:
        size = self._config.vision.image_size
        images = np.empty((len(views), size, size, 3), np.uint8)

        def fill(indices: np.ndarray) -> None:
            for index in indices:
                images[index] = letterbox(self._frames.image(*views[index]), size)

        list(self._decoders.map(fill, np.array_split(range(len(views)), torch.get_num_threads())))
        return images


def _pad(sequences: list[list[int]], length: int) -> np.ndarray:
    return np.array([sequence + [PAD] * (length - len(sequence)) for sequence in sequences])
