"""What the controllers were told over time, read back from their command topics."""

import array
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pi05_ros.data.bags.bag import Heard
from pi05_ros.errors import Pi05Error
from pi05_ros.robot.description import Robot
from pi05_ros.robot.messages import planar, stamp_seconds
from pi05_ros.robot.parts import COMMAND_TYPES, Base

_BASE_TIMEOUT_S = 0.5  # as in ros2_controllers


class Commands:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.outputs = {part.topic: (part, columns) for part, columns in robot.outputs if part.type in COMMAND_TYPES}
        self.span_s = (math.inf, -math.inf)
        self._tracks = [(array.array("d"), array.array("d")) for _ in robot.action_names]

    def put(self, heard: Heard) -> None:
        self.span_s = min(self.span_s[0], heard.time_s), heard.time_s
        samples = [sample for sample in self._samples(heard) if math.isfinite(sample[2])]
        for times_s, values in (self._tracks[column] for column in {sample[0] for sample in samples}):
            while times_s and times_s[-1] > heard.time_s:  # a new trajectory replaces what remains of the last
                times_s.pop(), values.pop()
        for column, time_s, value in samples:
            self._tracks[column][0].append(time_s)
            self._tracks[column][1].append(value)

    def at(self, times_s: np.ndarray, since_s: float, state: np.ndarray) -> np.ndarray:
        """The action at each time. A joint that has had no command since `since_s` stays at `state`."""
        actions = np.tile(self._robot.standing_at(state), (len(times_s), 1))
        for column, (sent_s, values) in enumerate((np.frombuffer(a), np.frombuffer(b)) for a, b in self._tracks):
            if len(sent_s):
                latest = sent_s.searchsorted(times_s, "right") - 1
                oldest_s = since_s if self._robot.is_joint[column] else times_s - _BASE_TIMEOUT_S
                holds = (latest >= 0) & (sent_s[latest] >= oldest_s)
                actions[holds, column] = values[latest[holds]]
        return actions

    def _samples(self, heard: Heard) -> Iterator[tuple[int, float, float]]:
        (part, columns), now_s, message = self.outputs[heard.topic], heard.time_s, heard.message
        if isinstance(part, Base):
            yield from zip(
                columns, [now_s] * 3, part.along_axes(planar(getattr(message, "twist", message))), strict=False
            )
            return
        by_name = {self._robot.joint(self._robot.action_names[column]).command_name: column for column in columns}
        for names, time_s, positions in self._points(message, list(by_name), now_s):
            if len(names) != len(positions):
                raise Pi05Error(f"a command on {heard.topic} has {len(positions)} positions for {len(names)} joints")
            yield from (
                (by_name[name], time_s, value) for name, value in zip(names, positions, strict=True) if name in by_name
            )

    def _points(self, message: Any, names: list[str], now_s: float) -> Iterator[tuple[Any, float, Any]]:
        if not hasattr(message, "points"):
            yield (
                getattr(message, "name", None) or names,
                now_s,
                getattr(message, "position", getattr(message, "data", ())),
            )
            return
        # The controller heads for each point from when it has reached the one before.
        began_s = max(stamp_seconds(message.header.stamp), now_s)
        due_s = [began_s, *(began_s + stamp_seconds(point.time_from_start) for point in message.points)]
        for point, time_s in zip(message.points, due_s, strict=False):
            yield message.joint_names, time_s, point.positions
