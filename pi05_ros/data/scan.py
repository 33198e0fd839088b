"""One streaming pass over a LeRobot v3.0 dataset, which checks every row and fills its cache."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from tqdm import tqdm

from pi05_ros.data.cache import Columns
from pi05_ros.data.lerobot import IMAGE_PREFIX, NUMBERS, decode_image, encode_image, is_lossy
from pi05_ros.data.pictures import Fit, letterbox_edges
from pi05_ros.data.videos import VideoReader
from pi05_ros.errors import Pi05Error
from pi05_ros.policy.prompts import clean_text

_ROWS = 256
_LANGUAGE = "language_persistent"


class Scan:
    """Writes the numbers under their own names, `episode`, `task`, `subtask`, and `camera0` onward."""

    def __init__(self, folder: Path, info: dict[str, Any], cameras: Sequence[str], fit: Fit | None) -> None:
        self._folder, self._info, self._features, self._fit = folder, info, info["features"], fit
        self._keys = [IMAGE_PREFIX + name for name in cameras]
        self._videos = {key: VideoReader(info["fps"]) for key in self._keys if self._features[key]["dtype"] == "video"}
        wanted = ["episode_index", "length", "data/chunk_index", "data/file_index"]
        wanted += [
            f"videos/{key}/{it}" for key in self._videos for it in ("chunk_index", "file_index", "from_timestamp")
        ]
        listed = pq.read_table(folder / "meta" / "episodes", columns=wanted).to_pylist()
        self._episodes = {entry["episode_index"]: entry for entry in listed}
        self._rows_left = {number: entry["length"] for number, entry in self._episodes.items()}
        kinds = ("task", "subtask") if "subtask_index" in self._features else ("task",)
        self._tables = {kind: _read_texts(folder, kind) for kind in kinds}
        self._texts: dict[str, int] = {}

    def __call__(self, columns: Columns) -> list[str]:
        """Returns the texts that `task` and `subtask` index."""
        total = sum(self._rows_left.values())
        with ExitStack() as stack:
            progress = stack.enter_context(
                tqdm(desc=f"reading {self._folder.name}", total=total, unit="frame", delay=2)
            )
            for video in self._videos.values():
                stack.enter_context(closing(video))
            threads = stack.enter_context(ThreadPoolExecutor(len(self._keys)))
            for rows in self._batches():
                episodes = rows["episode_index"].to_numpy()
                columns.add("episode", episodes.astype(np.int32))
                for key in (key for key in NUMBERS if key in self._features):
                    columns.add(key, self._numbers(rows, key, episodes))
                for kind, texts in zip(("task", "subtask"), self._words(rows, episodes), strict=True):
                    columns.add(kind, np.array(texts, np.int32))
                for index, images in enumerate(threads.map(self._images, [rows] * len(self._keys), self._keys)):
                    columns.add_blobs(f"camera{index}", images)
                progress.update(len(rows))
        for number, left in self._rows_left.items():
            if left:
                listed = self._episodes[number]["length"]
                raise Pi05Error(f"episode {number} has {listed - left} rows, but meta/episodes lists {listed}")
        if not total:
            raise Pi05Error("it has no frames")
        return list(self._texts)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        files = {(it["data/chunk_index"], it["data/file_index"]): n for n, it in reversed(self._episodes.items())}
        wanted = {*NUMBERS, *self._keys, _LANGUAGE, "episode_index", "timestamp", "task_index", "subtask_index"}
        for (chunk, file), first in sorted(files.items()):
            with _in_episode(first):
                stored = pq.ParquetFile(
                    self._folder / self._info["data_path"].format(chunk_index=chunk, file_index=file)
                )
            for rows in stored.iter_batches(_ROWS, columns=[it for it in stored.schema_arrow.names if it in wanted]):
                for number, count in zip(*np.unique(rows["episode_index"], return_counts=True), strict=True):
                    if number not in self._episodes:
                        raise Pi05Error(f"episode {number} has rows, but is not in meta/episodes")
                    self._rows_left[number] -= count
                yield rows

    def _numbers(self, rows: pa.RecordBatch, key: str, episodes: np.ndarray) -> np.ndarray:
        shape, values = self._features[key]["shape"], rows[key]
        for axis, size in enumerate(shape):
            nested = isinstance(values, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)
            widths = np.asarray(pc.list_value_length(values).fill_null(0)) if nested else np.ones(len(values), int)
            if len(wrong := np.flatnonzero(widths != size)):
                episode = episodes[wrong[0] // math.prod(shape[:axis])]
                raise Pi05Error(f"{key} is {widths[wrong[0]]} wide in episode {episode}, but info.json says {size}")
            values = values.flatten() if nested else values
        array = np.array(values.to_numpy(zero_copy_only=False), np.float32).reshape(len(rows), *shape)
        finite = np.isfinite(array).reshape(len(rows), -1).all(1)
        if not finite.all():
            raise Pi05Error(f"{key} is not finite in episode {episodes[finite.argmin()]}")
        if key == "boxes":
            images = [feature for name, feature in self._features.items() if name.startswith(IMAGE_PREFIX)]
            for camera, feature in enumerate(images):
                array[:, camera, :, 1:] = letterbox_edges(array[:, camera, :, 1:], *feature["shape"][:2])
        return array

    def _words(self, rows: pa.RecordBatch, episodes: np.ndarray) -> tuple[list[int], list[int]]:
        """A frame with no subtask has its task in that place."""
        subtasks: list[str | None] = [None] * len(rows)
        if "subtask" in self._tables:
            subtasks = [self._tables["subtask"].get(index) for index in rows["subtask_index"].to_pylist()]
        elif _LANGUAGE in rows.schema.names:
            subtasks = list(map(_active_subtask, rows[_LANGUAGE].to_pylist(), rows["timestamp"].to_pylist()))
        tasks = [self._tables["task"].get(index, "") for index in rows["task_index"].to_pylist()]
        subtasks = [subtask or task for task, subtask in zip(tasks, subtasks, strict=True)]
        for text, episode in zip((*tasks, *subtasks), np.tile(episodes, 2), strict=True):
            if text not in self._texts:
                with _in_episode(episode, "a task or subtask is unusable: "):
                    clean_text(text or "")
                self._texts[text or ""] = len(self._texts)
        return [self._texts[text] for text in tasks], [self._texts[text or ""] for text in subtasks]

    def _images(self, rows: pa.RecordBatch, key: str) -> list[bytes]:
        fit, images = self._fit, []
        cells = rows["timestamp"] if key in self._videos else rows[key].field("bytes")
        as_stored = not fit or sorted(self._features[key]["shape"]) == [3, fit.size, fit.size]
        for episode, cell in zip(rows["episode_index"].to_pylist(), cells.to_pylist(), strict=True):
            if cell and as_stored and key not in self._videos:
                images.append(cell)
                continue
            with _in_episode(episode):
                rgb = self._video_frame(key, episode, cell) if key in self._videos else decode_image(cell or b"")
            # What was compressed with loss gains nothing from PNG, which is five times the size.
            lossy = key in self._videos or is_lossy(cell)
            images.append(fit.stored(rgb, lossy) if fit else encode_image(rgb))
        return images

    def _video_frame(self, key: str, episode: int, time_s: float) -> np.ndarray:
        entry = self._episodes[episode]
        place = {name: entry[f"videos/{key}/{name}"] for name in ("chunk_index", "file_index")}
        path = self._folder / self._info["video_path"].format(video_key=key, **place)
        return self._videos[key].frame(path, entry[f"videos/{key}/from_timestamp"] + time_s)


@contextmanager
def _in_episode(number: int, what: str = "") -> Iterator[None]:
    try:
        yield
    except (Pi05Error, OSError, pa.ArrowException) as error:
        raise Pi05Error(f"episode {number}: {what}{error}") from None


def _active_subtask(rows: list[dict[str, Any]] | None, time_s: float) -> str | None:
    begun = [row for row in rows or () if row["style"] == "subtask" and row["timestamp"] <= time_s]
    return max(reversed(begun), key=lambda row: row["timestamp"])["content"] if begun else None


def _read_texts(folder: Path, kind: str) -> dict[int, str]:
    columns = pq.read_table(folder / "meta" / f"{kind}s.parquet").to_pydict()
    indices = columns.pop(f"{kind}_index")
    return dict(zip(indices, next(iter(columns.values())), strict=True))
