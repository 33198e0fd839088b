"""What a benchmark times, and how."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
from tqdm import trange

from pi05_ros.engines.choice import build_engine, random_inputs
from pi05_ros.engines.engine import Engine
from pi05_ros.model.config import SIZES, NetworkConfig
from pi05_ros.model.weights import random_network
from pi05_ros.timing import percentiles_ms

T = TypeVar("T")

SUBTASK_CAMERAS = 4
# Prompt and subtask lengths. A word vocabulary needs far fewer tokens for the same text.
TOKENS = {"full": (100, 12), "nano": (23, 7)}


@dataclass(frozen=True)
class Case:
    size: str
    engine: str
    device: str
    dtype: str
    runs: int
    cameras: int
    text_tokens: int
    horizon: int

    @property
    def config(self) -> NetworkConfig:
        return replace(SIZES[self.size], horizon=self.horizon)

    @property
    def slow(self) -> bool:
        return self.size == "full" and self.device == "cpu"

    def build(self) -> Engine:
        return build_engine(self.config, partial(random_network, self.config), self.engine, self.device, self.dtype)

    def time_actions(self, engine: Engine) -> dict[str, float]:
        def act(inputs: tuple) -> None:
            if not np.isfinite(engine.actions(*inputs)).all():
                raise FloatingPointError("the action pass is not finite")

        draw = partial(random_inputs, self.config, np.random.default_rng(0), self.cameras, self.text_tokens)
        return percentiles_ms(durations_s("action pass", self.runs, draw, act))


def durations_s(name: str, runs: int, draw: Callable[[], T], work: Callable[[T], object], warm: int = 1) -> list[float]:
    """How long `work` takes on fresh inputs, after `warm` runs that do not count."""
    taken_s = []
    for _ in trange(warm + runs, desc=name, leave=False, disable=None):
        inputs, started_s = draw(), time.perf_counter()
        work(inputs)
        taken_s.append(time.perf_counter() - started_s)
    return taken_s[warm:]
