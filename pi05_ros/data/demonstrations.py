"""Labelled episodes from the simulator.

The expert labels every kept frame with a clean chunk. What is executed differs from that, by injected
noise or because a policy drives, so that the data shows how to recover from mistakes.
"""

from collections import defaultdict
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from pi05_ros.data.lerobot import IMAGE_PREFIX, Episode, encode_image
from pi05_ros.robot.description import Joint, Robot
from pi05_ros.robot.limiter import Limiter
from pi05_ros.sim.boxes import LABELS, object_boxes
from pi05_ros.sim.cameras import IMAGE_SIZE, Renderer
from pi05_ros.sim.expert import DONE, HORIZON, TASKS, Expert
from pi05_ros.sim.kitchen import DISHES, draw_colours
from pi05_ros.sim.rubric import DishRubric
from pi05_ros.sim.world import World

if TYPE_CHECKING:
    from pi05_ros.policy.policy import Policy

FPS = 2
_PLANS_PER_FRAME = 2
_STUCK_FRAMES = 12 * FPS  # an episode ends after this long with no point scored


def features(robot: Robot) -> dict[str, dict[str, Any]]:
    """The columns of `demonstrate`'s episodes, as LeRobot's `info.json` lists them."""
    image = {"dtype": "image", "shape": [IMAGE_SIZE, IMAGE_SIZE, 3], "names": ["height", "width", "channels"]}
    width = len(robot.action_names)

    def floats(shape: list[int], names: Any = None, **info: Any) -> dict[str, Any]:
        return {"dtype": "float32", "shape": shape, "names": names} | ({"info": info} if info else {})

    return {IMAGE_PREFIX + name: image for name in robot.cameras} | {
        "observation.state": floats([len(robot.state_names)], robot.state_names),
        "action": floats([width], robot.action_names),
        "action_chunk": floats([HORIZON, width], rate_hz=robot.rate_hz),
        "boxes": floats([len(robot.cameras), DISHES + 1, 5], labels=LABELS),
        "goal": floats([4], ["hand", "x", "y", "z"]),
    }


@cache
def _driver(path: str) -> "Policy":
    import torch

    from pi05_ros.policy.policy import Policy

    torch.set_num_threads(1)
    return Policy.load(path)


def demonstrate(robot: Robot, driver: str | None, seed: int) -> Episode:
    """One episode in home `seed`, driven by the checkpoint `driver`, or else by the expert with noise."""
    rng = np.random.default_rng([seed, 1])
    if driver:
        _driver(driver).spec.check_robot(robot)
    world = World(robot, seed)
    limiter, rubric = Limiter(robot, world.state), DishRubric(world)
    columns: dict[str, list[Any]] = defaultdict(list)
    tasks, subtasks = [], []
    noise_level = rng.uniform(0.0, 0.5 if driver else 1.5)
    frame_ticks = round(robot.rate_hz / FPS)
    executing, plans_left = "", 0
    best, frames_left, done_frames = 0.0, _STUCK_FRAMES, 0
    with Renderer(world) as renderer:
        while frames_left and done_frames < 3:
            for plan, ticks in enumerate(np.array_split(range(frame_ticks), _PLANS_PER_FRAME)):
                expert = Expert(world)
                if not plans_left:
                    # Like the real high level, the subtask lags, and now and then a person steps in.
                    astray = rng.random() < 0.04
                    executing = str(rng.choice(expert.instructions())) if astray else expert.subtask()
                    plans_left = int(rng.integers(4, 9) if astray else rng.integers(1, 5))
                plans_left -= 1
                if plan == 0:
                    world.paint(draw_colours(rng))
                if plan == 0 or driver:
                    observation = renderer.observe()
                if plan == 0:
                    task, subtask = _choose_label(expert, executing, rng)
                    tasks.append(task)
                    subtasks.append(subtask)
                    label = expert.chunk(subtask)
                    row = {IMAGE_PREFIX + name: encode_image(image) for name, image in observation.images.items()}
                    numbers = {"observation.state": world.state, "action": label[0], "action_chunk": label}
                    for key, value in (
                        row | numbers | {"boxes": object_boxes(world), "goal": expert.goal(subtask)}
                    ).items():
                        columns[key].append(value)
                    done_frames += expert.subtask() == DONE
                if driver:
                    policy = _driver(driver)
                    chunk = policy.act(observation, executing, policy.noise(int(rng.integers(2**32))))
                else:
                    chunk = expert.chunk(executing)
                chunk = _disturb(chunk, robot, noise_level, rng)
                for step in range(1, len(ticks) + 1):
                    world.command = limiter.follow(chunk[step], (chunk[step] - chunk[step - 1]) * robot.rate_hz)
                    world.step()
                rubric.update()
            frames_left = _STUCK_FRAMES if rubric.progress > best else frames_left - 1
            best = max(best, rubric.progress)
    return Episode(dict(columns), tasks, subtasks)


def _choose_label(expert: Expert, executing: str, rng: np.random.Generator) -> tuple[str, str]:
    """A frame's task and subtask. Where they are equal, the frame is an instruction, and teaches only actions."""
    chosen = expert.subtask()
    if executing != chosen and rng.random() < 0.5:
        return executing, executing
    if rng.random() < 0.15:
        instructions = expert.instructions()
        # Telling one kind of dish from another is the hard part of following words.
        weights = np.array([5.0 if text.startswith("pick") and text != chosen else 1.0 for text in instructions])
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
