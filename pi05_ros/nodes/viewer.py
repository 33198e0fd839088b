"""The viewer's process. It only listens, best effort and at the lowest priority, so it can never hold the robot up."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from visualization_msgs.msg import MarkerArray

from pi05_ros import topics
from pi05_ros.data.bags.bag import Heard
from pi05_ros.data.bags.commands import Commands
from pi05_ros.errors import Pi05Error
from pi05_ros.msg import ActionChunk, ExecutorStatus, Subtask
from pi05_ros.nodes import ros
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.controllers import MESSAGE_TYPES
from pi05_ros.nodes.markers import line, text
from pi05_ros.nodes.sensors import Sensors
from pi05_ros.nodes.supervisor import spawn
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import load_robot
from pi05_ros.robot.messages import chunk_rows
from pi05_ros.view.rviz import rviz_commands
from pi05_ros.view.scene import Scene

_PERIOD_S = 0.1


class ViewerNode(ros.Pi05Node):
    """Publishes markers. Given a `RerunView`, it draws there too."""

    def __init__(self, scene: Scene, settings: Settings, view: Any = None) -> None:
        super().__init__("viewer", use_sim_time=settings.use_sim_time)
        self._scene, self._view, self._began_s = scene, view, time.monotonic()
        self._chunk: Chunk | None = None
        self._status, self._subtask, self._shadow = ExecutorStatus(), Subtask(), settings.shadow
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, ros.LATCHED)
        self.create_subscription(ActionChunk, topics.CHUNK, self._on_chunk, ros.NEWEST)
        self.create_subscription(ExecutorStatus, topics.STATUS, partial(setattr, self, "_status"), ros.NEWEST)
        self.create_subscription(Subtask, topics.SUBTASK, partial(setattr, self, "_subtask"), ros.LATCHED)
        self._sent: dict[str, Any] = {}
        if view:
            self._inputs = Sensors(self, scene.robot, list(scene.robot.cameras)).inputs
            for topic, (part, _) in Commands(scene.robot).outputs.items():
                self.create_subscription(MESSAGE_TYPES[part.type], topic, partial(self._on_command, topic), ros.NEWEST)
        self.every(_PERIOD_S, self._draw)

    def _on_command(self, topic: str, message: Any) -> None:
        self._sent[topic] = message

    def _on_chunk(self, message: ActionChunk) -> None:
        targets = chunk_rows(message.targets, message.names)
        fits = tuple(message.names) == self._scene.robot.action_names and targets.ndim == 2 and len(targets) > 1
        if fits and np.isfinite(targets).all() and 0 < message.step_s < 1e3:
            self._chunk = Chunk(
                tuple(message.names), targets, self.steady_time(message.header.stamp), message.step_s, ""
            )

    def _draw(self) -> None:
        scene, status, subtask, chunk, now_s = self._scene, self._status, self._subtask, self._chunk, time.monotonic()
        elapsed_s = (now_s - chunk.start_s) * scene.robot.speed if chunk else 0.0
        if chunk and (elapsed_s > chunk.duration_s or not (status.armed or self._shadow)):
            chunk = self._chunk = None
        paths = scene.paths(chunk.targets[max(int(elapsed_s / chunk.step_s), 0) :], chunk.step_s) if chunk else {}
        state = "armed" if status.armed else f"disarmed: {status.reason}"
        said = f"{subtask.text} ({subtask.source})" if subtask.text else ""
        markers = [
            text(scene.frame, "executor", state, 2.3, (0.2, 0.9, 0.3) if status.armed else (1.0, 0.3, 0.2)),
            text(scene.frame, "task", f"{subtask.task} ({subtask.source})" if subtask.text else subtask.task, 2.15),
        ]
        names = ["base", *(joint.name for joint in scene.robot.joints if joint.gripper)]
        markers += [line(scene.frame, f"{name}_path", paths.get(name, ())) for name in names]
        self._markers.publish(MarkerArray(markers=markers))
        if self._view:
            view = self._view.at(now_s - self._began_s)
            view.words(task=subtask.task, subtask=said, executor=state)
            view.paths(paths)
            self._draw_readings(view, chunk.at(elapsed_s) if chunk else None)

    def _draw_readings(self, view: Any, planned: np.ndarray | None) -> None:
        robot, state, commands = self._scene.robot, self._inputs.state, Commands(self._scene.robot)
        for name in robot.cameras:
            if (picture := self._inputs.picture(name)) is not None:
                view.image(name, picture)
        measured = robot.standing_at(state)
        measured[~robot.is_joint] = np.nan if self._inputs.base_velocity is None else self._inputs.base_velocity
        view.values("measured", measured)
        if np.isfinite(state).all():
            view.pose(state)
        if planned is not None:
            view.values("planned", planned * np.where(robot.is_joint, 1, robot.speed))
        while self._sent:
            topic, message = self._sent.popitem()
            with suppress(Pi05Error):  # someone else's malformed command
                commands.put(Heard(topic, 0.0, message))
        view.values("commanded", commands.at(np.zeros(1), 0.0, np.full(len(state), np.nan))[0])


def main(settings: Settings, ros_arguments: Sequence[str]) -> None:
    os.nice(19)
    with suppress(OSError):  # then any other process takes the core from it at once
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    with ros.ros_process(ros_arguments) as ending, tempfile.TemporaryDirectory() as scratch, ExitStack() as windows:
        scene, view = Scene(load_robot(settings.robot)), None

        def open_window(command: list[str], **environment: str) -> None:
            """Closing a window ends nothing else."""
            windows.callback(windows.enter_context(spawn(command, dict(os.environ) | environment)).terminate)

        if settings.viewer == "rviz":
            for command in rviz_commands(scene, Path(scratch)):
                open_window(command)
        else:
            import rerun

            from pi05_ros.view.rerun_view import RerunView

            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
            # Left alone, the viewer would listen on every interface and report its use. Its settings are kept apart.
            program, apart = _rerun_program(), {"XDG_CONFIG_HOME": scratch, "XDG_DATA_HOME": scratch}
            subprocess.run([program, "analytics", "disable"], env=os.environ | apart, check=True, capture_output=True)
            open_window(
                [program, "--bind", "127.0.0.1", "--port", str(port), "--memory-limit", "1GB", "--hide-welcome-screen"],
                **apart,
            )
            stream = rerun.RecordingStream("pi05_ros")
            stream.connect_grpc(f"rerun+http://127.0.0.1:{port}/proxy")
            windows.callback(stream.disconnect)
            view = RerunView(scene, stream)
        spinner = SingleThreadedExecutor()
        spinner.add_node(ViewerNode(scene, settings, view))
        while not ending.is_set():
            spinner.spin_once(timeout_sec=0.1)


def _rerun_program() -> str:
    """The viewer itself: the `rerun` script around it would not pass a signal on."""
    import rerun_cli

    return str(Path(rerun_cli.__file__).with_name("rerun"))
