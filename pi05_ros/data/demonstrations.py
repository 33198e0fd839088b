"""Labelled episodes from the simulator.

The expert labels every kept frame with a clean chunk. What is executed differs from that by injected
noise, so that the data shows how to recover from mistakes.
"""

from collections import defaultdict
from copy import copy
from typing import Any

import numpy as np

from pi05_ros.data.lerobot import IMAGE_PREFIX, Episode, encode_image, floats, image_feature, robot_features
from pi05_ros.robot.description import Robot
from pi05_ros.robot.limiter import Limiter
from pi05_ros.robot.parts import Joint
from pi05_ros.sim.boxes import LABELS, object_boxes
from pi05_ros.sim.cameras import IMAGE_SIZE, Renderer
from pi05_ros.sim.expert import DONE, HORIZON, PICK, TASKS, Expert
from pi05_ros.sim.kitchen import DISHES, draw_colours
from pi05_ros.sim.rubric import DishRubric
from pi05_ros.sim.world import World

FPS = 2
_PLANS_PER_FRAME = 2
_PREFIX_ODDS = {0: 0.15, 5: 0.3, 10: 0.2, 15: 0.25, 20: 0.1}
_STUCK_FRAMES = 12 * FPS  # an episode ends after this long with no point scored


def features(robot: Robot, delays: bool) -> dict[str, dict[str, Any]]:
    """The columns of `demonstrate`'s episodes, as LeRobot's `info.json` lists them."""
    return (
        {IMAGE_PREFIX + name: image_feature([IMAGE_SIZE, IMAGE_SIZE, 3]) for name in robot.cameras}
        | robot_features(robot)
        | {
            "boxes": floats([len(robot.cameras), DISHES + 1, 5], labels=LABELS),
            "goal": floats([4], ["hand", "x", "y", "z"]),
        }
        | ({"prefix_steps": floats([1])} if delays else {})
    )


def demonstrate(robot: Robot, contrast: float, delays: bool, model: str | None, seed: int) -> Episode:
    """One episode in home `seed`.

    `contrast` is how often the words ask for another kind of dish than the nearest. Without such
    frames a policy can ignore the word, and still be right.

    With `delays`, a frame's chunk opens with the commands that really followed it, mistakes included,
    and the expert takes over from where they led. That is the task of a policy whose answer comes late.

    With a `model`, that checkpoint drives in place of the disturbed expert, which still writes the labels.
    """
    rng = np.random.default_rng([seed, 1])
    world = World(robot, seed)
    limiter, rubric = Limiter(robot, world.state), DishRubric(world)
    episode = Episode(defaultdict(list), [], [])
    noise_level = rng.uniform(0.0, 1.5)
    frame_ticks = round(robot.rate_hz / FPS)
    executing, plans_left = "", 0
    driver = None
    if model:
        from pi05_ros.data.driver import Driver  # it brings torch, which the expert does not need

        driver = Driver(model, robot, rng)
    best, frames_left, done_frames = 0.0, _STUCK_FRAMES, 0
    with Renderer(world) as renderer:
        while frames_left and done_frames < 3:
            for plan, ticks in enumerate(np.array_split(range(frame_ticks), _PLANS_PER_FRAME)):
                expert = Expert(world)
                if not plans_left:
                    executing, plans_left = _choose_order(expert, contrast, rng)
                plans_left -= 1
                if plan == 0:
                    world.paint(draw_colours(rng))
                    _keep_frame(episode, world, renderer, expert, *_choose_label(expert, executing, contrast, rng))
                    prefix: list[np.ndarray] = []
                    prefix_steps = rng.choice(list(_PREFIX_ODDS), p=list(_PREFIX_ODDS.values())) if delays else 0
                    if delays:
                        episode.columns["prefix_steps"].append([prefix_steps])
                    done_frames += expert.subtask() == DONE
                if driver:
                    chunk = driver.chunk(renderer.observe(), executing, len(ticks))
                else:
                    chunk = _disturb(expert.chunk(executing), robot, noise_level, rng)
                # Commands that are always right would give the answer away, so at times the robot dawdles.
                dawdles = delays and not driver and rng.random() < 0.15
                for step in range(1, len(ticks) + 1):
                    prefix.append(chunk[step - 1] if driver else world.command)
                    if len(prefix) == prefix_steps:
                        _relabel(episode, prefix, Expert(world), copy(limiter), robot)
                    world.command = limiter.brake() if dawdles else _follow(limiter, chunk, step, robot)
                    world.step()
                rubric.update()
            frames_left = _STUCK_FRAMES if rubric.progress > best else frames_left - 1
            best = max(best, rubric.progress)
    return episode


def _keep_frame(episode: Episode, world: World, renderer: Renderer, expert: Expert, task: str, subtask: str) -> None:
    chunk = expert.chunk(subtask)
    row: dict[str, Any] = {IMAGE_PREFIX + name: encode_image(renderer.image(name)) for name in world.robot.cameras}
    row |= {"observation.state": world.state, "action": chunk[0], "action_chunk": chunk}
    row |= {"boxes": object_boxes(world), "goal": expert.goal(subtask)}
    episode.add(row, task, subtask)


def _follow(limiter: Limiter, chunk: np.ndarray, step: int, robot: Robot) -> np.ndarray:
    return limiter.follow(chunk[step], (chunk[step] - chunk[step - 1]) * robot.rate_hz)


def _relabel(episode: Episode, prefix: list[np.ndarray], expert: Expert, limiter: Limiter, robot: Robot) -> None:
    """The latest frame's chunk becomes `prefix`, and then the expert's plan, joined to it within the limits."""
    plan = expert.chunk(episode.subtasks[-1])
    chunk = np.array([*prefix, *(_follow(limiter, plan, step, robot) for step in range(1, HORIZON - len(prefix) + 1))])
    episode.columns["action"][-1], episode.columns["action_chunk"][-1] = chunk[0], chunk


def _other_pick(expert: Expert, share: float, rng: np.random.Generator) -> str | None:
    """In `share` of the moments that allow it, the order to pick up another kind than the expert would."""
    chosen = expert.subtask()
    others = [text for text in expert.instructions() if text in PICK.values() and text != chosen]
    return others[0] if share and others and chosen in PICK.values() and rng.random() < share else None


def _choose_order(expert: Expert, contrast: float, rng: np.random.Generator) -> tuple[str, int]:
    """What to execute, and for how many plans. It lags like a real high level, and at times a person steps in."""
    if other := _other_pick(expert, contrast / 2, rng):
        return other, int(rng.integers(6, 14))
    if rng.random() < 0.04:
        return str(rng.choice(expert.instructions())), int(rng.integers(4, 9))
    return expert.subtask(), int(rng.integers(1, 5))


def _choose_label(expert: Expert, executing: str, contrast: float, rng: np.random.Generator) -> tuple[str, str]:
    """A frame's task and subtask. Where they are equal, the frame is an instruction, and teaches only actions."""
    chosen = expert.subtask()
    if other := _other_pick(expert, contrast, rng):
        return other, other
    if executing != chosen and rng.random() < 0.5:
        return executing, executing
    if rng.random() < 0.15:
        instructions = expert.instructions()
        weights = np.array([5.0 if text in PICK.values() and text != chosen else 1.0 for text in instructions])
        instruction = str(rng.choice(instructions, p=weights / weights.sum()))
        return instruction, instruction
    return str(rng.choice(TASKS)), chosen


def _disturb(chunk: np.ndarray, robot: Robot, level: float, rng: np.random.Generator) -> np.ndarray:
    chunk = chunk.astype(np.float64)
    shaken = rng.random() < 0.35
    for column, (_, _, axis) in enumerate(robot.dimensions):
        if isinstance(axis, Joint) and axis.gripper:
            if rng.random() < 0.01 * level:
                chunk[:, column] = axis.max - chunk[:, column]
        elif shaken:
            scale = 0.08 if not isinstance(axis, Joint) else 0.04 if axis.unit == "rad" else 0.015
            chunk[:, column] += rng.normal(0, scale * level)
    return chunk
