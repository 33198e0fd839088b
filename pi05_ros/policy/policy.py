"""The public face of a checkpoint: observations in, subtasks and action chunks out."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pi05_ros.engines.devices import choose_device, choose_dtype
from pi05_ros.engines.torch_engine import TorchEngine
from pi05_ros.errors import Pi05Error
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.continuation import Continuation
from pi05_ros.policy.images import check_image, letterbox
from pi05_ros.policy.prompts import Answer, state_bins
from pi05_ros.policy.tokenizers import EOS, WordTokenizer
from pi05_ros.robot.observation import Observation

if TYPE_CHECKING:
    from pi05_ros.robot.description import Robot


class Policy:
    """Both levels of π0.5 over one copy of the weights. It keeps nothing between calls."""

    def __init__(self, checkpoint: Checkpoint, engine: TorchEngine) -> None:
        self.spec = checkpoint.spec
        self.config = checkpoint.network
        self._checkpoint = checkpoint
        self._engine = engine

    @classmethod
    def load(
        cls,
        path: str | Path | None = None,
        *,
        engine: str = "auto",
        device: str = "auto",
        dtype: str = "auto",
        robot: "Robot | None" = None,
    ) -> "Policy":
        """Opens a checkpoint folder, or the bundled model. Given a `robot`, refuses one it was not trained for."""
        if engine not in ("auto", TorchEngine.name):
            raise Pi05Error(f"engine {engine!r} is not one of: auto, {TorchEngine.name}")
        checkpoint = Checkpoint.open(path)
        if robot is not None:
            checkpoint.spec.check_robot(robot)
        device = choose_device(device)
        network = checkpoint.load_network(choose_dtype(dtype, device, checkpoint.network), device)
        return cls(checkpoint, TorchEngine(network))

    @property
    def engine(self) -> str:
        return self._engine.name

    @property
    def sample_text(self) -> str:
        """Some text that `check_text` accepts."""
        tokenizer = self._checkpoint.tokenizer
        return tokenizer.words[0] if isinstance(tokenizer, WordTokenizer) else "pick up the cup"

    def warm_up(self, subtasks: bool = True, jacobian: bool = False) -> None:
        """Pays every first-call cost now, for observations that have all their cameras."""
        subtask_cameras = len(self.spec.cameras) if subtasks and self.spec.writes_subtasks else 0
        methods = ["guided"] + ["pinned"] * bool(self.spec.max_pinned_steps) + ["jacobian"] * jacobian
        self._engine.warm_up(len(self.spec.action_cameras), subtask_cameras, methods)

    def check_text(self, text: str) -> None:
        """Raises `Pi05Error` unless `text` can be a task or a subtask in every state."""
        self._checkpoint.check_text(text)

    def noise(self, seed: int | None = None) -> np.ndarray:
        """A (steps, 32) sample for `act`."""
        return np.random.default_rng(seed).standard_normal((self.config.horizon, self.config.action_dim), np.float32)

    def act(
        self,
        observation: Observation,
        subtask: str,
        noise: np.ndarray | None = None,
        continuation: Continuation | None = None,
    ) -> np.ndarray:
        """Absolute targets (steps, dimensions) in the checkpoint's units.

        `noise` fixes the random sample. With a `continuation`, the chunk joins smoothly onto the one in play.
        """
        shape = (self.config.horizon, self.config.action_dim)
        noise = self.noise() if noise is None else np.array(noise, np.float32, order="C")
        if noise.shape != shape or not np.isfinite(noise).all():
            raise Pi05Error(f"noise must be finite and of shape {shape}, not {noise.shape}")
        state = self._state(observation)
        inputs = self._inputs(observation, state, self.spec.action_cameras, subtask, "Action")
        previous = continuation.prepare(self.spec, self.config, state) if continuation else None
        chunk = self._engine.actions(*inputs, noise, previous)[:, : len(self.spec.action_names)]
        return (self.spec.action_range.unnormalise(chunk) + self.spec.anchor(state)).astype(np.float32)

    def subtask(self, observation: Observation, task: str) -> str:
        """The next step toward `task`, in words."""
        return next(text for text in self.subtask_steps(observation, task) if text is not None)

    def subtask_steps(self, observation: Observation, task: str) -> Iterator[str | None]:
        """`subtask`, a token at a time: yields None after each, so that `act` can run between, and then the text."""
        if not self.spec.writes_subtasks:
            raise Pi05Error("this checkpoint was not trained to write subtasks")
        tokens: list[int] = []
        inputs = self._inputs(observation, self._state(observation), self.spec.cameras, task, "Subtask")
        for token in self._engine.write(*inputs):
            if token == EOS:
                yield self._checkpoint.tokenizer.decode(tokens)
                return
            tokens.append(token)
            yield None
        raise Pi05Error(f"the model wrote {len(tokens)} tokens without ending its subtask")

    def _state(self, observation: Observation) -> np.ndarray:
        names = self.spec.state_names
        try:
            state = np.asarray(observation.state, np.float64)
        except (TypeError, ValueError) as error:
            raise Pi05Error(f"the state must be numbers: {error}") from None
        if state.shape != (len(names),):
            raise Pi05Error(f"the state has shape {state.shape}, but the model takes {len(names)}: {', '.join(names)}")
        if not np.isfinite(state).all():
            raise Pi05Error(f"the state of {names[np.isfinite(state).argmin()]} is not finite")
        return state

    def _inputs(
        self, observation: Observation, state: np.ndarray, cameras: tuple[str, ...], text: str, answer: Answer
    ) -> tuple[np.ndarray, list[int], list[int]]:
        """An absent camera is left out, which equals masking it."""
        if unknown := [name for name in observation.images if name not in self.spec.cameras]:
            raise Pi05Error(f"the camera {unknown[0]!r} is not one of: {', '.join(self.spec.cameras)}")
        present = [name for name in cameras if name in observation.images]
        if not present:
            raise Pi05Error(f"the observation has none of the cameras: {', '.join(cameras)}")
        for name in present:
            check_image(name, observation.images[name])
        images = np.stack([letterbox(observation.images[name], self.config.vision.image_size) for name in present])
        bins = state_bins(self.spec.state_range.normalise(state))
        return images, [self.spec.cameras.index(name) for name in present], self._checkpoint.prompt(text, bins, answer)
