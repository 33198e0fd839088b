"""The recorder's process. It commands nothing, and keeps whatever could under /pi05/recorded."""

import json
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import serialize_message
from std_msgs.msg import String

from pi05_ros import topics
from pi05_ros.data.bags.layout import MARK, SESSION, Session, guarded_topics, sensor_topics, stored_name
from pi05_ros.data.bags.writer import BagWriter
from pi05_ros.errors import Pi05Error
from pi05_ros.nodes import ros
from pi05_ros.nodes.bringup import Settings
from pi05_ros.policy.prompts import clean_text
from pi05_ros.robot.description import load_robot
from pi05_ros.runtime.arrivals import Arrivals
from pi05_ros.srv import Mark
from pi05_ros.yaml_file import shipped

_FLUSH_S = 0.4
_BACKLOG = 2000  # messages that may wait for the disk
_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Recorder(ros.Pi05Node):
    """Subscriptions fill `backlog` with what they hear, unparsed, and another thread empties it."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("recorder", use_sim_time=settings.use_sim_time)
        robot = load_robot(settings.robot)
        self.backlog: queue.Queue[tuple[str, int, bytes]] = queue.Queue(_BACKLOG)
        self.overflow, self._episodes, self._in_episode = 0, 0, False
        sensors, guarded = sensor_topics(robot), guarded_topics(robot)
        self.kinds = sensors | {stored_name(topic): kind for topic, kind in guarded.items()}
        self.arrivals = Arrivals([camera.topic for camera in robot.cameras.values()])
        names = {key: _absolute(getattr(settings, key)) for key in ("model", "tokenizer")}
        names["preset"] = settings.preset if settings.preset in shipped("presets") else _absolute(settings.preset)
        session = Session(
            robot.model_dump(mode="json"), chunking=settings.chunking, high_level=settings.high_level, **names
        )
        self._keep_text(SESSION, session.to_text())

        profiles = {camera.topic: [ros.qos(camera.qos, 30)] for camera in robot.cameras.values()}
        profiles |= {topic: [_LATCHED] for topic in (topics.SUBTASK, topics.STATUS)} | {SESSION: [], MARK: []}
        profiles |= {switch.topic: [_LATCHED, ros.qos("best_effort", 100)] for switch in robot.switches.values()}
        for topic, kind in (sensors | guarded).items():
            callback = ros.with_info(partial(self._keep, topic if topic in sensors else stored_name(topic)))
            for profile in profiles.get(topic, [ros.qos("best_effort", 100)]):
                self.create_subscription(ros.message_class(kind), topic, callback, profile, raw=True)
        self.create_service(Mark, MARK, self._on_mark)
        self.report(robot.name, lambda: (self.losses(), {"backlog": self.backlog.qsize()}))

    def losses(self) -> str:
        notes = [f"{topic}: {loss}" for topic in self.arrivals.counts if (loss := self.arrivals.loss(topic))]
        return "; ".join(notes + [f"the disk was too slow for {self.overflow} messages"] * bool(self.overflow))

    def mark(self, kind: str, text: str) -> str:
        """Says what was noted, or raises `Pi05Error`."""
        if kind not in ("start", "subtask", "success", "failure"):
            raise Pi05Error(f"{kind[:40]!r} is not one of: start, subtask, success, failure")
        if self._in_episode == (kind == "start"):
            raise Pi05Error(
                "end this episode first, by success or failure" if self._in_episode else "start an episode first"
            )
        if text or kind == "subtask":
            clean_text(text)
        self._in_episode, self._episodes = kind in ("start", "subtask"), self._episodes + (kind == "start")
        self._keep_text(MARK, json.dumps({"kind": kind, "text": text.strip()}))
        return f"episode {self._episodes - 1}: {kind} {text}".strip()

    def _on_mark(self, request: Mark.Request, response: Mark.Response) -> Mark.Response:
        try:
            response.accepted, response.message = True, self.mark(request.kind, request.text)
        except Pi05Error as refusal:
            response.accepted, response.message = False, str(refusal)
        return response

    def _keep_text(self, topic: str, text: str) -> None:
        self.backlog.put(
            (stored_name(topic), self.get_clock().now().nanoseconds, serialize_message(String(data=text))), timeout=5
        )

    def _keep(self, topic: str, data: bytes, info: dict[str, Any]) -> None:
        if topic in self.arrivals.counts:
            self.arrivals.note(topic, info.get("publication_sequence_number"))
        try:
            self.backlog.put_nowait((topic, self.get_clock().now().nanoseconds, data))
        except queue.Full:
            self.overflow += 1


def main(settings: Settings, ros_arguments: Sequence[str], on_ready: Callable[[Recorder], None] | None = None) -> None:
    os.nice(5)
    folder, done = Path(settings.record).expanduser(), threading.Event()
    with ros.ros_process(ros_arguments) as ending, ThreadPoolExecutor(1) as thread:
        node, spinner = Recorder(settings), SingleThreadedExecutor()
        spinner.add_node(node)
        writer = BagWriter(folder, node.kinds)
        writing = thread.submit(_drain, node.backlog, writer, done)
        try:
            if on_ready:
                on_ready(node)
            while not ending.is_set() and not writing.done():
                spinner.spin_once(timeout_sec=0.1)
        finally:
            done.set()
        try:
            writing.result()
        except OSError as error:
            raise Pi05Error(f"{folder} holds the recording up to when writing failed: {error.strerror}") from None
        silent = [topic for topic in node.arrivals.counts if not writer.counts[topic]]
        notes = [node.losses(), *(f"nothing came on {topic}" for topic in silent)]
        print(
            "; ".join([f"recorded {sum(writer.counts.values())} messages in {folder}", *filter(None, notes)]),
            flush=True,
        )


def _drain(backlog: "queue.Queue[tuple[str, int, bytes]]", writer: BagWriter, done: threading.Event) -> None:
    flushed_s = 0.0
    with closing(writer):
        while not (done.is_set() and backlog.empty()):
            with suppress(queue.Empty):
                writer.write(*backlog.get(timeout=0.1))
            if time.monotonic() - flushed_s > _FLUSH_S:
                writer.flush()
                flushed_s = time.monotonic()


def _absolute(name: str) -> str:
    """So that the bag can be replayed from any folder."""
    return str(Path(name).expanduser().resolve()) if name and Path(name).expanduser().exists() else name
