"""Reads LeRobot v3.0 datasets whose images are stored in their data files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pi05_ros.data.lerobot import IMAGE_PREFIX, VERSION, decode_image
from pi05_ros.errors import Pi05Error

_REQUIRED = ("observation.state", "action", "action_chunk")
_NUMBERS = ("observation.state", "action_chunk", "boxes", "goal", "prefix_steps")


class Frames:
    """The frames of one or more datasets of the same robot. Images stay compressed in memory until asked for.

    Attributes:
        arrays: `observation.state`, `action_chunk` and, if present, `boxes`, `goal` and `prefix_steps`.
        tasks, subtasks: each frame's text. Without subtask labels, the subtask is the task.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        infos = [_read_info(folder) for folder in folders]
        self.features: dict[str, Any] = infos[0]["features"]
        self.robot: str = infos[0]["robot_type"]
        self.cameras = tuple(key.removeprefix(IMAGE_PREFIX) for key in self.features if key.startswith(IMAGE_PREFIX))
        self.tasks: list[str] = []
        self.subtasks: list[str] = []
        self._images: dict[str, list[bytes]] = {name: [] for name in self.cameras}
        parts: dict[str, list[np.ndarray]] = {key: [] for key in _NUMBERS if key in self.features}
        for folder, info in zip(folders, infos, strict=True):
            if (info["features"], info["robot_type"]) != (self.features, self.robot):
                raise Pi05Error(f"{folder} and {folders[0]} differ in their robot or their columns")
            try:
                self._read(folder, info, parts)
            except (pa.ArrowException, OSError, LookupError, ValueError) as error:
                raise Pi05Error(f"dataset {folder}: {' '.join(str(error).split())}") from None
        self.arrays = {key: np.concatenate(rows) for key, rows in parts.items()}

    def __len__(self) -> int:
        return len(self.tasks)

    def image(self, frame: int, camera: str) -> np.ndarray:
        return decode_image(self._images[camera][frame])

    def _read(self, folder: Path, info: dict[str, Any], parts: dict[str, list[np.ndarray]]) -> None:
        kinds = ("task", "subtask" if "subtask_index" in self.features else "task")
        texts = {kind: _read_texts(folder, kind) for kind in kinds}
        episodes = pq.read_table(folder / "meta" / "episodes", columns=["data/chunk_index", "data/file_index"])
        for chunk, file in sorted(set(zip(*episodes.to_pydict().values(), strict=True))):
            table = pq.read_table(folder / info["data_path"].format(chunk_index=chunk, file_index=file))
            for kind, column in zip(kinds, (self.tasks, self.subtasks), strict=True):
                column += [texts[kind][index] for index in table[f"{kind}_index"].to_pylist()]
            for name, images in self._images.items():
                images += table[IMAGE_PREFIX + name].combine_chunks().field("bytes").to_pylist()
            for key, rows in parts.items():
                shape, values = self.features[key]["shape"], table[key].combine_chunks()
                while isinstance(values, pa.ListArray | pa.FixedSizeListArray):
                    values = values.flatten()
                rows.append(np.array(values, np.float32).reshape(len(table), *shape))
                finite = np.isfinite(rows[-1]).reshape(len(table), -1).all(1)
                if not finite.all():
                    raise Pi05Error(f"{key} is not finite in episode {table['episode_index'][int(finite.argmin())]}")


def _read_info(folder: Path) -> dict[str, Any]:
    try:
        info: dict[str, Any] = json.loads((folder / "meta" / "info.json").read_bytes())
        version, features = info["codebase_version"], info["features"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Pi05Error(f"{folder} is not a LeRobot dataset: {error}") from None
    if version != VERSION:
        raise Pi05Error(f"{folder} is in LeRobot's format {version}, not {VERSION}")
    if videos := [key for key, feature in features.items() if feature["dtype"] == "video"]:
        raise Pi05Error(f"{folder} stores {videos[0]} as video, but training reads only datasets of images")
    if missing := [key for key in _REQUIRED if key not in features]:
        raise Pi05Error(f"{folder} has no column {missing[0]}")
    return info


def _read_texts(folder: Path, kind: str) -> dict[int, str]:
    columns = pq.read_table(folder / "meta" / f"{kind}s.parquet").to_pydict()
    indices = columns.pop(f"{kind}_index")
    return dict(zip(indices, next(iter(columns.values())), strict=True))
