"""Streams the messages of a rosbag2 folder or file: MCAP or sqlite3, split, compressed, or cut short.

`rosbags` would do for the first three, but refuses an MCAP file that was never closed.
"""

import re
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Container, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any, NamedTuple

import yaml
import zstandard
from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader

from pi05_ros.errors import Pi05Error

MAX_RECORD_BYTES = 1 << 30
_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts so


class Stored(NamedTuple):
    topic: str
    kind: str
    time_ns: int
    data: bytes


def bag_files(path: Path) -> list[Path]:
    """In order. A folder's metadata is written last, if ever, so its files are found without it."""
    names = [it for it in path.iterdir() if it.name.endswith(_SUFFIXES)] if path.is_dir() else [path]
    if not names or not names[0].is_file() or not names[0].name.endswith(_SUFFIXES):
        raise Pi05Error(f"{path} is not a rosbag2 folder, nor a file that ends in {' or '.join(_SUFFIXES[:2])}")
    files = [it for it in names if it.with_suffix("") not in names]  # `ros2 bag play` leaves what it unpacked
    if missing := [it for it in _listed(path / "metadata.yaml") if not {it, it.with_suffix("")} & set(names)]:
        raise Pi05Error(f"{missing[0]} is missing from its bag")
    return sorted(files, key=lambda it: [int(number) for number in re.findall(r"\d+", it.name.partition(".mcap")[0])])


def stream(files: list[Path], wanted: Container[str] | None) -> Iterator[Stored]:
    """The messages of the `wanted` topics, or of all."""
    for path in files:
        try:
            for stored in _mcap(path, wanted) if ".mcap" in path.suffixes else _sqlite(path, wanted):
                if stored.data.startswith(_ZSTD_MAGIC):
                    with zstandard.ZstdDecompressor().stream_reader(stored.data) as reader:
                        stored = stored._replace(
                            data=reader.read(max(zstandard.frame_content_size(stored.data), 0) or -1)
                        )
                yield stored
        except (
            McapError,
            sqlite3.Error,
            zstandard.ZstdError,
            struct.error,
            ValueError,
            KeyError,
            RuntimeError,
        ) as error:
            raise Pi05Error(f"{path} is damaged: {error}") from None


def _listed(metadata: Path) -> list[Path]:
    try:
        names = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]["relative_file_paths"]
        return [metadata.with_name(Path(name).name) for name in names]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []


def _open(path: Path) -> IO[bytes]:
    return zstandard.open(path, "rb") if path.suffix == ".zstd" else path.open("rb")


class _Whole:
    """Ends at a read that comes short, which the MCAP reader would take for a whole record."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        if len(data := self._file.read(size)) < size:
            raise EndOfFile
        return data


def _mcap(path: Path, wanted: Container[str] | None) -> Iterator[Stored]:
    kinds, channels = {0: ""}, {}
    with _open(path) as file:
        whole: Any = _Whole(file)
        try:
            for record in StreamReader(whole, validate_crcs=False, record_size_limit=MAX_RECORD_BYTES).records:
                if isinstance(record, Schema):
                    kinds[record.id] = record.name
                elif isinstance(record, Channel):
                    channels[record.id] = (record.topic, kinds[record.schema_id])
                elif isinstance(record, Message) and (wanted is None or channels[record.channel_id][0] in wanted):
                    yield Stored(*channels[record.channel_id], record.log_time, record.data)
        except EndOfFile:
            return


def _sqlite(path: Path, wanted: Container[str] | None) -> Iterator[Stored]:
    with tempfile.TemporaryDirectory() as scratch:
        if path.suffix == ".zstd":
            with _open(path) as packed, (path := Path(scratch, "bag.db3")).open("wb") as plain:
                shutil.copyfileobj(packed, plain)
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            named = {
                row[0]: row[1:]
                for row in database.execute("SELECT id, name, type FROM topics")
                if wanted is None or row[1] in wanted
            }
            slots = ",".join("?" * len(named))
            query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({slots}) ORDER BY timestamp"
            for topic_id, time_ns, data in database.execute(query, list(named)):
                topic, kind = named[topic_id]
                yield Stored(topic, kind, time_ns, data)
