"""A checkpoint of any family, opened but not loaded."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.network import Network
from pi05_ros.model.weights import Weights, load_network
from pi05_ros.policy.prompts import MAX_TEXT_CHARACTERS, Answer, clean_text
from pi05_ros.policy.spec import PolicySpec, check_robot
from pi05_ros.policy.tokenizers import EOS, Tokenizer


@dataclass(frozen=True)
class Checkpoint:
    """Everything but the weights' values, so that a mismatch is found before they load.

    Attributes:
        others: the further robots that it was trained for, beside that of `spec`.
    """

    folder: Path
    network: NetworkConfig
    spec: PolicySpec
    tokenizer: Tokenizer
    weights: Weights | None = field(default=None, repr=False)
    others: tuple[PolicySpec, ...] = ()

    def for_robot(self, name: str) -> "Checkpoint":
        """With that robot's `spec`. One that names no robot is for any."""
        specs = sorted((self.spec, *self.others), key=lambda spec: spec.robot != name)
        check_robot([spec.robot for spec in specs], name)
        return replace(self, spec=specs[0], others=tuple(specs[1:]))

    def prompt(self, text: str, bins: np.ndarray | None, answer: Answer) -> list[int]:
        """Token ids. An over-long prompt is refused, since cutting it would lose the state."""
        tag = self.spec.control_tag if answer == "Action" else ""
        if tag:
            self.tokenizer.encode(text)  # or the tag's words would hide that it has none
        tokens = self.tokenizer.prompt(tag + clean_text(text), bins, answer)
        if len(tokens) > self.network.max_text_tokens:
            raise Pi05Error(f"the prompt has {len(tokens)} tokens, but the limit is {self.network.max_text_tokens}")
        if max(tokens) >= self.network.vocabulary:
            raise Pi05Error(f"the tokenizer gave id {max(tokens)}, but the model has {self.network.vocabulary} tokens")
        return tokens

    def check_text(self, text: str) -> None:
        bins = self.spec.prompt_bins(np.full(len(self.spec.state_names), np.inf))  # three digits each
        for answer in ("Action", "Subtask"):
            self.prompt(text, bins, answer)

    def draft(self, text: str) -> list[int]:
        """The tokens by which the model would write `text`; none if it could not."""
        try:
            tokens = [*self.tokenizer.encode(text[:MAX_TEXT_CHARACTERS]), EOS] if text else []
        except Pi05Error:
            return []
        return [token for token in tokens if token < self.network.vocabulary]

    def load_network(self, dtype: torch.dtype, device: str) -> Network:
        assert self.weights
        return load_network(self.network, self.weights, dtype, device)
