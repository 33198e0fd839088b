"""Times the network on random weights, from images in host memory to results in host memory."""

import itertools
import resource
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pi05_ros.engines.choice import random_inputs
from pi05_ros.engines.engine import Engine
from pi05_ros.evaluation.bench.case import SUBTASK_CAMERAS, TOKENS, Case, durations_s
from pi05_ros.evaluation.bench.floor import floor_ms
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.local import LocalPolicy
from pi05_ros.policy.normalisation import Quantiles
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import WordTokenizer
from pi05_ros.robot.observation import Observation
from pi05_ros.timing import percentiles_ms

_JOINTS = 7


def bench_network(case: Case, detail: bool = True) -> tuple[dict[str, Any], Engine]:
    started_s = time.perf_counter()
    engine = case.build()
    engine.warm_up([case.cameras], [] if case.slow else [SUBTASK_CAMERAS])
    figures: dict[str, Any] = {
        "size": case.size,
        "device": case.device if case.device == "cpu" else torch.cuda.get_device_name(case.device),
        "engine": engine.name,
        "warning": engine.warning,
        "dtype": case.dtype,
        "threads": torch.get_num_threads(),
        **{name: getattr(case, name) for name in ("runs", "cameras", "text_tokens", "horizon")},
        "subtask_tokens": TOKENS[case.size][1],
        "startup_s": round(time.perf_counter() - started_s, 1),
        "action_ms": case.time_actions(engine),
    }
    brief = replace(case, runs=1) if case.slow else case
    if detail:
        figures |= _subtasks(case, engine)
        figures["stage_ms"] = _stages(brief, engine, figures["action_ms"]["p50"])
        figures["policy_act_ms"] = _policy_act(brief, engine)
    figures["peak_memory_mib"] = {
        "host": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        "gpu": None if case.device == "cpu" else torch.cuda.max_memory_reserved(case.device) >> 20,
    }
    if detail and case.dtype in ("float32", "bfloat16"):
        figures["floor_ms"] = floor_ms(case)
        figures["times_the_floor"] = round(figures["action_ms"]["p50"] / sum(figures["floor_ms"].values()), 2)
    return figures, engine


def sweep(case: Case) -> Iterator[dict[str, Any]]:
    """The action pass, with one of the cameras, the prompt and the chunk changed at a time."""
    for horizon in dict.fromkeys((case.horizon, 10, 15, 50)):
        cases = [replace(case, horizon=horizon)]
        if horizon == case.horizon:
            cases += [replace(case, cameras=count) for count in (1, 2, 3, 4)]
            cases += [replace(case, text_tokens=count) for count in (12, 200)]
        engine = cases[0].build()
        for each in dict.fromkeys(cases):
            shape = {name: getattr(each, name) for name in ("cameras", "text_tokens", "horizon")}
            yield shape | {"engine": engine.name, "action_ms": each.time_actions(engine)}
        del engine


def _steps_s(passes: Iterator[list[int]], tokens: int, written: list[int]) -> list[float]:
    """How long each pass takes, until `tokens` are `written`."""
    times_s = [time.perf_counter()]
    for new in passes:
        times_s.append(time.perf_counter())
        written += new
        if len(written) >= tokens:
            break
    return np.diff(times_s).tolist()


def _subtasks(case: Case, engine: Engine) -> dict[str, Any]:
    """A new subtask, and the same one again with the first as its draft."""
    rng, count = np.random.default_rng(0), TOKENS[case.size][1]
    fresh, unchanged = [], []
    for run in range(case.runs):
        prompt, written = random_inputs(case.config, rng, SUBTASK_CAMERAS, case.text_tokens)[:3], list[int]()
        fresh.append(_steps_s(engine.write(*prompt), count, written))
        if not (case.slow and run):
            unchanged.append(_steps_s(engine.write(*prompt, written), count, []))
    return {
        "subtask_ms": percentiles_ms([sum(steps) for steps in fresh]),
        "unchanged_subtask_ms": percentiles_ms([sum(steps) for steps in unchanged]),
        "longest_subtask_step_ms": percentiles_ms([max(steps) for steps in fresh]),
    }


def _stages(case: Case, engine: Engine, whole_ms: float) -> dict[str, float]:
    """Vision and the prefix are timed alone. The expert's share is what remains of a whole pass."""
    rng, steps_s = np.random.default_rng(0), []
    for _ in range(case.runs + (not case.slow)):
        passes = engine.write(*random_inputs(case.config, rng, case.cameras, case.text_tokens)[:3])
        steps_s.append(_steps_s(itertools.islice(passes, 2), 1, []))
    vision, prefix = (1e3 * np.median(steps_s, 0)).round(2).tolist()
    return {"vision": vision, "prefix": prefix, "expert": round(whole_ms - vision - prefix, 2)}


def _policy_act(case: Case, engine: Engine) -> dict[str, float]:
    """`Policy.act` on 640 by 480 images."""
    cameras: Sequence[str] = [f"camera_{index}" for index in range(case.cameras)]
    joints, unit = tuple(f"joint_{index}" for index in range(_JOINTS)), Quantiles((-1.0,) * _JOINTS, (1.0,) * _JOINTS)
    spec = PolicySpec(
        "", 50.0, tuple(cameras), tuple(cameras), joints, joints, joints, unit, unit, False, horizon=case.horizon
    )
    policy = LocalPolicy(Checkpoint(Path(), case.config, spec, WordTokenizer(["word"])), engine)
    rng, text = np.random.default_rng(0), "word " * max(case.text_tokens - _JOINTS - 2, 1)

    def draw() -> Observation:
        return Observation(
            {name: rng.integers(256, size=(480, 640, 3), dtype=np.uint8) for name in cameras}, np.zeros(_JOINTS)
        )

    return percentiles_ms(durations_s("Policy.act", case.runs, draw, partial(policy.act, subtask=text), warm=0))
