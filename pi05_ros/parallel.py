"""Spreads independent episodes over processes."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def default_workers() -> int:
    return min(len(os.sched_getaffinity(0)), 8)


def map_homes(function: Callable[[int], T], seeds: Sequence[int], workers: int, unit: str = "home") -> Iterator[T]:
    """`function` of each seed, in order, with a progress bar on standard error."""
    workers = min(workers, len(seeds))
    if workers <= 1:
        yield from tqdm(map(function, seeds), total=len(seeds), unit=unit, delay=1)
        return
    # A forked child would inherit a GL context and thread pools that it cannot use.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        yield from tqdm(pool.map(function, seeds), total=len(seeds), unit=unit, delay=1, mininterval=1)
    finally:
        pool.shutdown(cancel_futures=True)
