"""Any frame of a LeRobot v3.0 dataset."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pi05_ros.data.cache import Cache
from pi05_ros.data.lerobot import GOAL_NAMES, IMAGE_PREFIX, STATE, VERSION, decode_image
from pi05_ros.data.pictures import Fit
from pi05_ros.data.scan import Scan
from pi05_ros.errors import Pi05Error


class Frames:
    """By default it has every colour camera, with its images as they were stored.

    Attributes:
        arrays: those of `NUMBERS` that it has, and `episode`, `task` and `subtask`. All stay on disk.
        texts: what `task` and `subtask` index. Without a label, the subtask is the task.
        rate_hz: that of a chunk's rows.
        labels: what `boxes` index.
    """

    def __init__(self, folder: Path, fit: Fit | None = None, cameras: Sequence[str] = ()) -> None:
        self.folder, whole = folder, folder.resolve()
        info = _read_info(folder)
        try:
            features = info["features"] = {key: it for key, it in info["features"].items() if not _namesake(key, it)}
            self.robot: str = info.get("robot_type") or ""
            self._all_cameras = [key.removeprefix(IMAGE_PREFIX) for key in features if key.startswith(IMAGE_PREFIX)]
            self.cameras = self._chosen(cameras, features)
            self.state_names, self.action_names = _names(features, STATE, "state"), _names(features, "action", "action")
            chunked = features.get("action_chunk")
            self.rate_hz = float(chunked["info"]["rate_hz"] if chunked else info["fps"])
            self.labels: list[str] = features["boxes"]["info"]["labels"] if "boxes" in features else []
            files = (path for part in ("meta", "data", "videos") for path in (whole / part).rglob("*"))
            self._cache = Cache(
                whole, files, (fit, self.cameras), lambda columns: Scan(folder, info, self.cameras, fit)(columns)
            )
        except KeyError as error:
            raise Pi05Error(f"dataset {folder} lacks {error}") from None
        except (pa.ArrowException, OSError, LookupError, TypeError, ValueError) as error:
            raise Pi05Error(f"dataset {folder}: {' '.join(str(error).split())}") from None
        self.arrays, self.outline = self._cache.arrays, self._cache.outline
        self.texts: list[str] = self._cache.notes

    def __len__(self) -> int:
        return len(self.arrays["episode"])

    def words(self, row: int) -> tuple[str, str]:
        """The task and the subtask."""
        return self.texts[self.arrays["task"][row]], self.texts[self.arrays["subtask"][row]]

    @contextmanager
    def blamed(self, row: int) -> Iterator[None]:
        """Names the row's episode in any error within."""
        try:
            yield
        except Pi05Error as error:
            raise Pi05Error(f"dataset {self.folder}: episode {self.arrays['episode'][row]}: {error}") from None

    def image(self, row: int, camera: str) -> np.ndarray:
        with self.blamed(row):
            return decode_image(self._cache.blob(f"camera{self.cameras.index(camera)}", row))

    def boxes(self, row: int, camera: str) -> list[tuple[str, np.ndarray]]:
        """Each object in view: its label, and its edges as fractions of the letterboxed image."""
        boxes = self.arrays["boxes"][row, self._all_cameras.index(camera)] if self.labels else ()
        return [(self.labels[int(box[0])], box[1:]) for box in boxes if box[0] >= 0]

    def chunks(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """(rows, steps, dimensions). If none are stored, the rows that follow; an episode's last repeats."""
        if "action_chunk" in self.arrays:
            if (stored := self.arrays["action_chunk"].shape[1]) < steps:
                raise Pi05Error(f"dataset {self.folder} has chunks of {stored} steps, but the model takes {steps}")
            return self.arrays["action_chunk"][rows, :steps]
        following, episodes = np.minimum(rows[:, None] + np.arange(steps), len(self) - 1), self.arrays["episode"]
        within = np.where(episodes[following] == episodes[rows, None], following, 0)
        return self.arrays["action"][np.maximum.accumulate(within, 1)]

    def _chosen(self, cameras: Sequence[str], features: dict[str, Any]) -> tuple[str, ...]:
        colour = [name for name in self._all_cameras if _is_colour(features[IMAGE_PREFIX + name])]
        if not colour:
            raise Pi05Error(f"it has no colour camera, which would be a feature named {IMAGE_PREFIX}NAME")
        if unknown := [name for name in cameras if name not in colour]:
            raise Pi05Error(f"the camera {unknown[0]!r} is not one of: {', '.join(colour)}")
        return tuple(dict.fromkeys(cameras or colour))


def _namesake(key: str, feature: dict[str, Any]) -> bool:
    """Whether it is another tool's column, which only shares its name with one of ours."""
    if key == "goal":
        return bool(feature.get("names") not in (list(GOAL_NAMES), list(GOAL_NAMES[:4])))
    return key == "boxes" and "labels" not in (feature.get("info") or {})


def _is_colour(feature: dict[str, Any]) -> bool:
    return 3 in feature["shape"] and not any(
        value for key, value in (feature.get("info") or {}).items() if key.endswith("is_depth_map")
    )


def _names(features: dict[str, Any], key: str, stem: str) -> tuple[str, ...]:
    """LeRobot's names are a list, lists in groups such as `motors`, or only a word for the axis."""
    (width,), names = features[key]["shape"], features[key].get("names") or []
    if isinstance(names, dict):
        names = [
            name for group, members in names.items() for name in (members if isinstance(members, list) else [group])
        ]
    if len(names) > 1 and len(names) != width:
        raise Pi05Error(f"{key} has {len(names)} names, but is {width} wide")
    return tuple(map(str, names)) if len(names) == width else tuple(f"{stem}_{index}" for index in range(width))


def _read_info(folder: Path) -> dict[str, Any]:
    try:
        info: dict[str, Any] = json.loads((folder / "meta" / "info.json").read_bytes())
        version = info["codebase_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Pi05Error(f"{folder} is not a LeRobot dataset: {error}") from None
    if version != VERSION:
        raise Pi05Error(f"{folder} is in LeRobot's format {version}, not {VERSION}; LeRobot has a script to convert it")
    return info
