"""Fits camera images to the network."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
from PIL import Image

from pi05_ros.errors import Pi05Error
from pi05_ros.robot.observation import MAX_SIDE

# Each family's padding, from 0 to 255. LeRobot 0.4 scaled its padding twice, which took it below black.
RESIZES = {"openpi": 0, "lerobot": 0, "lerobot_0_4": -255}


def check_image(name: str, image: np.ndarray) -> None:
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        found = f"{image.dtype} of shape {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
        raise Pi05Error(f"image {name!r} must be a uint8 array of shape (height, width, 3), not {found}")
    if not 0 < min(image.shape[:2]) <= max(image.shape[:2]) <= MAX_SIDE:
        raise Pi05Error(f"image {name!r} has shape {image.shape}, but its sides must be 1 to {MAX_SIDE} pixels")


def letterbox_all(images: Sequence[np.ndarray], size: int, family: str) -> list[np.ndarray]:
    """Side by side, where there is resizing to do: both libraries let go of the interpreter's lock."""
    fit = partial(letterbox, size=size, family=family)
    if all(image.shape[:2] == (size, size) for image in images) or len(os.sched_getaffinity(0)) == 1:
        return list(map(fit, images))
    others = _resizers(os.getpid()).map(fit, images[1:])
    return [fit(images[0]), *others]


@cache
def _resizers(_: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(3, "resize")


def letterbox(image: np.ndarray, size: int, family: str = "openpi") -> np.ndarray:
    """Scales the longer side to `size`, and centres the result.

    openpi antialiases and rounds to bytes. LeRobot does neither, and so gives float32 from 0 to 255.
    """
    height, width = image.shape[:2]
    dtype = np.uint8 if family == "openpi" else np.float32
    if height == width == size:
        return image.astype(dtype, copy=False)
    ratio = max(height, width) / size
    height, width = max(int(height / ratio), 1), max(int(width / ratio), 1)
    top, left = (size - height) // 2, (size - width) // 2
    boxed = np.full((size, size, 3), RESIZES[family], dtype)
    if family == "openpi":
        resized = np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR))
    else:
        import cv2  # the benchmark does without it

        resized = cv2.resize(image.astype(np.float32), (width, height), interpolation=cv2.INTER_LINEAR)
    boxed[top : top + height, left : left + width] = resized
    return boxed
