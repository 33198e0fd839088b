"""Checks every engine and dtype that this machine can run against plain float32, and times it."""

import gc
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from pi05_ros.engines.choice import random_inputs, relative_rms
from pi05_ros.engines.devices import QUANTISED
from pi05_ros.engines.engine import Engine
from pi05_ros.errors import Pi05Error
from pi05_ros.evaluation.bench.case import Case
from pi05_ros.evaluation.bench.network import bench_network
from pi05_ros.model.weights import random_network

_ON_A_CPU = (("torch", "bfloat16"), ("torch", "int8"), ("torch", "float32"), ("onnx", "float32"))
_ON_A_GPU = (("triton", "bfloat16"), ("triton", "fp8"), ("torch", "bfloat16"), ("onnx", "float32"))
_LIMIT = 0.01  # relative RMS; eight-bit variants are lossy, and only report theirs


def variants(case: Case) -> Iterator[dict[str, Any]]:
    """Each has `passed`, unless it was `skipped`."""
    inputs = random_inputs(case.config, np.random.default_rng(), case.cameras, case.text_tokens)
    expected = Engine(random_network(case.config, torch.float32, case.device)).actions(*inputs)
    for name, dtype in _ON_A_CPU if case.device == "cpu" else _ON_A_GPU:
        gc.collect()
        if case.device != "cpu":
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(case.device)
        try:
            figures, engine = bench_network(replace(case, engine=name, dtype=dtype), detail=not case.slow)
        except Pi05Error as reason:
            yield {"engine": name, "dtype": dtype, "skipped": str(reason)}
            continue
        error = relative_rms(engine.actions(*inputs), expected)
        del engine, figures["peak_memory_mib"]["host"]  # the process's peak is that of all variants so far
        passed = not figures["warning"] and (error <= _LIMIT or (dtype in QUANTISED and np.isfinite(error)))
        yield figures | {"relative_rms": float(f"{error:.2g}"), "passed": bool(passed)}
