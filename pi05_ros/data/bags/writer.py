"""Writes a rosbag2 folder of one MCAP file, which can be read up to its last `flush` whatever happens next."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import yaml
from mcap.writer import CompressionType, Writer

from pi05_ros.data.bags.layout import typestore
from pi05_ros.errors import Pi05Error
from pi05_ros.files import write_atomically


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Pi05Error(f"{folder} already exists, and a recording is never overwritten")


class BagWriter:
    def __init__(self, folder: Path, kinds: Mapping[str, str]) -> None:
        """`kinds` has the type of each topic."""
        check_unused(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.counts: Counter[str] = Counter()
        self._folder, self._kinds, self._name = folder, kinds, "recording_0.mcap"
        self._span_ns: tuple[int, int] | None = None
        self._file = (folder / self._name).open("xb")
        # Camera noise does not compress, and trying would take a core from the robot.
        self._mcap = Writer(self._file, chunk_size=8 << 20, compression=CompressionType.NONE)
        self._mcap.start("ros2", "pi05_ros")
        store = typestore()
        self._hashes = {kind: store.hash_rihs01(kind) for kind in kinds.values()}
        schemas = {
            kind: self._mcap.register_schema(kind, "ros2msg", store.generate_msgdef(kind, ros_version=2)[0].encode())
            for kind in self._hashes
        }
        self._channels = {
            topic: self._mcap.register_channel(topic, "cdr", schemas[kind], {"offered_qos_profiles": ""})
            for topic, kind in kinds.items()
        }

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        self._mcap.add_message(self._channels[topic], time_ns, data, time_ns)
        self.counts[topic] += 1
        first_ns, last_ns = self._span_ns or (time_ns, time_ns)
        self._span_ns = min(first_ns, time_ns), max(last_ns, time_ns)

    def flush(self) -> None:
        self._mcap.flush()
        self._describe()

    def close(self) -> None:
        with self._file:
            self._mcap.finish()
        self._describe()

    def _describe(self) -> None:
        first_ns, last_ns = self._span_ns or (0, 0)

        def totals() -> dict[str, object]:
            times = {
                "starting_time": {"nanoseconds_since_epoch": first_ns},
                "duration": {"nanoseconds": last_ns - first_ns},
            }
            return times | {"message_count": sum(self.counts.values())}

        listed = [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": kind,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                    "type_description_hash": self._hashes[kind],
                },
                "message_count": self.counts[topic],
            }
            for topic, kind in self._kinds.items()
        ]
        information = {
            "version": 8,
            "storage_identifier": "mcap",
            **totals(),
            "topics_with_message_count": listed,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._name],
            "files": [{"path": self._name, **totals()}],
            "custom_data": None,
            "ros_distro": "",
        }
        text = yaml.dump(
            {"rosbag2_bagfile_information": information}, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        )
        write_atomically(self._folder / "metadata.yaml", text.encode())
