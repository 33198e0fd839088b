"""From a scene and a seed to a home, as it looks at the start."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pi05_ros.scenes import TASKS, Room, Scene
from pi05_ros.sim.bedroom import bedroom
from pi05_ros.sim.home import Home
from pi05_ros.sim.kitchen import bare_kitchen, five_items, kitchen

_ROOMS: dict[Room, Callable[[np.random.Generator], Home]] = {
    "bare kitchen": bare_kitchen,
    "kitchen": kitchen,
    "five items": five_items,
    "five unseen items": partial(five_items, unseen=True),
    "bedroom": bedroom,
}
_ROOM_TO_TURN_X = -0.8


class Light(NamedTuple):
    direction: tuple[float, float, float] = (0.4, -0.25, -1)
    direct: float = 0.45
    ambient: float = 0.55


class Looks(NamedTuple):
    colours: dict[str, np.ndarray]
    light: Light


def draw_looks(home: Home, scene: Scene, rng: np.random.Generator) -> Looks:
    colours = home.draw_colours(rng)
    if scene.room == "bare kitchen":
        return Looks(colours, Light())
    direction = (rng.uniform(0.0, 0.7), rng.uniform(-0.6, 0.6), -1)
    return Looks(colours, Light(direction, rng.uniform(0.25, 0.6), rng.uniform(0.35, 0.6)))


def generate_home(scene: Scene, seed: int) -> tuple[Home, Looks]:
    """Scenes of one room share their homes, and the conditions change nothing else."""
    rng = np.random.default_rng(seed)
    home = _ROOMS[scene.room](rng)
    looks, by_chance = draw_looks(home, scene, rng), rng.random() < 0.25 and scene.room != "bare kitchen"
    if scene.facing == "away" or (scene.facing == "any" and by_chance):
        x, y, _, lift = home.start
        home = replace(home, start=(min(x, _ROOM_TO_TURN_X), y, rng.uniform(0.5, 1.5) * np.pi, lift))
    return home, looks


def task_prompt(scene: Scene, seed: int) -> str:
    home, _ = generate_home(scene, seed)
    return TASKS[scene.task].prompt.format("" if home.named is None else home.things[home.named].kind)
