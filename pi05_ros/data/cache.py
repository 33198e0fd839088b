"""Columns on disk behind a dataset, so that any row is quick to reach and none need be in memory."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from pi05_ros.files import write_atomically
from pi05_ros.paths import cache_folder

_LAYOUT = 1  # a cache of any other is built again
_INDEX = "index.json"


class Columns:
    """Appends rows to the columns of a new cache."""

    def __init__(self, folder: Path) -> None:
        self.kinds: dict[str, tuple[str, Sequence[int]]] = {}
        self._folder = folder

    def add(self, name: str, rows: np.ndarray) -> None:
        self.kinds.setdefault(name, (rows.dtype.str, rows.shape[1:]))
        with (self._folder / name).open("ab") as file:
            file.write(rows.tobytes())

    def add_blobs(self, name: str, blobs: Sequence[bytes]) -> None:
        lengths = np.array([len(blob) for blob in blobs], np.int64)
        ends = ((self._folder / name).stat().st_size if name in self.kinds else 0) + lengths.cumsum()
        self.add(f"{name}.spans", np.stack([ends - lengths, ends], 1))
        self.add(name, np.frombuffer(b"".join(blobs), np.uint8))


class Cache:
    """Built on first use, and again whenever one of `files` has changed.

    Attributes:
        notes: what `build` returned.
        outline: a digest of the files' sizes, which a copy of them shares.
    """

    def __init__(self, source: Path, files: Iterable[Path], variant: object, build: Callable[[Columns], Any]) -> None:
        stamps = sorted((str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.is_file())
        self._fingerprint, self.outline = _digest((_LAYOUT, stamps)), _digest([size for _, size, _ in stamps])
        folder = cache_folder("datasets") / _digest((source, variant))
        with FileLock(folder.with_suffix(".lock")):
            if _index(folder).get("fingerprint") != self._fingerprint:
                self._build(folder, source, build)
            index = _index(folder)
            self.notes = index["notes"]
            self.arrays: dict[str, np.ndarray] = {
                name: np.asarray(np.memmap(folder / name, dtype, "r")).reshape(-1, *shape)
                for name, (dtype, shape) in index["columns"].items()
            }

    def blob(self, name: str, row: int) -> np.ndarray:
        return self.arrays[name][slice(*self.arrays[f"{name}.spans"][row])]

    def _build(self, folder: Path, source: Path, build: Callable[[Columns], Any]) -> None:
        for other in folder.parent.glob("*/"):
            if other == folder or not os.path.lexists(_index(other).get("source", other)):
                shutil.rmtree(other, ignore_errors=True)
        folder.mkdir()
        try:
            notes = build(columns := Columns(folder))
        except BaseException:
            shutil.rmtree(folder)
            raise
        index = {"source": str(source), "fingerprint": self._fingerprint, "columns": columns.kinds, "notes": notes}
        for name in columns.kinds:
            with (folder / name).open("rb") as file:
                os.fsync(file.fileno())
        write_atomically(folder / _INDEX, json.dumps(index).encode())


def _index(folder: Path) -> dict[str, Any]:
    with suppress(OSError):
        return dict(json.loads((folder / _INDEX).read_bytes()))
    return {}


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
