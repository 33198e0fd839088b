"""A policy whose network runs in this process."""

import logging
import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from pi05_ros.engines.engine import Engine
from pi05_ros.errors import Pi05Error
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.continuation import Continuation
from pi05_ros.policy.images import letterbox, letterbox_all
from pi05_ros.policy.policy import Policy
from pi05_ros.policy.prompts import Answer
from pi05_ros.policy.tokenizers import EOS, WordTokenizer
from pi05_ros.robot.observation import Observation


class LocalPolicy(Policy):
    def __init__(self, checkpoint: Checkpoint, engine: Engine) -> None:
        self.spec, self.config, self.engine = checkpoint.spec, checkpoint.network, engine.name
        self._checkpoint, self._engine = checkpoint, engine
        if narrow := self.spec.narrow_warning():
            logging.getLogger("pi05_ros").warning(narrow)
        self.warning = "; ".join(filter(None, (engine.warning, narrow)))

    @property
    def sample_text(self) -> str:
        tokenizer = self._checkpoint.tokenizer
        return tokenizer.words[0] if isinstance(tokenizer, WordTokenizer) else super().sample_text

    def warm_up(
        self, subtasks: bool = True, jacobian: bool = False, absent: Sequence[str] = (), optional: Sequence[str] = ()
    ) -> None:
        def counts(cameras: Sequence[str]) -> range:
            present = set(cameras) - set(absent)
            return range(max(len(present - set(optional)), 1), len(present) + 1)

        spec = self.spec
        self._engine.warm_up(
            counts(spec.action_cameras),
            counts(spec.cameras if subtasks and spec.writes_subtasks else ()),
            ["guided"] + ["pinned"] * bool(spec.max_pinned_steps) + ["jacobian"] * jacobian,
            letterbox(np.zeros((1, 1, 3), np.uint8), 1, spec.resize).dtype,
        )

    def gpu_memory_mib(self) -> int:
        device = self._engine.device
        return torch.cuda.memory_reserved(device) >> 20 if device.type == "cuda" else 0

    def check_text(self, text: str) -> None:
        self._checkpoint.check_text(text)

    def act(
        self,
        observation: Observation,
        subtask: str,
        noise: np.ndarray | None = None,
        continuation: Continuation | None = None,
    ) -> np.ndarray:
        spec = self.spec
        noise = np.array(self.noise() if noise is None else noise, np.float32, order="C")
        if noise.shape != spec.noise_shape or not np.isfinite(noise).all():
            raise Pi05Error(f"noise must be finite and of shape {spec.noise_shape}, not {noise.shape}")
        seen = spec.checked(observation, spec.action_cameras)
        previous = continuation.prepare(spec, self.config, seen.state) if continuation else None
        inputs, began_s = self._inputs(seen, subtask, "Action"), time.perf_counter()
        chunk = self._engine.actions(*inputs, noise, previous)
        self.network_s = time.perf_counter() - began_s
        return (spec.action_range.unnormalise(chunk[:, : len(spec.action_names)]) + spec.anchor(seen.state)).astype(
            np.float32
        )

    def subtask_steps(self, observation: Observation, task: str, previous: str = "") -> Iterator[str | None]:
        if not self.spec.writes_subtasks:
            raise Pi05Error("this checkpoint was not trained to write subtasks")
        tokenizer, tokens = self._checkpoint.tokenizer, list[int]()
        inputs = self._inputs(self.spec.checked(observation, self.spec.cameras), task, "Subtask")
        for new in self._engine.write(*inputs, self._checkpoint.draft(previous)):
            tokens += new
            if EOS in new:
                yield tokenizer.decode(tokens[: tokens.index(EOS)])
                return
            yield None
        raise Pi05Error(f"the model wrote {len(tokens)} tokens without ending its subtask")

    def _inputs(self, seen: Observation, text: str, answer: Answer) -> tuple[np.ndarray, list[int], list[int]]:
        """An absent camera is left out, which equals masking it."""
        spec, size = self.spec, self.config.vision.image_size
        return (
            np.stack(letterbox_all(list(seen.images.values()), size, spec.resize)),
            [spec.cameras.index(name) for name in seen.images],
            self._checkpoint.prompt(text, spec.prompt_bins(seen.state), answer),
        )
