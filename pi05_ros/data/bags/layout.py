"""What a recording holds, and under which names."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pi05_ros import topics
from pi05_ros.errors import Pi05Error
from pi05_ros.paths import resource
from pi05_ros.robot.description import Robot
from pi05_ros.robot.parts import COMMAND_TYPES

FORMAT_VERSION = 1
RECORDED = "/pi05/recorded"
SESSION, MARK = "/pi05/session", "/pi05/mark"
STRING, BOOL = "std_msgs/msg/String", "std_msgs/msg/Bool"


@dataclass(frozen=True)
class Session:
    """A recording's first message: the whole robot file, and the settings that name its model."""

    robot: dict[str, Any]
    model: str = ""
    preset: str = ""
    tokenizer: str = ""
    chunking: str = "auto"
    high_level: str = "auto"

    def to_text(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION} | asdict(self))

    @classmethod
    def from_text(cls, text: str) -> "Session":
        stored = json.loads(text)
        if (version := stored.pop("format_version")) != FORMAT_VERSION:
            raise Pi05Error(f"it has format version {version}; this release reads {FORMAT_VERSION}")
        return cls(**stored)


def stored_name(topic: str) -> str:
    """Where a topic that could move a robot, or steer a running pi05_ros, is kept harmless."""
    return RECORDED + (topic.removeprefix("/pi05") if topic.startswith("/pi05/") else topic)


def sensor_topics(robot: Robot) -> dict[str, str]:
    """Those that keep their names, with their types."""
    kinds = dict.fromkeys(robot.joint_topics, "sensor_msgs/msg/JointState")
    kinds |= {camera.topic: camera.message_type for camera in robot.cameras.values()}
    return kinds | ({robot.base.odometry: "nav_msgs/msg/Odometry"} if robot.base and robot.base.odometry else {})


def guarded_topics(robot: Robot) -> dict[str, str]:
    """Those that get a `stored_name`, with their types.

    Prompts, overrides and /pi05/estop are kept only as the subtasks and statuses that they caused. `ros2 topic pub
    --once` sends as soon as it finds one listener, so a recorder that listened could take a stop from the executor.
    """
    kinds = {part.topic: COMMAND_TYPES[part.type] for part, _ in robot.outputs if part.type in COMMAND_TYPES}
    kinds |= dict.fromkeys((switch.topic for switch in robot.switches.values()), BOOL)
    return kinds | {
        **dict.fromkeys((SESSION, MARK), STRING),
        topics.SUBTASK: "pi05_ros/msg/Subtask",
        topics.SUBTASK_PASS: "pi05_ros/msg/SubtaskPass",
        topics.CHUNK: "pi05_ros/msg/ActionChunk",
        topics.STATUS: "pi05_ros/msg/ExecutorStatus",
    }


@cache
def typestore() -> Any:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted(resource("msg").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"pi05_ros/msg/{path.stem}"))
    return store
