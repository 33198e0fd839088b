"""Labelled episodes of the mobile robot.

The expert labels every kept frame with a clean chunk. What is executed differs from that by injected
noise, so that the data shows how to recover from mistakes.
"""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from pi05_ros.data.lerobot import (
    GOAL_NAMES,
    HORIZON,
    IMAGE_PREFIX,
    STATE,
    Episode,
    encode_image,
    floats,
    image_feature,
    robot_features,
)
from pi05_ros.data.simulated.orders import Orders
from pi05_ros.data.simulated.rearranging import hands_are_clear, rearrange
from pi05_ros.policy.prompts import DONE
from pi05_ros.robot.description import Robot
from pi05_ros.robot.limiter import Limiter
from pi05_ros.robot.parts import Joint
from pi05_ros.scenes import Scene
from pi05_ros.sim.boxes import LABELS, MAX_OBJECTS, box_column
from pi05_ros.sim.cameras import IMAGE_SIZE, Renderer
from pi05_ros.sim.expert import Expert
from pi05_ros.sim.homes import draw_looks
from pi05_ros.sim.rubric import Rubric
from pi05_ros.sim.world import World

FPS = 2
_PLANS_PER_FRAME = 2
_PREFIX_ODDS = {0: 0.15, 5: 0.3, 10: 0.2, 15: 0.25, 20: 0.1}
_STUCK_FRAMES = 16 * FPS  # an episode ends after this long with no point scored
_SHADOW_SHARE = 0.25  # of frames, which then take several times as long to draw


class Plan(NamedTuple):
    """Attributes:
    scenes: the homes take turns among these.
    delays: a frame's chunk opens with the commands that really followed it, mistakes included, and the
        expert takes over from where they led. That is the task of a policy whose answer comes late.
    driver: a checkpoint that drives in place of the disturbed expert. The expert still writes the labels,
        and its subtasks are then verbal instructions.
    rearrange: how often, at a frame with the hands clear, the things jump to another stage of the work.
    """

    scenes: tuple[str, ...] = (Scene.task,)
    contrast: float = 0.0
    delays: bool = False
    driver: str | None = None
    rearrange: float = 0.0


def sight_features(cameras: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The columns that `sights` fills, as LeRobot's `info.json` lists them."""
    images = {IMAGE_PREFIX + name: image_feature([IMAGE_SIZE, IMAGE_SIZE, 3]) for name in cameras}
    return images | {"boxes": floats([len(cameras), MAX_OBJECTS, 5], labels=LABELS)}


def sights(world: World, renderer: Renderer, cameras: Sequence[str]) -> dict[str, Any]:
    images = {IMAGE_PREFIX + name: encode_image(renderer.image(name)) for name in cameras}
    return images | {"boxes": box_column(world, tuple(cameras))}


def features(robot: Robot, plan: Plan) -> dict[str, dict[str, Any]]:
    marks = {name: floats([1]) for name, used in (("prefix_steps", plan.delays), ("verbal", plan.driver)) if used}
    return (
        sight_features(list(robot.cameras))
        | robot_features(robot)
        | {"goal": floats([len(GOAL_NAMES)], GOAL_NAMES)}
        | marks
    )


def demonstrate(robot: Robot, plan: Plan, seed: int) -> Episode:
    """One episode in home `seed`. Each frame has new colours and light."""
    rng = np.random.default_rng([seed, 1])
    world = World(robot, seed, Scene(plan.scenes[seed % len(plan.scenes)], "toward" if plan.rearrange else "any"))
    limiter, rubric, orders = Limiter(robot, world.state), Rubric(world), Orders(world, plan.contrast, rng)
    episode = Episode(defaultdict(list), [], [])
    noise_level = rng.uniform(0.0, 1.5)
    frame_ticks = round(robot.rate_hz / FPS)
    executing, plans_left = "", 0
    driver = None
    if plan.driver:
        from pi05_ros.data.simulated.driver import Driver  # it brings torch, which the expert does not need

        driver = Driver(plan.driver, robot, rng)
    best, frames_left, done_frames = 0, _STUCK_FRAMES, 0
    with Renderer(world) as renderer:
        while frames_left and done_frames < 3:
            due = plan.rearrange and (done_frames or not episode.tasks or rng.random() < plan.rearrange)
            if due and hands_are_clear(world):
                rearrange(world, rng)
                plans_left = done_frames = 0
            for turn, ticks in enumerate(np.array_split(range(frame_ticks), _PLANS_PER_FRAME)):
                expert = Expert(world)
                if not plans_left:
                    executing, plans_left = orders.to_execute(expert)
                plans_left -= 1
                if turn == 0:
                    task, subtask, meant = orders.label(expert, executing)
                    prefix: list[np.ndarray] = []
                    prefix_steps = rng.choice(list(_PREFIX_ODDS), p=list(_PREFIX_ODDS.values())) if plan.delays else 0
                    row = _frame(world, renderer, rng) | {"goal": expert.goal(meant)}
                    row |= {} if prefix_steps else _labels(expert.chunk(meant, HORIZON))
                    row |= {"prefix_steps": [prefix_steps]} if plan.delays else {}
                    row |= {"verbal": [task != subtask]} if driver else {}
                    if expert.subtask(orders.left[0]) == DONE and len(orders.left) > 1:
                        orders.left.pop(0)
                    done_frames += expert.subtask(orders.left[0]) == DONE
                if driver:
                    chunk = driver.chunk(renderer.observe(driver.cameras), executing, len(ticks))
                else:
                    chunk = disturb(expert.chunk(executing, len(ticks) + 2), robot, noise_level, rng)
                # Commands that are always right would give the answer away, so at times the robot dawdles.
                dawdles = plan.delays and not driver and rng.random() < 0.15
                for step in range(1, len(ticks) + 1):
                    prefix.append(chunk[step - 1] if driver else world.command)
                    if len(prefix) == prefix_steps:
                        row |= _labels(_continued(prefix, Expert(world).chunk(meant, HORIZON), copy(limiter), robot))
                    world.command = limiter.brake() if dawdles else follow(limiter, chunk, step, robot)
                    world.step()
                rubric.update()
            episode.add(row, task, subtask)
            points = sum(earned for _, earned in rubric.points()) + rubric.picked + rubric.placed
            frames_left, best = _STUCK_FRAMES if points > best else frames_left - 1, max(best, points)
    return episode


def _frame(world: World, renderer: Renderer, rng: np.random.Generator) -> dict[str, Any]:
    world.paint(draw_looks(world.home, world.scene, rng))
    world.shadows = world.scene.room != "bare kitchen" and rng.random() < _SHADOW_SHARE
    row = sights(world, renderer, list(world.robot.cameras)) | {STATE: world.state}
    world.shadows = False
    return row


def _labels(chunk: np.ndarray) -> dict[str, np.ndarray]:
    return {"action": chunk[0], "action_chunk": chunk}


def follow(limiter: Limiter, chunk: np.ndarray, step: int, robot: Robot) -> np.ndarray:
    return limiter.follow(chunk[step], (chunk[step] - chunk[step - 1]) * robot.rate_hz)


def _continued(prefix: list[np.ndarray], plan: np.ndarray, limiter: Limiter, robot: Robot) -> np.ndarray:
    """`prefix`, and then the expert's plan, joined to it within the limits."""
    return np.array([*prefix, *(follow(limiter, plan, step, robot) for step in range(1, HORIZON - len(prefix) + 1))])


def disturb(chunk: np.ndarray, robot: Robot, level: float, rng: np.random.Generator) -> np.ndarray:
    chunk = chunk.astype(np.float64)
    shaken = rng.random() < 0.35
    for column, (_, _, axis) in enumerate(robot.dimensions):
        if isinstance(axis, Joint) and axis.gripper:
            if rng.random() < 0.01 * level:
                chunk[:, column] = axis.max - chunk[:, column]
        elif shaken:
            if isinstance(axis, Joint):
                scale = 0.04 if axis.unit == "rad" else 0.015
            else:
                scale = 0.25 if robot.action_names[column] == "base_yaw" else 0.08
            chunk[:, column] += rng.normal(0, scale * level)
    return chunk
