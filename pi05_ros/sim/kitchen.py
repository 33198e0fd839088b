"""Kitchens drawn from a seed. The counter's front edge is the line x = 0, and it extends toward +x."""

from dataclasses import dataclass

import numpy as np

FIRST_EVALUATION_HOME = 100_000
KINDS = ("cup", "bowl")
DISHES = 4
COUNTER_DEPTH = 0.6
SINK_X = 0.25
SINK_HALF = (0.18, 0.25)
SINK_DEPTH = 0.26

_SIZES = {"cup": ((0.029, 0.035), (0.085, 0.10)), "bowl": ((0.047, 0.054), (0.05, 0.06))}  # radius, height
_SURFACES = ("floor", "wall", "cabinet", "counter", "appliance", "window", "table")


@dataclass(frozen=True)
class Dish:
    kind: str
    radius: float
    height: float
    x: float
    y: float
    yaw: float


@dataclass(frozen=True)
class Kitchen:
    """One home. Lengths are metres; `start` is the robot's x, y, heading and lift."""

    counter_height: float
    counter_ends: tuple[float, float]
    sink_y: float
    hob_y: float
    window_y: float
    fridge_side: int
    table: tuple[float, float]
    dishes: tuple[Dish, ...]
    start: tuple[float, float, float, float]
    colours: dict[str, np.ndarray]


def generate_kitchen(seed: int) -> Kitchen:
    rng = np.random.default_rng(seed)
    sink_y = rng.uniform(-0.4, 0.4)
    kinds = [*KINDS, *(KINDS[index] for index in rng.integers(len(KINDS), size=DISHES - len(KINDS)))]
    left_share = rng.choice([0.0, 0.5, 0.5, 0.5, 1.0])
    while True:
        xs = rng.uniform(0.10, 0.30, DISHES)
        ys = sink_y + rng.uniform(0.34, 0.80, DISHES) * np.where(rng.random(DISHES) < left_share, 1, -1)
        # Open fingers need this much room beside a dish.
        if (np.hypot(xs - xs[:, None], ys - ys[:, None]) + np.eye(DISHES)).min() > 0.17:
            break
    dishes = tuple(
        Dish(kind, rng.uniform(*_SIZES[kind][0]), rng.uniform(*_SIZES[kind][1]), x, y, rng.uniform(-np.pi, np.pi))
        for kind, x, y in zip(kinds, xs, ys, strict=True)
    )
    ends = (sink_y - rng.uniform(0.95, 1.7), sink_y + rng.uniform(0.95, 1.7))
    return Kitchen(
        counter_height=rng.uniform(0.72, 0.95),
        counter_ends=ends,
        sink_y=sink_y,
        hob_y=ends[0] + 0.25 if sink_y - ends[0] > ends[1] - sink_y else ends[1] - 0.25,
        window_y=sink_y + rng.uniform(-0.6, 0.6),
        fridge_side=int(rng.integers(2)),
        table=(rng.uniform(-2.6, -2.1), rng.uniform(-1.2, 1.2)),
        dishes=dishes,
        start=(rng.uniform(-0.9, -0.55), sink_y + rng.uniform(-0.5, 0.5), rng.uniform(-0.3, 0.3), rng.uniform(0, 0.35)),
        colours=draw_colours(rng),
    )


def draw_colours(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """RGB in 0..1 for each material. Dishes and the sink stand out from the counter."""

    def muted() -> np.ndarray:
        return (rng.uniform(0.2, 0.9) + rng.uniform(-0.18, 0.18, 3)).clip(0, 1)

    colours = {name: muted() for name in _SURFACES}
    for name in ("sink", *(f"dish{index}" for index in range(DISHES))):
        while True:
            colour = rng.uniform(0.35, 0.85) + rng.uniform(-0.04, 0.04, 3) if name == "sink" else rng.uniform(0, 1, 3)
            if np.abs(colour - colours["counter"]).max() > (0.15 if name == "sink" else 0.3):
                break
        colours[name] = colour
        colours[f"{name}_inside"] = colour * 0.65
    return colours
