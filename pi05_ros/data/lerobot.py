"""Names and encodings of the LeRobot v3.0 format that the reader and the writer share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.robot.description import Robot

VERSION = "v3.0"
HORIZON = 50
STATE, IMAGE_PREFIX = "observation.state", "observation.images."
NUMBERS = (
    STATE,
    "action",
    "action_chunk",
    "boxes",
    "goal",
    "prefix_steps",
    "verbal",
)  # the columns that training reads
GOAL_NAMES = ("hand", "x", "y", "z", "heading", "distance")  # a dataset may have only the first four
DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"

# Unfiltered rows of flat colour are the smallest, and decode twice as fast. These are the values of
# IMWRITE_PNG_FILTER and its NONE, which the OpenCV for numpy 1.26 has no names for, and ignores.
_PNG_UNFILTERED = (19, 8)
_LOSSLESS_SIDE = 256


@dataclass(frozen=True)
class Episode:
    """One entry a frame in each list. Image columns hold encoded bytes; the others, arrays.

    A long episode comes in pieces, of which each but the first `continues`.
    """

    columns: dict[str, list[Any]]
    tasks: list[str]
    subtasks: list[str]
    continues: bool = False

    def add(self, row: dict[str, Any], task: str, subtask: str) -> None:
        for key, value in row.items():
            self.columns[key].append(value)
        self.tasks.append(task)
        self.subtasks.append(subtask)


def floats(shape: list[int], names: Any = None, **info: Any) -> dict[str, Any]:
    """A column, as LeRobot's `info.json` lists it."""
    return {"dtype": "float32", "shape": shape, "names": names} | ({"info": info} if info else {})


def image_feature(shape: Sequence[int]) -> dict[str, Any]:
    return {"dtype": "image", "shape": list(shape), "names": ["height", "width", "channels"]}


def robot_features(robot: Robot) -> dict[str, dict[str, Any]]:
    return motion_features(robot.state_names, robot.action_names, robot.rate_hz)


def motion_features(states: Sequence[str], actions: Sequence[str], rate_hz: float) -> dict[str, dict[str, Any]]:
    return {
        STATE: floats([len(states)], states),
        "action": floats([len(actions)], actions),
        "action_chunk": floats([HORIZON, len(actions)], rate_hz=rate_hz),
    }


def encode_image(rgb: np.ndarray, lossy: bool = False) -> bytes:
    """JPEG if it is large or may be `lossy`. Otherwise PNG, since JPEG smears objects that are a few pixels wide."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    if lossy or max(rgb.shape) > _LOSSLESS_SIDE:
        return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()
    return cv2.imencode(".png", bgr, [cv2.IMWRITE_PNG_COMPRESSION, 2, *_PNG_UNFILTERED])[1].tobytes()


def is_lossy(stored: bytes) -> bool:
    return not stored.startswith(b"\x89PNG")


def decode_image(stored: Any) -> np.ndarray:
    rgb = cv2.imdecode(np.frombuffer(stored, np.uint8), cv2.IMREAD_COLOR_RGB) if len(stored) else None
    if rgb is None:
        raise Pi05Error("an image cannot be decoded")
    return rgb
