"""Names and encodings of the LeRobot v3.0 format that the reader and the writer share."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pi05_ros.errors import Pi05Error

VERSION = "v3.0"
IMAGE_PREFIX = "observation.images."
DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"

# Unfiltered rows of flat colour are the smallest, and decode twice as fast. These are the values of
# IMWRITE_PNG_FILTER and its NONE, which the OpenCV for numpy 1.26 has no names for, and ignores.
_PNG_UNFILTERED = (19, 8)


@dataclass(frozen=True)
class Episode:
    """One entry a frame in each list. Image columns hold PNG bytes; the others, arrays."""

    columns: dict[str, list[Any]]
    tasks: list[str]
    subtasks: list[str]


def encode_image(rgb: np.ndarray) -> bytes:
    """PNG, because video compression smears objects that are a few pixels wide."""
    settings = [cv2.IMWRITE_PNG_COMPRESSION, 2, *_PNG_UNFILTERED]
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), settings)[1].tobytes()


def decode_image(stored: Any) -> np.ndarray:
    rgb = cv2.imdecode(np.frombuffer(stored, np.uint8), cv2.IMREAD_COLOR_RGB) if len(stored) else None
    if rgb is None:
        raise Pi05Error("an image cannot be decoded")
    return rgb
