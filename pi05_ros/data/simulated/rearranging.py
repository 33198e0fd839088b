"""Moves a home's things to a random stage of the work, mostly a late one.

Whether the work is done is asked only once in an episode, and is the hardest thing to see: one cup may be left,
or the blanket may fall a little short. Rearranging asks it many times.
"""

import math

import numpy as np

from pi05_ros.sim import kinematics as k
from pi05_ros.sim.bedroom import PILLOW_XS, Bedroom
from pi05_ros.sim.gl import mujoco
from pi05_ros.sim.kitchen import DRAWER_TRAVEL
from pi05_ros.sim.things import BLANKET, DISHES, HANDLE
from pi05_ros.sim.world import World

_CLEAR_M = 0.13  # of fingers above the counter or the bed
_HEM_IN_SIGHT_M = 0.55  # from farther off, no camera could tell that it falls short
_SETTLING_TICKS = 20


def hands_are_clear(world: World) -> bool:
    lowest = min(world.data.body(f"{side}_hand").xpos[2] for side in k.SIDES) - k.HAND
    return lowest > world.home.surface + _CLEAR_M and not world.held()


def rearrange(world: World, rng: np.random.Generator) -> None:
    """The robot stays as it was."""
    model, data = world.model, world.data
    robot = slice(-int(np.sum(model.body_rootid[model.dof_bodyid] == model.body("base").id)), None)
    kept = data.qpos[robot].copy(), data.qvel[robot].copy()
    data.qpos[: robot.start], data.qvel[: robot.start] = model.qpos0[: robot.start], 0
    if isinstance(world.home, Bedroom):
        _bedroom(world, world.home, rng)
    else:
        _dishes(world, rng)
        _drawer(world, rng)
    for follower, leader, coefficients in zip(model.eq_obj1id, model.eq_obj2id, model.eq_data, strict=True):
        data.joint(follower).qpos = coefficients[1] * data.joint(leader).qpos
    for _ in range(_SETTLING_TICKS):
        world.step()
    data.qpos[robot], data.qvel[robot] = kept
    mujoco.mj_forward(model, data)


def _drop(world: World, index: int, spot: np.ndarray, z: float, yaw: float) -> None:
    """Lets a thing go with its underside at `z`."""
    joint = world.data.joint(world.model.body(f"thing{index}").jntadr[0])
    joint.qpos = (*spot, z + world.home.things[index].height / 2, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2))


def _dishes(world: World, rng: np.random.Generator) -> None:
    """Those that are left trade places."""
    home, sink = world.home, world.home.places["sink"]
    dishes, left = rng.permutation(home.indices(*DISHES)).tolist(), rng.choice(3, p=(0.4, 0.48, 0.12))
    for index, other in zip(dishes[:left], rng.permutation(dishes), strict=False):
        spot = np.add(rng.uniform(-0.02, 0.02, 2), (home.things[other].x, home.things[other].y))
        _drop(world, index, spot, home.surface, rng.uniform(-np.pi, np.pi))
    for level, index in enumerate(dishes[left:]):
        spot = rng.uniform(-0.55, 0.55, 2) * sink.half + sink[:2]
        _drop(world, index, spot, sink.z - 0.25 + 0.1 * level, rng.uniform(-np.pi, np.pi))


def _drawer(world: World, rng: np.random.Generator) -> None:
    home = world.home
    if (
        not home.indices(HANDLE)
        or home.named is None
        or rng.random() < (0.3 if "drawer" in world.scene.chores else 0.9)
    ):
        return
    opening = rng.choice([0.0, rng.uniform(0, DRAWER_TRAVEL), DRAWER_TRAVEL - rng.uniform(0, 0.03)])
    world.data.joint("drawer").qpos = opening
    if rng.random() < 0.65:
        drawer = home.places["drawer"]
        spot = rng.normal((DRAWER_TRAVEL / 2 - opening, drawer.y), 0.02)
        _drop(world, home.named, spot, drawer.z - 0.13, rng.uniform(-np.pi, np.pi))


def _bedroom(world: World, home: Bedroom, rng: np.random.Generator) -> None:
    basket, head, hem = (home.places[name] for name in ("basket", "head", "hem"))
    if rng.random() < (0.8 if "laundry" in world.scene.chores else 0.2):
        spot = rng.normal(basket[:2], 0.02)
        _drop(world, home.indices("laundry")[0], spot, 0.05, rng.uniform(-np.pi, np.pi))
    placed = rng.permutation(home.indices("pillow"))[: rng.choice(3, p=(0.08, 0.17, 0.75))].tolist()
    for index, x in zip(placed, PILLOW_XS, strict=False):
        _drop(world, index, rng.normal((x, head.y), 0.02), home.surface + 0.01, rng.normal(0, 0.1))
    at_hem = abs(world.base_pose[1] - hem.y) < _HEM_IN_SIGHT_M
    if len(placed) == len(PILLOW_XS) and rng.random() < (0.95 if at_hem else 0.4):
        fold, (across, along) = home.things[home.indices(BLANKET)[0]], rng.normal((0, 0.02), (0.025, 0.04))
        along -= rng.uniform(0.1, 0.35) * (at_hem and rng.random() < 0.2)
        world.data.joint("blanket_x").qpos = hem.x - fold.x + across
        world.data.joint("blanket_y").qpos = abs(hem.y - fold.y) + along
