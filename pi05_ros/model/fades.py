"""How firmly real-time chunking holds each step of a new chunk to the old one."""

import math
from typing import Literal

import numpy as np

Fade = Literal["zeros", "ones", "linear", "exp"]


def prefix_weights(delay: int, end: int, length: int, fade: Fade) -> np.ndarray:
    """How firmly each step is held to the previous chunk: 1 before `delay`, fading to 0 at `end`."""
    delay, steps = min(delay, end), np.arange(length)
    linear = ((end - steps) / (end - delay + 1)).clip(0, 1)
    fades = {
        "zeros": steps < delay,
        "ones": steps < end,
        "linear": linear,
        "exp": linear * np.expm1(linear) / math.expm1(1),
    }
    return fades[fade].astype(np.float32)
