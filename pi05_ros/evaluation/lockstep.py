"""Runs the planner and the executor against the simulator, with time standing still during inference."""

from functools import cache

import numpy as np
import torch

from pi05_ros.evaluation.scores import Result
from pi05_ros.policy.policy import Policy
from pi05_ros.robot.chunk import Chunk
from pi05_ros.robot.description import Robot
from pi05_ros.robot.executor import Executor
from pi05_ros.robot.observation import Observation
from pi05_ros.runtime.planner import Planner, Subtask
from pi05_ros.sim.cameras import Renderer
from pi05_ros.sim.rubric import DishRubric
from pi05_ros.sim.world import World


class LockStep:
    """One home, wired as the nodes are. Close it to free the renderer."""

    def __init__(self, policy: Policy, robot: Robot, seed: int, blind: bool = False) -> None:
        self.now_s = 0.0
        self.world = World(robot, seed)
        self.rubric = DishRubric(self.world)
        self.executor = Executor(robot, simulated=True)
        self.subtasks: list[Subtask] = []
        self.planner = Planner(
            policy,
            self.subtasks.append,
            self._submit,
            high_level=policy.spec.writes_subtasks,
            time_limit_s=robot.timeouts.task_s,
            seed=seed,
        )
        self._renderer, self._blind = Renderer(self.world), blind

    def close(self) -> None:
        self._renderer.close()

    def tick(self) -> None:
        robot, executor = self.world.robot, self.executor
        executor.joints.put(robot.state_names, self.world.state.tolist(), self.now_s, self.now_s)
        executor.hear_policy(self.now_s, active=self.planner.active)
        self.planner.set_epoch(executor.epoch if executor.armed else None)
        observe = cache(self._observe)
        while self.planner.step(observe, self.now_s):
            pass
        if (command := executor.tick(self.now_s)) is not None:
            self.world.command = command
        self.world.step()
        self.rubric.update()
        self.now_s += robot.period_s

    def _submit(self, chunk: Chunk) -> None:
        self.executor.submit(chunk, self.now_s)

    def _observe(self) -> tuple[Observation, float]:
        seen = self._renderer.observe()
        if self._blind:
            seen = Observation({name: np.zeros_like(image) for name, image in seen.images.items()}, seen.state)
        return seen, self.now_s


@cache
def _policy(model: str | None, device: str, dtype: str) -> Policy:
    torch.set_num_threads(1)  # homes run side by side instead
    return Policy.load(model, device=device, dtype=dtype)


def run_home(robot: Robot, model: str | None, device: str, dtype: str, prompt: str, blind: bool, seed: int) -> Result:
    policy = _policy(model, device, dtype)
    policy.spec.check_robot(robot)
    run = LockStep(policy, robot, seed, blind)
    try:
        run.planner.set_task(prompt)
        while run.planner.active:
            run.tick()
            if not run.executor.armed:
                break  # a refused chunk, after which nothing arms it again
    finally:
        run.close()
    done = run.planner.subtask.ended and run.planner.subtask.source == "model"
    return Result(seed, run.rubric.progress, run.rubric.picked, run.rubric.placed, done, round(run.now_s, 2))
