"""Where the dishes and the sink appear in each camera. These are training labels only."""

import itertools

import numpy as np

from pi05_ros.sim.kitchen import KINDS, SINK_HALF, SINK_X
from pi05_ros.sim.world import World

LABELS = (*KINDS, "dish over the sink", "sink")
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def object_boxes(world: World) -> np.ndarray:
    """(cameras, objects, 5): an index into `LABELS`, or -1 out of view, then left, top, right and bottom.

    Edges are fractions of the image, and may lie outside it. Occlusion is ignored.
    """
    kitchen = world.kitchen
    labels = [*np.where(world.over_sink(), len(KINDS), [KINDS.index(dish.kind) for dish in kitchen.dishes])]
    labels.append(LABELS.index("sink"))
    centres = np.vstack([world.dish_positions, (SINK_X, kitchen.sink_y, kitchen.counter_height)])
    halves = np.array([*((dish.radius, dish.radius, dish.height / 2) for dish in kitchen.dishes), (*SINK_HALF, 0)])
    corners = centres[:, None] + halves[:, None] * _CORNERS
    boxes = np.zeros((len(world.robot.cameras), len(labels), 5), np.float32)
    for row, name in zip(boxes, world.robot.cameras, strict=True):
        camera = world.data.camera(name)
        local = (corners - camera.xpos) @ camera.xmat.reshape(3, 3)  # x right, y up, z backward
        depth = -local[..., 2:]
        focal = 0.5 / np.tan(np.radians(world.model.camera(name).fovy[0]) / 2)
        points = 0.5 + focal * local[..., :2] * (1, -1) / np.maximum(depth, 1e-3)
        low, high = points.min(1), points.max(1)
        seen = (depth > 0.01).all((1, 2)) & (low < 1).all(1) & (high > 0).all(1)
        row[:, 0] = np.where(seen, labels, -1)
        row[seen, 1:] = np.hstack([low, high])[seen]
    return boxes
