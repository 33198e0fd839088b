"""Kitchens drawn from a seed. The counter's front edge is the line x = 0."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pi05_ros.sim.home import Home, Place, around, box, draw_box, shell
from pi05_ros.sim.things import DISHES, GRIP_HEIGHT, GRIP_RADIUS, HANDLE, SEEN_ITEMS, UNSEEN_ITEMS, Thing

STAND_X = -0.4
DRAWER_TRAVEL = 0.25
OPEN_M, SHUT_M = 0.15, 0.03  # how far out a drawer counts as either
DRAWER_HALF = 0.2
DRAWER_RIM, _DRAWER_FLOOR = 0.045, 0.19  # below the counter
_DEPTH = 0.6
_SINK_X, _SINK_HALF, _SINK_DEPTH = 0.25, (0.18, 0.25), 0.26
_HANDLE_X = -0.085
_ROOM_FOR_FINGERS = 0.17  # between two things' middles


@dataclass(frozen=True)
class Kitchen(Home):
    ends: tuple[float, float]
    sink_y: float
    hob_y: float
    window_y: float
    fridge_side: int
    table: tuple[float, float]
    drawer_y: float | None = None

    @property
    def places(self) -> dict[str, Place]:
        """The drawer's is where it is when open."""
        places = {"sink": Place(_SINK_X, self.sink_y, self.surface, _SINK_HALF)}
        if self.drawer_y is not None:
            half = DRAWER_TRAVEL / 2
            places["drawer"] = Place(-half, self.drawer_y, self.surface - DRAWER_RIM, (half, DRAWER_HALF))
        return places

    def furniture(self) -> str:
        top, (right, left), wall = self.surface, self.ends, _DEPTH
        (near, far), basin = around(_SINK_X, _SINK_HALF[0]), around(self.sink_y, _SINK_HALF[1])
        bottom, lip = top - _SINK_DEPTH, 0.015
        slab, lining, tap = (bottom, top), (bottom, top + 0.002), around(self.sink_y, 0.012)
        hollow = () if self.drawer_y is None else around(self.drawer_y, DRAWER_HALF + 0.02)
        table_x, table_y = self.table
        parts = [
            shell(wall),
            box("cabinet", (0.02, wall), self.ends, (0, bottom - 0.01)),
            box("cabinet", (-0.003, 0.0), self.ends, (bottom - 0.01, top - 0.04), "looks"),
            *(
                box("top", (0, wall), span, (top - 0.03, top) if span == hollow else slab)
                for span in pairwise(sorted((right, *basin, *hollow, left)))
                if span != basin
            ),
            box("top", (0, near), basin, slab),
            box("top", (far, wall), basin, slab),
            box("holder_inside", (near, far), basin, (bottom - 0.1, bottom)),
            *(box("holder", around(x, lip), basin, lining, "looks") for x in (near - lip + 0.002, far + lip - 0.002)),
            *(
                box("holder", (near - 2 * lip, far + 2 * lip), around(y, lip), lining, "looks")
                for y in (basin[0] - lip + 0.002, basin[1] + lip - 0.002)
            ),
            box("holder", (0.51, 0.535), tap, (top, top + 0.24), "looks"),
            box("holder", (0.42, 0.51), tap, (top + 0.215, top + 0.24), "looks"),
            box("appliance", (0.08, 0.52), around(self.hob_y, 0.2), (top, top + 0.001), "looks"),
            box("appliance", (0, wall), (left, left + 0.6) if self.fridge_side else (right - 0.6, right), (0, 1.8)),
            box("window", (wall - 0.01, wall), around(self.window_y, 0.4), (top + 0.3, 1.9), "looks"),
            box("table", around(table_x, 0.4), around(table_y, 0.6), (0.7, 0.75)),
            box("table", around(table_x, 0.08), around(table_y, 0.08), (0, 0.7)),
        ]
        return "".join([*parts, *map(self._drawer, self.indices(HANDLE))])

    def _drawer(self, index: int) -> str:
        """Its body lies at its handle, an upright knob on a bracket."""
        handle = self.things[index]
        middle = handle.z + handle.height / 2
        floor, rim = self.surface - _DRAWER_FLOOR - middle, self.surface - DRAWER_RIM - middle
        front, back, width, walls = -_HANDLE_X - 0.02, -_HANDLE_X + 0.36, around(0, DRAWER_HALF), (floor - 0.03, rim)
        parts = [
            box("holder_inside", (front + 0.015, back), width, (floor - 0.03, floor), "drawer"),
            *(box("holder", (x, x + 0.015), width, walls, "drawer") for x in (front, back)),
            *(box("holder", (front, back), around(y, 0.008), walls, "drawer") for y in width),
            box(f"thing{index}", (0, front), around(0, 0.008), (-0.03, -0.015), "looks"),
        ]
        return f"""
        <body name="thing{index}" pos="{handle.x} {handle.y} {middle}">
          <joint name="drawer" type="slide" axis="-1 0 0" range="0 {DRAWER_TRAVEL + 0.03}"
                 frictionloss="2" damping="5"/>
          <inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/>
          <geom class="drawer" type="cylinder" size="{handle.radius} {handle.height / 2}" material="thing{index}"/>
          {"".join(parts)}
        </body>"""


def bare_kitchen(rng: np.random.Generator) -> Kitchen:
    """Four cups and bowls on an otherwise empty counter."""
    sink_y = rng.uniform(-0.4, 0.4)
    kinds = [*DISHES[:2], *(DISHES[index] for index in rng.integers(2, size=2))]
    spots = _spots(rng, sink_y, len(kinds), rng.choice([0.0, 0.5, 0.5, 0.5, 1.0]))
    dishes = [Thing.draw(rng, kind, x, y, 0.0) for kind, (x, y) in zip(kinds, spots, strict=True)]
    ends, height = (sink_y - rng.uniform(0.95, 1.7), sink_y + rng.uniform(0.95, 1.7)), rng.uniform(0.72, 0.95)
    return Kitchen(
        things=tuple(replace(dish, z=height) for dish in dishes),
        surface=height,
        ends=ends,
        sink_y=sink_y,
        hob_y=ends[0] + 0.25 if sink_y - ends[0] > ends[1] - sink_y else ends[1] - 0.25,
        window_y=sink_y + rng.uniform(-0.6, 0.6),
        fridge_side=int(rng.integers(2)),
        table=(rng.uniform(-2.6, -2.1), rng.uniform(-1.2, 1.2)),
        start=(rng.uniform(-0.9, -0.55), sink_y + rng.uniform(-0.5, 0.5), rng.uniform(-0.3, 0.3), rng.uniform(0, 0.35)),
        lookout=(STAND_X, sink_y),
        clutter=(),
        named=None,
    )


def kitchen(rng: np.random.Generator) -> Kitchen:
    """A cup, a bowl, a plate and one more dish; an item, and a drawer for it."""
    room = _cluttered(rng)
    side = rng.choice([-1, 1])
    kinds = [str(rng.choice(SEEN_ITEMS)), *DISHES, str(rng.choice(DISHES))]
    while True:
        spots = _spots(rng, room.sink_y, len(kinds))
        if spots[0, 0] < 0.2 and side * (spots[0, 1] - room.sink_y) > 0:  # in reach past the open drawer
            break
    drawer_y = room.sink_y + side * rng.uniform(0.5, 0.68)
    things = [Thing.draw(rng, kind, x, y, room.surface) for kind, (x, y) in zip(kinds, spots, strict=True)]
    things.append(Thing(HANDLE, GRIP_RADIUS, GRIP_HEIGHT, _HANDLE_X, drawer_y, room.surface - 0.12))
    return replace(room, things=tuple(things), drawer_y=drawer_y, named=0)


def five_items(rng: np.random.Generator, unseen: bool = False) -> Kitchen:
    """The named item is the farthest from the robot. If it is of an `unseen` kind, so are two of the others."""
    room = _cluttered(rng)
    kinds = [*(rng.permutation(UNSEEN_ITEMS) if unseen else ()), *rng.permutation(SEEN_ITEMS)][:5]
    spots = _spots(rng, room.sink_y, len(kinds))
    farthest = np.linalg.norm(spots - room.start[:2], axis=1).argmax()
    spots[[0, farthest]] = spots[[farthest, 0]]
    things = (Thing.draw(rng, str(kind), x, y, room.surface) for kind, (x, y) in zip(kinds, spots, strict=True))
    return replace(room, things=tuple(things), named=0)


def _cluttered(rng: np.random.Generator) -> Kitchen:
    room = bare_kitchen(rng)
    sides = [(room.sink_y + 0.38, room.ends[1] - 0.1), (room.ends[0] + 0.1, room.sink_y - 0.38)]
    clutter = [draw_box(rng, (0.49, 0.53), y, room.surface, (0.04, 0.07), (0.1, 0.3)) for y in sides * 2]
    clutter += [draw_box(rng, (-2.9, -2.0), (-2.5, 2.5), 0, (0.15, 0.25), (0.3, 1.0)) for _ in range(2)]
    return replace(room, clutter=tuple(box for box in clutter if rng.random() < 0.7))


def _spots(rng: np.random.Generator, sink_y: float, count: int, left_share: float = 0.5) -> np.ndarray:
    while True:
        xs = rng.uniform(0.10, 0.30, count)
        ys = sink_y + rng.uniform(0.34, 0.80, count) * np.where(rng.random(count) < left_share, 1, -1)
        if (np.hypot(xs - xs[:, None], ys - ys[:, None]) + np.eye(count)).min() > _ROOM_FOR_FINGERS:
            return np.stack([xs, ys], 1)
