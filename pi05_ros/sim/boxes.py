"""Where things and places appear in each camera. These are training labels only."""

import itertools

import numpy as np

from pi05_ros.sim.kitchen import OPEN_M
from pi05_ros.sim.things import BLANKET, DISHES, HANDLE, SEEN_ITEMS
from pi05_ros.sim.world import World

PUT_AWAY = "put away"
LABELS = (*DISHES, *SEEN_ITEMS, "laundry", "pillow", HANDLE, BLANKET, PUT_AWAY, "sink", "drawer", "basket", "head")
MAX_OBJECTS = 8
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def visible_boxes(world: World, camera: str) -> list[tuple[str, np.ndarray]]:
    """Each label, with left, top, right and bottom as fractions that may pass the image's. Nothing occludes."""
    things, places = world.home.things, {name: it for name, it in world.home.places.items() if name in LABELS}
    if world.drawer_opening < OPEN_M:
        places.pop("drawer", None)
    labels = [*(PUT_AWAY if away else it.kind for it, away in zip(things, world.put_away(), strict=True)), *places]
    centres = np.vstack([world.positions, *(place[:3] for place in places.values())])
    halves = [*((it.radius, it.radius, it.height / 2) for it in things), *((*it.half, 0) for it in places.values())]
    view = world.data.camera(camera)
    # In the camera's frame, x is right, y up and z backward.
    local = (centres[:, None] + np.array(halves)[:, None] * _CORNERS - view.xpos) @ view.xmat.reshape(3, 3)
    depth = -local[..., 2:]
    focal = 0.5 / np.tan(np.radians(world.model.camera(camera).fovy[0]) / 2)
    points = 0.5 + focal * local[..., :2] * (1, -1) / np.maximum(depth, 1e-3)
    low, high = points.min(1), points.max(1)
    seen = (depth > 0.01).all((1, 2)) & (low < 1).all(1) & (high > 0).all(1)
    if world.drawer_opening < OPEN_M and "drawer" in world.home.places:
        seen[: len(things)] &= ~world.over("drawer")
    edges = np.hstack([low, high])
    return [(labels[index], edges[index]) for index in np.flatnonzero(seen)]


def box_column(world: World, cameras: tuple[str, ...]) -> np.ndarray:
    """(cameras, `MAX_OBJECTS`, 5): an index into `LABELS` or -1, and then the edges."""
    column = np.full((len(cameras), MAX_OBJECTS, 5), -1, np.float32)
    for rows, camera in zip(column, cameras, strict=True):
        for row, (label, edges) in zip(rows, visible_boxes(world, camera), strict=False):
            row[0], row[1:] = LABELS.index(label), edges
    return column
