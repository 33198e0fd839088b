"""Pictures with captions, questions and boxes. Some show kinds of item that no robot's data has."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pi05_ros.data.lerobot import encode_image
from pi05_ros.files import new_folder
from pi05_ros.robot.description import Robot
from pi05_ros.scenes import Scene
from pi05_ros.sim.boxes import visible_boxes
from pi05_ros.sim.cameras import Renderer
from pi05_ros.sim.homes import draw_looks
from pi05_ros.sim.things import KINDS
from pi05_ros.sim.world import World

LINES = "lines.jsonl"
_SCENES = ("follow_language_unseen", "follow_language_unseen", "follow_language", "dishes_in_sink")
_PICTURES = 12  # of each home

Snapshot = tuple[bytes, dict[str, Any]]


def snapshots(robot: Robot, seed: int) -> list[Snapshot]:
    rng, found = np.random.default_rng([seed, 3]), []
    world = World(robot, seed, Scene(_SCENES[seed % len(_SCENES)]))
    with Renderer(world) as renderer:
        for _ in range(_PICTURES):
            world.paint(draw_looks(world.home, world.scene, rng))
            x, y = rng.uniform(-0.8, -0.35), world.home.lookout[1] + rng.uniform(-0.8, 0.8)
            world.park(x, y)
            boxes = [(label, edges.clip(0, 1)) for label, edges in visible_boxes(world, "front") if label in KINDS]
            if boxes:
                labels = [label for label, edges in sorted(boxes, key=lambda box: box[1][0])]
                side, answer = ("left", labels[0]) if rng.random() < 0.5 else ("right", labels[-1])
                line = {"caption": ", ".join(labels), "question": f"What is on the far {side}?", "answer": answer}
                boxed = [{"label": label, "box": edges.round(4).tolist()} for label, edges in boxes]
                found.append((encode_image(renderer.image("front")), line | {"boxes": boxed}))
    return found


def write_captions(out: Path, homes: Iterable[list[Snapshot]]) -> int:
    """Returns how many pictures there were."""
    count = 0
    with new_folder(out) as folder, (folder / LINES).open("w", encoding="utf-8") as lines:
        for count, (picture, line) in enumerate((it for home in homes for it in home), 1):
            (folder / f"{count}.png").write_bytes(picture)
            print(json.dumps({"image": f"{count}.png"} | line), file=lines)
    return count
