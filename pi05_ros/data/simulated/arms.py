"""Episodes of two other robots, each one arm on a fixed stand that picks up what is within its reach.

The `static` arm stands in homes, and takes joint targets. The `lab` arm stands at one counter of one colour, and takes
the positions of its end effector. In the simulator, both are the mobile robot's left arm with the rest held still.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from pi05_ros.data.lerobot import HORIZON, STATE, Episode, motion_features
from pi05_ros.data.simulated.demonstrations import FPS, disturb, follow, sight_features, sights
from pi05_ros.robot.description import Robot
from pi05_ros.robot.limiter import Limiter
from pi05_ros.scenes import Scene
from pi05_ros.sim import kinematics as k
from pi05_ros.sim import phrases
from pi05_ros.sim.cameras import Renderer
from pi05_ros.sim.expert import Expert
from pi05_ros.sim.homes import Light, Looks, draw_looks
from pi05_ros.sim.kitchen import STAND_X
from pi05_ros.sim.rubric import Rubric
from pi05_ros.sim.world import World

_CAMERAS = ("front", "left_wrist")
_ARM = len(k.ARM_JOINTS) + 1  # the first dimensions of the state and of the action
_LAB_COLOURS = {"floor": 0.4, "wall": 0.9, "cabinet": 0.5, "top": 0.75, "window": 0.9, "appliance": 0.5}
_MAX_FRAMES = 8 * FPS


def features(robot: Robot, kind: str) -> dict[str, dict[str, Any]]:
    names = ("x", "y", "z", "gripper") if kind == "lab" else robot.state_names[:_ARM]
    return sight_features(_CAMERAS) | motion_features(names, names, robot.rate_hz)


def demonstrate(robot: Robot, kind: str, seed: int) -> Episode:
    rng = np.random.default_rng([seed, 2])
    world = World(robot, seed, Scene("follow_language" if seed % 2 else "dishes_in_sink"))
    home = world.home
    kinds = [thing.kind for thing in home.things[:5]]
    thing = home.things[rng.choice([index for index, it in enumerate(kinds) if kinds.count(it) == 1])]
    stand_y = thing.y - k.SHOULDER_Y["left"] + rng.uniform(-0.08, 0.08)
    world.park(STAND_X + rng.uniform(-0.03, 0.03), stand_y)
    limiter, rubric, episode = Limiter(robot, world.state), Rubric(world), Episode(defaultdict(list), [], [])
    subtask, still = phrases.pick(thing.kind), world.command
    with Renderer(world) as renderer:
        while not rubric.picked and len(episode.tasks) < _MAX_FRAMES:
            looks = draw_looks(home, world.scene, rng)
            lab = Looks(looks.colours | {name: np.full(3, grey) for name, grey in _LAB_COLOURS.items()}, Light())
            world.paint(lab if kind == "lab" else looks)
            chunk = Expert(world, parked=True).chunk(subtask, HORIZON)
            state, actions = (_own(rows, kind) for rows in (world.state[None], chunk))
            row = sights(world, renderer, _CAMERAS) | {STATE: state[0], "action": actions[0], "action_chunk": actions}
            episode.add(row, subtask, subtask)
            chunk = np.hstack([disturb(chunk, robot, 1.0, rng)[:, :_ARM], np.tile(still[_ARM:], (HORIZON, 1))])
            for step in range(1, round(robot.rate_hz / FPS) + 1):
                world.command = follow(limiter, chunk, step, robot)
                world.step()
            rubric.update()
    return episode


def _own(rows: np.ndarray, kind: str) -> np.ndarray:
    """The mobile robot's states or actions as this robot's."""
    if kind == "static":
        return rows[:, :_ARM]
    return np.array([(*k.hand_point("left", *row[:3]), row[_ARM - 1]) for row in rows.tolist()])
