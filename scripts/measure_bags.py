"""Converts and replays a one-minute and a ten-minute bag of four 640 by 480 JPEG cameras at 30 Hz.

It prints each one's time and peak memory, and needs 10 GB in the temporary folder. Arguments replace the minutes.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from pi05_ros import topics
from pi05_ros.data.bags.layout import SESSION, Session, guarded_topics, sensor_topics, stored_name, typestore
from pi05_ros.data.bags.writer import BagWriter
from pi05_ros.robot.description import Robot, load_robot

TYPES = typestore().types
START_NS = 1_800_000_000 * 10**9


def write_bag(folder: Path, seconds: int) -> None:
    """The chunks are zeros: they only make replay do its work."""
    fields = load_robot("sim").model_dump(mode="json")
    fields["cameras"] = {name: camera | {"compressed": True} for name, camera in fields["cameras"].items()}
    robot, none = Robot.model_validate(fields), np.zeros(0)
    sensors = sensor_topics(robot)
    writer = BagWriter(folder, sensors | {stored_name(topic): kind for topic, kind in guarded_topics(robot).items()})
    noise = np.random.default_rng(0).integers(256, size=(60, 80, 3), dtype=np.uint8)
    jpeg = cv2.imencode(".jpg", cv2.resize(noise, (640, 480)), [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
    state, kinds = (
        np.array([robot.start_pose.get(name, 0.0) for name in robot.state_names]),
        sensors | guarded_topics(robot),
    )

    def write(topic: str, time_ns: int, *values: object) -> None:
        data = bytes(typestore().serialize_cdr(TYPES[kinds[topic]](*values), kinds[topic]))
        writer.write(topic if topic in sensors else stored_name(topic), time_ns, data)

    write(SESSION, START_NS, Session(fields).to_text())
    for tick in range(150 * seconds):
        now_ns = START_NS + tick * 10**9 // 150
        stamp = TYPES["builtin_interfaces/msg/Time"](*divmod(now_ns, 10**9))
        header = TYPES["std_msgs/msg/Header"](stamp, "")
        if tick % 3 == 0:
            write(robot.joint_states, now_ns, header, list(robot.state_names), state, none, none)
            for name, part in robot.parts.items():
                if part is not robot.base:
                    soon = TYPES["builtin_interfaces/msg/Duration"](0, 20_000_000)
                    names = [robot.action_names[column] for column in robot.columns(name)]
                    point = TYPES["trajectory_msgs/msg/JointTrajectoryPoint"](
                        np.zeros(len(names)), none, none, none, soon
                    )
                    write(part.topic, now_ns, header, names, [point])
        for camera in robot.cameras.values() if tick % 5 == 0 else ():
            write(camera.topic, now_ns, header, "jpeg", jpeg)
        if tick % 30 == 0:
            rows, inputs = np.zeros(50 * 18, np.float32), ["front", "left_wrist", "right_wrist", "state"]
            chunk = (1, "", list(robot.action_names), 0.02, rows, "move left", tick, inputs, [stamp] * 4, rows[180:], 5)
            write(topics.CHUNK, now_ns, header, *chunk)
    writer.close()


def measure(label: str, *words: object) -> None:
    began_s = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "pi05_ros", *map(str, words)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    print(f"{label}: status {status}, {time.monotonic() - began_s:.0f} s, {usage.ru_maxrss >> 10} MiB", flush=True)


if __name__ == "__main__":
    for minutes in map(int, sys.argv[1:] or (1, 10)):
        with tempfile.TemporaryDirectory() as scratch:
            write_bag(bag := Path(scratch, "bag"), 60 * minutes)
            measure(f"dataset, {minutes} min", "dataset", bag, "--task", "move left", "--out", Path(scratch, "set"))
            measure(f"replay, {minutes} min", "replay", bag, "--tolerance", 100, "--json")
