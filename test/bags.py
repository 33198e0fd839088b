"""Writes bags of a small teleoperated robot, as our recorder or as `rosbags` would."""

import json

import cv2
import numpy as np
import yaml
from rosbags.rosbag2 import CompressionFormat, Writer

from pi05_ros.data.bags.layout import MARK, SESSION, Session, guarded_topics, sensor_topics, stored_name, typestore
from pi05_ros.data.bags.writer import BagWriter
from pi05_ros.robot.description import Robot

START_S = 1_800_000_000
LIMITS = {"min": -9, "max": 9, "max_velocity": 1, "max_acceleration": 1}
RATES = {"max_velocity": 1, "max_acceleration": 1}
FIELDS = {
    "format_version": 2,
    "name": "small",
    "joint_states": "/joint_states",
    "stops": {"hardware_stop": {"topic": "/halt"}},
    "cameras": {"top": {"topic": "/top/compressed", "compressed": True, "rotate_deg": 90}},
    "parts": {
        "arm": {"type": "joint_trajectory", "topic": "/arm", "joints": [{"name": it} | LIMITS for it in "ab"]},
        "base": {"type": "twist", "topic": "/cmd_vel", "x": RATES, "yaw": RATES},
    },
}
ROBOT = Robot.model_validate(FIELDS)


def make(kind, *values):
    return typestore().types[kind.replace("/", "/msg/")](*values)


def header(time_s):
    return make("std_msgs/Header", make("builtin_interfaces/Time", START_S + int(time_s), round(time_s % 1 * 1e9)), "")


def mark(kind, text=""):
    return MARK, make("std_msgs/String", json.dumps({"kind": kind, "text": text}))


def messages(seconds, events):
    """At t seconds, joint a is at t and told to go to t + 1, and the picture's red is 10 t. Joint b is never told."""
    none = np.zeros(0)
    for tick in range(50 * seconds):
        now_s = tick / 50
        if now_s in events:
            yield now_s, *events[now_s]
        yield (
            now_s,
            "/joint_states",
            make("sensor_msgs/JointState", header(now_s), ["b", "a"], np.array([0.5, now_s]), none, none),
        )
        point = make(
            "trajectory_msgs/JointTrajectoryPoint",
            np.array([now_s + 1]),
            none,
            none,
            none,
            make("builtin_interfaces/Duration", 0, 10**7),
        )
        yield now_s, "/arm", make("trajectory_msgs/JointTrajectory", header(-START_S), ["a"], [point])
        if now_s < 1.5:
            yield (
                now_s,
                "/cmd_vel",
                make("geometry_msgs/Twist", *(make("geometry_msgs/Vector3", *it) for it in ((0.2, 0, 0), (0, 0, 0.4)))),
            )
        if tick % 2 == 0 and not 7 < now_s < 8:
            picture = cv2.imencode(".png", np.full((6, 8, 3), [0, 0, round(10 * now_s)], np.uint8))[1]
            yield now_s, "/top/compressed", make("sensor_msgs/CompressedImage", header(now_s), "png", picture)


def _serialised(seconds, events):
    for now_s, topic, message in messages(seconds, events):
        yield (
            topic,
            START_S * 10**9 + round(now_s * 1e9),
            bytes(typestore().serialize_cdr(message, message.__msgtype__)),
        )


def write_ours(folder, seconds, events):
    sensors = sensor_topics(ROBOT)
    writer = BagWriter(folder, sensors | {stored_name(topic): kind for topic, kind in guarded_topics(ROBOT).items()})
    session = make("std_msgs/String", Session(ROBOT.model_dump(mode="json")).to_text())
    writer.write(stored_name(SESSION), START_S * 10**9, bytes(typestore().serialize_cdr(session, session.__msgtype__)))
    for count, (topic, time_ns, data) in enumerate(_serialised(seconds, events)):
        writer.write(topic if topic in sensors else stored_name(topic), time_ns, data)
        if count % 60 == 0:
            writer.flush()
    writer.close()
    return folder


def write_foreign(folder, seconds, storage, compression=None, files=1):
    """Returns the robot file."""
    everything, kinds = list(_serialised(seconds, {})), sensor_topics(ROBOT) | guarded_topics(ROBOT)
    folder.mkdir()
    for index, share in enumerate(np.array_split(range(len(everything)), files)):
        writer = Writer(part := folder.with_name(f"split_{index}"), version=9, storage_plugin=storage)
        if compression:
            writer.set_compression(compression, CompressionFormat.ZSTD)
        with writer:
            used = {
                topic: writer.add_connection(topic, kinds[topic], typestore=typestore())
                for topic in {it[0] for it in everything}
            }
            for topic, time_ns, data in (everything[it] for it in share):
                writer.write(used[topic], time_ns, data)
        (stored,) = part.glob("split*")
        stored.rename(folder / stored.name)
    (robot := folder.with_name("robot.yaml")).write_text(yaml.safe_dump(FIELDS, sort_keys=False))
    return robot
