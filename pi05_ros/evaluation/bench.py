"""Times the network on random weights, from images in host memory to results in host memory."""

import itertools
import resource
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from tqdm import trange

from pi05_ros.engines.devices import choose_device, choose_dtype
from pi05_ros.engines.torch_engine import TorchEngine
from pi05_ros.model.config import SIZES
from pi05_ros.model.weights import random_network

ACTION_CAMERAS, SUBTASK_CAMERAS = 3, 4
# Prompt and subtask lengths. A word vocabulary needs far fewer tokens for the same text.
_TOKENS = {"full": (100, 12), "nano": (23, 7)}


def bench_network(size: str, device: str, dtype: str, runs: int) -> dict[str, Any]:
    config, device = SIZES[size], choose_device(device)
    precision = choose_dtype(dtype, device, config)
    engine = TorchEngine(random_network(config, precision, device))
    text_tokens, subtask_tokens = _TOKENS[size]
    rng, side = np.random.default_rng(0), config.vision.image_size

    def measure(name: str, cameras: int, work: Callable[..., object]) -> dict[str, float]:
        times_ms = []
        for _ in trange(runs + 1, desc=name, leave=False, disable=None):
            images = rng.integers(256, size=(cameras, side, side, 3), dtype=np.uint8)
            tokens = rng.integers(config.vocabulary, size=text_tokens).tolist()
            started = time.perf_counter()
            work(images, range(cameras), tokens)
            times_ms.append(1e3 * (time.perf_counter() - started))
        p50, p99 = np.percentile(times_ms[1:], [50, 99]).round(2).tolist()  # the first run warms up
        return {"p50": p50, "p99": p99}

    def act(images: np.ndarray, slots: range, tokens: list[int]) -> None:
        noise = rng.standard_normal((config.horizon, config.action_dim), np.float32)
        if not np.isfinite(engine.actions(images, slots, tokens, noise)).all():
            raise FloatingPointError("the action pass is not finite")

    def write(*inputs: Any) -> None:
        list(itertools.islice(engine.write(*inputs), subtask_tokens))

    return {
        "size": size,
        "device": device if device == "cpu" else torch.cuda.get_device_name(device),
        "dtype": str(precision).removeprefix("torch."),
        "threads": torch.get_num_threads(),
        "runs": runs,
        "text_tokens": text_tokens,
        "subtask_tokens": subtask_tokens,
        "action_ms": measure("action pass", ACTION_CAMERAS, act),
        "subtask_ms": measure("subtask pass", SUBTASK_CAMERAS, write),
        "peak_memory_mib": {
            "host": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
            "gpu": None if device == "cpu" else torch.cuda.max_memory_reserved(device) >> 20,
        },
    }
