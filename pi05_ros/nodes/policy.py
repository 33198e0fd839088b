"""The policy's process: both levels' nodes on one thread, and inference on another."""

import os
import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from rclpy.executors import SingleThreadedExecutor

from pi05_ros.errors import Unreachable
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.high_level import HighLevelNode
from pi05_ros.nodes.low_level import LowLevelNode
from pi05_ros.nodes.ros import ros_process
from pi05_ros.nodes.run_task import Request
from pi05_ros.policy.policy import Policy
from pi05_ros.policy.sources import load_policy, open_model
from pi05_ros.robot.chunk import Chunk, Playback
from pi05_ros.robot.description import load_robot
from pi05_ros.robot.observation import Observation
from pi05_ros.robot.watchdogs import Heartbeat
from pi05_ros.runtime.binding import Binding
from pi05_ros.runtime.bound import BoundPolicy
from pi05_ros.runtime.chunking import Chunking
from pi05_ros.runtime.latency import Latency
from pi05_ros.runtime.planner import Planner

_IDLE_S = 0.01
_SETTLE_S = 0.5
_RETIME_S = 1.0


class PolicyProcess:
    """Only the inference thread touches the planner. The nodes send it requests."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._robot = load_robot(settings.robot)
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._model = open_model(settings.model, settings.preset, settings.tokenizer, robot=self._robot.name)
        spec = self._model.spec
        self._binding = Binding(spec, self._robot)
        self._decodes = spec.writes_subtasks and settings.high_level != "false"
        self._latency, self._began_s = Latency(), 0.0
        self._active = False
        self.problem = "the policy is loading and warming up"
        cameras = self._binding.cameras if self._decodes else self._binding.action_cameras
        self.low = LowLevelNode(self._robot, settings.use_sim_time, cameras, self._heartbeat, self._on_status)
        self.high = HighLevelNode(
            self._robot, settings.use_sim_time, self._requests.put, self.low.request_stop, lambda: self.problem
        )
        self.high.take_prompt(settings.prompt)

    def _heartbeat(self) -> Heartbeat:
        problem = self.problem or self.high.inactive or self._mismatch()
        return Heartbeat(problem, self._active, self._latency.p99_s, self._binding.chunk_s)

    def _mismatch(self) -> str:
        """A mapped model must not drive from a pose far from any it knows. With no task, the robot may be moved."""
        strays = self._binding.strays(self.low.inputs.state, far=True) if self._active and self._robot.model else []
        return f"{strays[0]}; check the file's `model` section" if strays else ""

    def _on_status(self, epoch: str | None, playback: Playback | None) -> None:
        def tell(planner: Planner) -> None:
            # In shadow mode the executor never arms, and the planner runs all the same.
            planner.set_epoch("shadow" if self._settings.shadow else epoch)
            planner.chunking.report(playback, time.monotonic())

        self._requests.put(tell)
        self.high.tasks.armed = epoch is not None or self._settings.shadow

    def _observe(self, cameras: Sequence[str]) -> tuple[Observation, float] | None:
        self.low.arrivals.wait(cameras)
        self._began_s = time.monotonic()
        return None if self._mismatch() else self.low.inputs.observe(cameras, self._began_s)

    def _on_chunk(self, policy: Policy, chunk: Chunk) -> None:
        self.low.publish(chunk, policy.network_s)
        self._latency.add(time.monotonic() - self._began_s)

    def _load(self) -> tuple[Policy, Planner]:
        settings, robot = self._settings, self._robot
        engine = settings.engine
        if not isinstance(self._model, Policy):
            import torch  # a robot whose model is on a server does without it

            # A spinning thread pool would take the core that the executor needs.
            torch.set_num_threads(max(len(os.sched_getaffinity(0)) // 2, 1))
            engine = "torch" if (engine, settings.chunking) == ("auto", "jacobian") else engine
        policy = load_policy(self._model, engine, settings.device, settings.dtype)
        self.low.engine, self.low.warning = policy.engine, policy.warning
        self.low.gpu_memory_mib = policy.gpu_memory_mib
        policy.warm_up(self._decodes, settings.chunking == "jacobian", self._binding.absent, self._binding.optional)
        self._latency.measure(policy, self._binding.absent)
        self.problem = ""
        return policy, Planner(
            BoundPolicy(policy, robot),
            self.high.publish,
            partial(self._on_chunk, policy),
            on_pass=self.high.publish_pass,
            high_level=self._decodes,
            time_limit_s=robot.timeouts.task_s,
            chunking=Chunking(settings.chunking, self._latency.p99_s, robot.speed),
        )

    def infer(self, ending: threading.Event) -> None:
        policy, planner = self._load()
        while not ending.is_set():
            try:
                if self.problem:
                    self._latency.measure(policy, self._binding.absent)
                    self.problem = ""
                return self._plan(policy, planner, ending)
            except Unreachable as error:
                self.problem = str(error)
                self.low.beat()
                ending.wait(_RETIME_S)

    def _plan(self, policy: Policy, planner: Planner, ending: threading.Event) -> None:
        busy = False
        while not ending.is_set():
            try:
                self._requests.get(block=not busy, timeout=_IDLE_S)(planner)
                busy = True
            except queue.Empty:
                busy = planner.step(self._observe, time.monotonic())
            self.high.warning = planner.warning
            if planner.active != self._active:
                self._active = planner.active
                self.low.beat()  # at once, or the executor could miss a short task and so its end
            if self._settings.exit_when_done and planner.subtask.ended:
                ending.wait(_SETTLE_S)  # the executor hears that the task is over, and brakes
                return
            # Being too slow bars arming, and a disarmed robot gives no new timings, so they are taken anew.
            too_slow = self._latency.p99_s > self._robot.max_inference_s(self._binding.chunk_s)
            if too_slow and not busy and not self.high.tasks.armed and not ending.wait(_RETIME_S):
                self._latency.measure(policy, self._binding.absent)


def main(settings: Settings, ros_arguments: Sequence[str]) -> None:
    os.nice(10)
    with ros_process(ros_arguments) as ending, ThreadPoolExecutor(1) as thread:
        process = PolicyProcess(settings)
        spinner = SingleThreadedExecutor()
        spinner.add_node(process.high)
        spinner.add_node(process.low)
        inference = thread.submit(process.infer, ending)
        waiting = [process.high, process.low]
        try:
            while not inference.done() and not ending.is_set():
                spinner.spin_once(timeout_sec=0.1)
                if waiting and not process.problem:
                    waiting.pop().bring_up()
        finally:
            ending.set()
            process.problem = "the policy is shutting down"
            process.low.beat()
        inference.result()
