"""The policy's process: both levels' nodes on one thread, and inference on another."""

import os
import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from rclpy.executors import SingleThreadedExecutor

from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.high_level import HighLevelNode, Request
from pi05_ros.nodes.low_level import LowLevelNode
from pi05_ros.nodes.ros import ros_process
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.policy import Policy
from pi05_ros.robot.description import load_robot
from pi05_ros.runtime.planner import Planner

_IDLE_S = 0.01
_SETTLE_S = 0.5


class PolicyProcess:
    """Only the inference thread touches the planner. The nodes send it requests."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._robot = load_robot(settings.robot)
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        spec = Checkpoint.open(settings.model).spec
        self._decodes = spec.writes_subtasks and settings.high_level != "false"
        self.low = LowLevelNode(self._robot, spec.cameras if self._decodes else spec.action_cameras, self._on_epoch)
        self.high = HighLevelNode(self._robot, self._requests.put, self.low.request_stop)
        self.high.take_prompt(settings.prompt)

    def _on_epoch(self, epoch: str | None) -> None:
        # In shadow mode the executor never arms, and the planner runs all the same.
        self._requests.put(lambda planner: planner.set_epoch("shadow" if self._settings.shadow else epoch))

    def infer(self, ending: threading.Event) -> None:
        settings = self._settings
        # A spinning thread pool would take the core that the executor needs.
        torch.set_num_threads(max(len(os.sched_getaffinity(0)) // 2, 1))
        policy = Policy.load(
            settings.model, engine=settings.engine, device=settings.device, dtype=settings.dtype, robot=self._robot
        )
        policy.warm_up(self._decodes)
        planner = Planner(
            policy,
            self.high.publish,
            self.low.publish,
            high_level=self._decodes,
            time_limit_s=self._robot.timeouts.task_s,
        )
        self.low.problem = ""
        busy = False
        while not ending.is_set():
            try:
                self._requests.get(block=not busy, timeout=_IDLE_S)(planner)
                busy = True
                continue
            except queue.Empty:
                busy = planner.step(lambda: self.low.inputs.observe(time.monotonic()), time.monotonic())
            self.low.active, self.high.warning = planner.active, planner.warning
            if settings.exit_when_done and planner.subtask.ended:
                ending.wait(_SETTLE_S)  # the executor hears that the task is over, and brakes
                return


def main(settings: Settings, ros_arguments: Sequence[str]) -> None:
    os.nice(10)
    with ros_process(ros_arguments) as ending, ThreadPoolExecutor(1) as thread:
        process = PolicyProcess(settings)
        spinner = SingleThreadedExecutor()
        spinner.add_node(process.high)
        spinner.add_node(process.low)
        inference = thread.submit(process.infer, ending)
        try:
            while not inference.done() and not ending.is_set():
                spinner.spin_once(timeout_sec=0.1)
        finally:
            ending.set()
        inference.result()
