"""The low-level node: sensors in, action chunks and the policy's heartbeat out."""

import array
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from pi05_ros import topics
from pi05_ros.msg import ActionChunk, ExecutorStatus, PolicyStatus
from pi05_ros.nodes import ros
from pi05_ros.nodes.lifecycle import ManagedNode
from pi05_ros.nodes.sensors import Sensors
from pi05_ros.robot.chunk import Chunk, Playback
from pi05_ros.robot.description import Robot
from pi05_ros.robot.watchdogs import Heartbeat

_HEARTBEAT_S = 0.1


class LowLevelNode(ManagedNode):
    """Owns the sensor subscriptions, which the high level shares, so that each frame is received once."""

    def __init__(
        self,
        robot: Robot,
        use_sim_time: bool,
        cameras: Sequence[str],
        heartbeat: Callable[[], Heartbeat],
        on_status: Callable[[str | None, Playback | None], None],
    ) -> None:
        """`on_status` is given the executor's epoch, or None while it is disarmed, and what it is playing."""
        super().__init__("low_level", use_sim_time)
        sensors = Sensors(self, robot, cameras)
        self.inputs, self.arrivals = sensors.inputs, sensors.arrivals
        self.engine = self.warning = ""
        self.gpu_memory_mib: Callable[[], int] = int
        self._counted = (self.arrivals.counts.copy(), time.monotonic())
        self._robot, self._heartbeat, self._tell_status = robot, heartbeat, on_status
        self._beating = threading.Lock()
        self._stop_requests = 0
        self._chunk_age_s = 0.0
        self._network_s: deque[float] = deque(maxlen=100)
        self._chunks = self.create_publisher(ActionChunk, topics.CHUNK, 1)
        self._heartbeats = self.create_publisher(PolicyStatus, topics.POLICY_STATUS, 10)
        self.create_subscription(ExecutorStatus, topics.STATUS, self._on_status, ros.LATCHED)
        self.every(_HEARTBEAT_S, self.beat)
        self.report(robot.name, self._health)

    def request_stop(self) -> None:
        self._stop_requests += 1
        self.beat()

    def publish(self, chunk: Chunk, network_s: float) -> None:
        message = ActionChunk(
            id=chunk.id,
            epoch=chunk.epoch,
            names=list(chunk.names),
            step_s=chunk.step_s,
            targets=_flat(chunk.targets),
            prefix=_flat(chunk.prefix),
            delay=chunk.delay,
            subtask=chunk.subtask,
            noise_seed=chunk.noise_seed,
            **ros.input_fields(chunk.input_stamps_s),
        )
        message.header.stamp = self.stamp(chunk.start_s)
        self._chunks.publish(message)
        self._chunk_age_s = time.monotonic() - chunk.start_s
        self._network_s.append(network_s)

    def _problem(self) -> str:
        problem = self.clock_problem() or self._heartbeat().problem or self.inactive
        return problem or self.inputs.camera_problem(time.monotonic())

    def beat(self) -> None:
        """Any thread may call this. The lock keeps an older heartbeat from overtaking a newer one."""
        with self._beating:
            if self.clock_jumped_back():
                self.inputs.forget_readings()
            fields = asdict(self._heartbeat()) | {"problem": self._problem()}
            status = PolicyStatus(robot=self._robot.name, stop_requests=self._stop_requests, **fields)
            status.header.stamp = self.stamp()
            self._heartbeats.publish(status)

    def _health(self) -> tuple[str, dict[str, Any]]:
        values = {"engine": self.engine, "observation_to_chunk_ms": round(1e3 * self._chunk_age_s, 1)}
        values["network_ms"] = round(1e3 * float(np.median(self._network_s.copy() or [0])), 2)
        values["gpu_memory_mib"] = self.gpu_memory_mib()
        cameras, now_s = self.arrivals.counts.copy(), time.monotonic()
        (before, before_s), self._counted = self._counted, (cameras, now_s)
        for name, count in cameras.items():
            values[f"{name}_frames"] = count
            values[f"{name}_rate_hz"] = round((count - before[name]) / (now_s - before_s), 1)
            values[f"{name}_age_ms"] = round(1e3 * self.inputs.age_s(name, now_s), 1)
        notes = [self.inputs.skew(), *(self.inputs.flaw(name, now_s) for name in cameras), self.warning]
        notes += [f"{name}: {loss}; run `pi05 doctor`" for name in cameras if (loss := self.arrivals.loss(name))]
        return self._problem() or "; ".join(filter(None, notes)), values

    def _on_status(self, message: ExecutorStatus) -> None:
        if message.robot == self._robot.name:
            skipped = None if message.skipped < 0 else message.skipped
            playback = Playback(message.chunk_id, self.steady_time(message.origin), message.step_s, skipped)
            self._tell_status(message.epoch if message.armed else None, playback if message.playing else None)


def _flat(rows: np.ndarray | None) -> "array.array[float]":
    return array.array("f", b"" if rows is None else rows.astype(np.float32).tobytes())
