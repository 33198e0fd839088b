"""Writes LeRobot v3.0 datasets."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pi05_ros.data.lerobot import DATA_PATH, VERSION, Episode, decode_image
from pi05_ros.errors import Pi05Error
from pi05_ros.files import write_atomically

_FILE_BYTES = 100 << 20
_FILES_PER_CHUNK = 1000
_COUNTERS = ("frame_index", "episode_index", "index", "task_index", "subtask_index")


def write_dataset(
    folder: Path, episodes: Iterable[Episode], features: dict[str, dict[str, Any]], fps: int, robot: str
) -> int:
    """Streams `episodes` into a new folder, and returns the number of frames.

    If the stream is interrupted, the episodes so far are still a whole dataset.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Pi05Error(f"{folder} already exists and is not an empty folder")
    writer = _Writer(folder, features, fps, robot)
    try:
        for episode in episodes:
            writer.add(episode)
    finally:
        writer.flush()
    return writer.frames


class _Writer:
    def __init__(self, folder: Path, features: dict[str, dict[str, Any]], fps: int, robot: str) -> None:
        self.frames = 0
        self._folder, self._features, self._fps, self._robot = folder, features, fps, robot
        self._files = 0
        self._open: tuple[pq.ParquetWriter, Path] | None = None
        self._open_bytes = 0
        self._episodes: list[dict[str, Any]] = []
        self._texts: dict[str, dict[str, int]] = {"task": {}, "subtask": {}}
        self._samples: dict[str, list[np.ndarray]] = defaultdict(list)

    def add(self, episode: Episode) -> None:
        if not episode.continues:
            self._begin()
        entry, length, columns = self._episodes[-1], len(episode.tasks), {}
        for key, values in sorted(episode.columns.items()):
            if self._features[key]["dtype"] == "image":
                columns[key] = pa.array(
                    [{"bytes": value} for value in values], pa.struct([("bytes", pa.binary()), ("path", pa.string())])
                )
                self._samples[key].append(
                    cv2.resize(decode_image(values[0]), (8, 8), interpolation=cv2.INTER_NEAREST).reshape(-1, 3, 1, 1)
                    / np.float32(255)
                )
            else:
                array = np.array(values, np.float32)
                columns[key] = _nested(array[:, 0] if array.shape[1:] == (1,) else array)  # LeRobot's scalars
                if array.ndim == 2:
                    self._samples[key].append(array)
        frames = entry["length"] + np.arange(length)
        columns |= {
            "timestamp": (frames / self._fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full(length, entry["episode_index"]),
            "index": entry["dataset_from_index"] + frames,
        }
        for kind, texts in (("task", episode.tasks), ("subtask", episode.subtasks)):
            known = self._texts[kind]
            columns[f"{kind}_index"] = np.array([known.setdefault(text, len(known)) for text in texts])
        self._write(pa.table(columns))
        self.frames += length
        entry["tasks"] = sorted({*entry["tasks"], *episode.tasks})
        entry["length"], entry["dataset_to_index"] = entry["length"] + length, self.frames

    def _begin(self) -> None:
        """An episode lies in one file, so only here may a new file begin."""
        if self._open_bytes > _FILE_BYTES:
            self.flush()
        chunk_index, file_index = divmod(self._files, _FILES_PER_CHUNK)
        self._episodes.append(
            {
                "episode_index": len(self._episodes),
                "tasks": [],
                "length": 0,
                "data/chunk_index": chunk_index,
                "data/file_index": file_index,
                "dataset_from_index": self.frames,
                "dataset_to_index": self.frames,
                "meta/episodes/chunk_index": 0,
                "meta/episodes/file_index": 0,
            }
        )

    def _write(self, table: pa.Table) -> None:
        if not self._open:
            chunk_index, file_index = divmod(self._files, _FILES_PER_CHUNK)
            path = self._folder / DATA_PATH.format(chunk_index=chunk_index, file_index=file_index)
            path.parent.mkdir(parents=True, exist_ok=True)
            self._open = pq.ParquetWriter(path.with_suffix(".partial"), table.schema), path
        self._open[0].write_table(table)
        self._open_bytes += table.nbytes

    def flush(self) -> None:
        """Finishes the open data file, then writes the metadata that lists its episodes."""
        if not self._open:
            return
        (file, path), self._open, self._open_bytes = self._open, None, 0
        file.close()
        path.with_suffix(".partial").rename(path)
        self._episodes = [entry for entry in self._episodes if entry["length"]]
        self._files += 1
        for kind, texts in self._texts.items():
            self._table(f"meta/{kind}s.parquet", _text_table(kind, list(texts)))
        self._table("meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(self._episodes))
        self._json("meta/stats.json", {key: _stats(np.concatenate(parts)) for key, parts in self._samples.items()})
        scalars = {key: {"dtype": "int64", "shape": [1], "names": None} for key in _COUNTERS}
        scalars["timestamp"] = {"dtype": "float32", "shape": [1], "names": None}
        info = {
            "codebase_version": VERSION,
            "robot_type": self._robot,
            "fps": self._fps,
            "total_episodes": len(self._episodes),
            "total_frames": self.frames,
            "total_tasks": len(self._texts["task"]),
            "chunks_size": _FILES_PER_CHUNK,
            "data_files_size_in_mb": _FILE_BYTES >> 20,
            "video_files_size_in_mb": 200,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": DATA_PATH,
            "video_path": None,
            "features": self._features | scalars,
        }
        self._json("meta/info.json", info)

    def _table(self, name: str, table: pa.Table) -> None:
        buffer = pa.BufferOutputStream()
        pq.write_table(table, buffer)
        write_atomically(self._folder / name, buffer.getvalue().to_pybytes())

    def _json(self, name: str, value: object) -> None:
        write_atomically(self._folder / name, json.dumps(value, indent=1).encode())


def _nested(array: np.ndarray) -> pa.Array:
    """(rows, a, b, ...) as a column of lists of lists."""
    column = pa.array(array.ravel())
    for size in reversed(array.shape[1:]):
        column = pa.ListArray.from_arrays(np.arange(0, len(column) + 1, size, dtype=np.int32), column)
    return column


def _text_table(kind: str, texts: list[str]) -> pa.Table:
    """LeRobot reads these with pandas, and expects the text to be the index."""
    columns = [
        {"name": name, "field_name": name, "pandas_type": pandas_type, "numpy_type": numpy_type, "metadata": None}
        for name, pandas_type, numpy_type in ((f"{kind}_index", "int64", "int64"), (kind, "unicode", "object"))
    ]
    metadata = json.dumps({"index_columns": [kind], "column_indexes": [], "columns": columns})
    return pa.table({f"{kind}_index": range(len(texts)), kind: texts}, metadata={"pandas": metadata})


def _stats(values: np.ndarray) -> dict[str, Any]:
    stats = {name: getattr(values, name)(0).tolist() for name in ("min", "max", "mean", "std")}
    percents = (1, 10, 50, 90, 99)
    quantiles = zip(percents, np.percentile(values, percents, axis=0), strict=True)
    return stats | {"count": [len(values)]} | {f"q{percent:02d}": row.tolist() for percent, row in quantiles}
