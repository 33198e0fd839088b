"""The public face of a model: observations in, subtasks and action chunks out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pi05_ros.policy.continuation import Continuation
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.robot.observation import Observation


class Policy(ABC):
    """Both levels of π0.5, run here or on a server. No answer depends on an earlier call.

    Attributes:
        engine: the name of the one that runs.
        warning: what the user should know about it or the checkpoint, or empty.
        network_s: how much of the latest `act` was the network's, or the server's.
    """

    spec: PolicySpec
    engine: str
    warning: str
    network_s = 0.0

    @staticmethod
    def load(
        path: str | Path | None = None,
        *,
        preset: str | Path | None = None,
        tokenizer: str | Path | None = None,
        engine: str = "auto",
        device: str = "auto",
        dtype: str = "auto",
        vision_heads: int | None = None,
        robot: str = "",
    ) -> "Policy":
        """Opens a checkpoint folder, a Hugging Face id, a `ws://` address or, by default, the bundled model.

        `robot` names one of those that a checkpoint was trained for; the default is the first.
        """
        from pi05_ros.policy.sources import load_policy, open_model

        return load_policy(open_model(path, preset, tokenizer, vision_heads, robot), engine, device, dtype)

    @abstractmethod
    def warm_up(
        self, subtasks: bool = True, jacobian: bool = False, absent: Sequence[str] = (), optional: Sequence[str] = ()
    ) -> None:
        """Pays every first-call cost now. Observations will lack the `absent` cameras, and may lack the `optional`."""

    @abstractmethod
    def check_text(self, text: str) -> None:
        """Raises `Pi05Error` unless `text` can be a task or a subtask in every state."""

    @property
    def sample_text(self) -> str:
        """Some text that `check_text` accepts."""
        return "pick up the cup"

    def gpu_memory_mib(self) -> int:
        """What torch holds on this machine's GPU."""
        return 0

    def noise(self, seed: int | None = None) -> np.ndarray | None:
        """A (steps, 32) sample for `act`."""
        return np.random.default_rng(seed).standard_normal(self.spec.noise_shape, np.float32)

    @abstractmethod
    def act(
        self,
        observation: Observation,
        subtask: str,
        noise: np.ndarray | None = None,
        continuation: Continuation | None = None,
    ) -> np.ndarray:
        """(steps, dimensions) in the checkpoint's units. Any offsets from the state have been made absolute.

        `noise` fixes the random sample. With a `continuation`, the chunk joins smoothly onto the one in play.
        """

    def subtask(self, observation: Observation, task: str, previous: str = "") -> str:
        """The next step toward `task`, in words. Given the `previous` one, it is quicker where that still holds."""
        return next(text for text in self.subtask_steps(observation, task, previous) if text is not None)

    @abstractmethod
    def subtask_steps(self, observation: Observation, task: str, previous: str = "") -> Iterator[str | None]:
        """`subtask`, a pass at a time: yields None after each, so that `act` can run between, and then the text."""
