"""Fits camera images to the network."""

import numpy as np
from PIL import Image

from pi05_ros.errors import Pi05Error
from pi05_ros.robot.observation import MAX_SIDE


def check_image(name: str, image: np.ndarray) -> None:
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        found = f"{image.dtype} of shape {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
        raise Pi05Error(f"image {name!r} must be a uint8 array of shape (height, width, 3), not {found}")
    if not 0 < min(image.shape[:2]) <= max(image.shape[:2]) <= MAX_SIDE:
        raise Pi05Error(f"image {name!r} has shape {image.shape}, but its sides must be 1 to {MAX_SIDE} pixels")


def letterbox(image: np.ndarray, size: int) -> np.ndarray:
    """Scales the longer side to `size`, with antialiasing, and centres the result on black."""
    height, width = image.shape[:2]
    if height == width == size:
        return image
    ratio = max(height, width) / size
    height, width = max(int(height / ratio), 1), max(int(width / ratio), 1)
    top, left = (size - height) // 2, (size - width) // 2
    boxed = np.zeros((size, size, 3), np.uint8)
    resized = Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR)
    boxed[top : top + height, left : left + width] = np.asarray(resized)
    return boxed
