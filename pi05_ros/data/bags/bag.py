"""A bag as one robot's recording, whether we made it or `ros2 bag record` did."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.serde import SerdeError

from pi05_ros.data.bags.layout import SESSION, STRING, Session, guarded_topics, sensor_topics, stored_name, typestore
from pi05_ros.data.bags.storage import Stored, bag_files, stream
from pi05_ros.errors import Pi05Error
from pi05_ros.robot.description import Robot, load_robot
from pi05_ros.robot.inputs import Inputs
from pi05_ros.robot.messages import planar, stamp_seconds


class Heard(NamedTuple):
    """A message, under the name that it had live."""

    topic: str
    time_s: float
    message: Any


class Bag:
    """`robot` replaces the one that the recording names. A bag that names none needs it."""

    def __init__(self, path: Path, robot: str = "") -> None:
        self.path, self._files = path, bag_files(path)
        self.session = self._session()
        if not (robot or self.session):
            raise Pi05Error(f"{path} does not say which robot it is of; give its robot file with --robot")
        try:
            self.robot = Robot.model_validate(self.session.robot) if self.session and not robot else load_robot(robot)
        except ValueError as error:
            raise Pi05Error(" ".join(str(error).split())[:500]) from None
        self.sensors, self._guarded = sensor_topics(self.robot), guarded_topics(self.robot)
        self._cameras = {camera.topic: name for name, camera in self.robot.cameras.items()}

    def stored(self, topics: Iterable[str]) -> Iterator[Stored]:
        """Still serialised, but under their live names."""
        names = {name: topic for topic in topics for name in (topic, stored_name(topic))}
        for stored in stream(self._files, names):
            topic = names[stored.topic]
            if stored.kind != (kind := self.sensors.get(topic) or self._guarded[topic]):
                raise Pi05Error(f"{self.path}: {stored.topic} holds {stored.kind}, but the robot file says {kind}")
            yield stored._replace(topic=topic)

    def read(self, topics: Iterable[str]) -> Iterator[Heard]:
        return map(self.decode, self.stored(topics))

    def decode(self, stored: Stored) -> Heard:
        try:
            return Heard(stored.topic, stored.time_ns * 1e-9, typestore().deserialize_cdr(stored.data, stored.kind))
        except (SerdeError, struct.error, AssertionError, ValueError, IndexError):
            raise Pi05Error(f"{self.path}: a message on {stored.topic} is not a whole {stored.kind}") from None

    def feed(self, inputs: Inputs, heard: Heard) -> None:
        """Gives a sensor's message to `inputs`, as the live subscriptions do."""
        topic, now_s, message = heard
        stamp_s = stamp_seconds(message.header.stamp)
        times = (stamp_s, min(stamp_s, now_s) if stamp_s else now_s)
        if topic in self._cameras:
            inputs.put_image(self._cameras[topic], message, *times)
        elif topic in self.robot.joint_topics:
            inputs.put_joints(message.name, message.position.tolist(), *times, topic)
        else:
            inputs.put_odometry(planar(message.twist.twist))

    def _session(self) -> Session | None:
        first = next(stream(self._files, None), None)
        if first is None:
            raise Pi05Error(f"{self.path} holds no messages")
        if (first.topic, first.kind) != (stored_name(SESSION), STRING):
            return None
        try:
            return Session.from_text(self.decode(first).message.data)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Pi05Error(f"{self.path}: {first.topic}: {error}") from None
