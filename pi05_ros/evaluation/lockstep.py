"""Runs the planner and the executor against the simulator, on simulated time."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from pi05_ros.evaluation.coached import Coached
from pi05_ros.evaluation.scores import Result, Trial
from pi05_ros.evaluation.seams import Seams
from pi05_ros.policy.policy import Policy
from pi05_ros.policy.prompts import DONE
from pi05_ros.policy.worker import worker_policy
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import Robot, load_robot
from pi05_ros.robot.executor import Executor
from pi05_ros.robot.observation import Observation
from pi05_ros.robot.watchdogs import Heartbeat
from pi05_ros.runtime.bound import BoundPolicy
from pi05_ros.runtime.chunking import Chunking
from pi05_ros.runtime.planner import Planner
from pi05_ros.sim.cameras import Renderer
from pi05_ros.sim.rubric import Rubric
from pi05_ros.sim.video import Film
from pi05_ros.sim.world import World


class LockStep:
    """One home, wired as the nodes are. Close it to free the renderer.

    Inference takes no time, except that each action pass occupies the planner for the trial's delay.
    """

    def __init__(self, policy: Policy, robot: Robot, seed: int, trial: Trial) -> None:
        self.now_s, self.world = 0.0, World(robot, seed, trial.scene)
        coached = trial.high_level == "expert"
        self.rubric, self.seams = Rubric(self.world), Seams(robot)
        self.executor = Executor(robot, simulated=True)
        self.planner = Planner(
            Coached(policy, self.world) if coached else BoundPolicy(policy, robot),
            lambda _: None,
            self._send,
            high_level=coached or (policy.spec.writes_subtasks and trial.high_level == "auto"),
            time_limit_s=trial.time_limit_s or robot.timeouts.task_s,
            chunking=Chunking(trial.chunking, trial.delay_s, robot.speed),
            seed=seed,
        )
        self._renderer, self._trial = Renderer(self.world), trial
        self._in_flight: tuple[Chunk, float] | None = None
        self._image = cache(self._renderer.image)  # both levels may look in one tick

    def close(self) -> None:
        self._renderer.close()

    def tick(self) -> None:
        world, executor, now_s = self.world, self.executor, self.now_s
        executor.watchdogs.joints.put(world.robot.state_names, world.state.tolist(), now_s, now_s)
        executor.watchdogs.put_odometry(world.base_velocity, now_s, now_s)
        executor.hear_policy(Heartbeat(active=self.planner.active), now_s)
        self.planner.set_epoch(executor.epoch if executor.armed else None)
        while self._deliver() and self.planner.step(self._observe, now_s):
            pass
        if (command := executor.tick(now_s)) is not None:
            world.command = command
        self.seams.record(executor.target, executor.player.playback)
        world.step()
        self._image.cache_clear()
        self.rubric.update()
        self.now_s += world.robot.period_s

    def _send(self, chunk: Chunk) -> None:
        self._in_flight = (chunk, self.now_s + self._trial.delay_s - 1e-6)

    def _deliver(self) -> bool:
        """Hands over a chunk whose time has come, and returns whether the planner is free."""
        if self._in_flight and self.now_s >= self._in_flight[1]:
            self.executor.submit(self._in_flight[0], self.now_s)
            self._in_flight = None
        self.planner.chunking.report(self.executor.player.playback, self.now_s)
        return self._in_flight is None

    def _observe(self, cameras: Sequence[str]) -> tuple[Observation, float]:
        images = {name: self._image(name) for name in cameras}
        if self._trial.blind:
            images = {name: np.zeros_like(image) for name, image in images.items()}
        return Observation(images, self.world.state), self.now_s


def run_home(trial: Trial, seed: int) -> Result:
    robot = load_robot(trial.robot)
    policy = worker_policy(trial.model, robot=robot.name, **trial.loading)
    run = LockStep(policy, robot, seed, trial)
    film = Film(run.world, Path(trial.video_for(seed))) if trial.videos else None
    try:
        run.planner.set_task(trial.prompt_for(seed))
        run.tick()
        while run.planner.active and run.executor.armed:  # after a stop, nothing would arm it again
            run.tick()
            if film:
                film.shoot(run.planner.subtask.text)
    finally:
        run.close()
    last, (seam_peak, inside_peak) = run.planner.subtask, run.seams.peaks()
    result = Result(
        seed,
        **run.rubric.summary(),
        said_done=last.ended and last.text == DONE,
        seconds=round(run.now_s, 2),
        stopped=run.executor.reason,
        seam_peak=seam_peak,
        inside_peak=inside_peak,
    )
    if film:
        film.write()
    return result
