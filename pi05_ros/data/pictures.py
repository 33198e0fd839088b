"""Images and their boxes, as a network of one input size is trained on them."""

from typing import NamedTuple

import numpy as np

from pi05_ros.data.lerobot import encode_image
from pi05_ros.policy.images import letterbox


class Fit(NamedTuple):
    """The arguments of `letterbox`, which also fits images when a checkpoint serves."""

    size: int
    family: str = "openpi"

    def stored(self, rgb: np.ndarray, lossy: bool) -> bytes:
        fitted = letterbox(rgb, *self)
        return encode_image(fitted if fitted.dtype == np.uint8 else fitted.round().astype(np.uint8), lossy)


def letterbox_edges(edges: np.ndarray, height: int, width: int) -> np.ndarray:
    """(..., 4) left, top, right and bottom, from fractions of an image to fractions of its letterboxed square."""
    shares = np.array([width, height, width, height], np.float32) / max(height, width)
    return edges * shares + (1 - shares) / 2
