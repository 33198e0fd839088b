"""Publishes a bag's sensors and /clock, and gives its tasks and overrides again. It publishes no command."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from tqdm import tqdm

from pi05_ros import topics
from pi05_ros.data.bags.bag import Bag
from pi05_ros.errors import Pi05Error
from pi05_ros.msg import ActionChunk, PolicyStatus, Subtask
from pi05_ros.nodes import ros

_CLOCK_S = 0.005


class BagPlayer(ros.Pi05Node):
    def __init__(self, bag: Bag) -> None:
        super().__init__("bag_player")
        self.chunks, self.subtasks, self.problem = 0, list[str](), "the policy is loading"
        self.sensors = {
            topic: self.create_publisher(ros.message_class(kind), topic, 10) for topic, kind in bag.sensors.items()
        }
        self.clock = self.create_publisher(Clock, "/clock", 10)
        self._words = {topic: self.create_publisher(String, topic, 10) for topic in (topics.PROMPT, topics.OVERRIDE)}
        self._said = dict.fromkeys(self._words, "")
        self.create_subscription(ActionChunk, topics.CHUNK, lambda _: setattr(self, "chunks", self.chunks + 1), 10)
        self.create_subscription(Subtask, topics.SUBTASK, lambda it: self.subtasks.append(it.text), ros.LATCHED)
        self.create_subscription(PolicyStatus, topics.POLICY_STATUS, lambda it: setattr(self, "problem", it.problem), 1)

    def say(self, task: str, override: str) -> None:
        for topic, text in ((topics.PROMPT, task), (topics.OVERRIDE, override)):
            if text != self._said[topic]:
                self._said[topic] = text
                self._words[topic].publish(String(data=text))


def play(bag: Bag, prompt: str, alive: Callable[[], bool]) -> dict[str, Any]:
    """In real time. With a `prompt`, the recorded words are left out."""
    with ros.ros_process([]) as ending:
        player, spinner = BagPlayer(bag), SingleThreadedExecutor()
        spinner.add_node(player)

        def spin(clock_s: float, wait_s: float) -> None:
            player.clock.publish(Clock(clock=ros.to_stamp(clock_s)))
            spinner.spin_once(timeout_sec=wait_s)
            if ending.is_set():
                raise KeyboardInterrupt
            if not alive():
                raise Pi05Error("a node ended, for the reason above")

        origin_s = None
        for stored in tqdm(
            bag.stored([*bag.sensors, *[topics.SUBTASK] * (not prompt)]), unit="message", delay=1, mininterval=1
        ):
            due_s = stored.time_ns * 1e-9
            if origin_s is None:
                while any(words in player.problem for words in ("loading", "not active", "/clock")):
                    spin(due_s, 0.02)
                player.say(prompt, "")
                origin_s = due_s - time.monotonic()
            while (now_s := origin_s + time.monotonic()) < due_s:
                spin(now_s, min(due_s - now_s, _CLOCK_S))
            if stored.topic in player.sensors:
                player.sensors[stored.topic].publish(stored.data)
            elif not (said := bag.decode(stored).message).ended:
                player.say(said.task, said.text if said.source == "override" else "")
        return {"chunks": player.chunks, "subtasks": list(filter(None, player.subtasks)), "problem": player.problem}
