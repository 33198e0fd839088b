"""What a hand can grip. All but a pillow collide as one upright cylinder; the rest is looks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pi05_ros.sim import kinematics as k

Span = tuple[float, float]


class Kind(NamedTuple):
    """Without a `colour` it may have any. A part is a geom's type, size and level, in radii and half-heights."""

    radius: Span
    height: Span
    parts: tuple[tuple[str, tuple[float, ...], float], ...]
    colour: tuple[float, float, float] | None = None


_TUBE, _BALL, _BLOCK = ("cylinder", (1, 1), 0), ("ellipsoid", (1, 1, 1), 0), ("box", (1.2, 0.85, 1), 0)
KINDS = {
    "cup": Kind((0.029, 0.035), (0.085, 0.10), (_TUBE,)),
    "bowl": Kind((0.047, 0.054), (0.05, 0.06), (("cylinder", (1, 0.6), 0.4), ("cylinder", (0.7, 0.4), -0.6))),
    "plate": Kind((0.056, 0.061), (0.036, 0.039), (("cylinder", (1.1, 0.3), 0.7), ("cylinder", (0.6, 0.7), -0.3))),
    "apple": Kind((0.034, 0.04), (0.065, 0.075), (_BALL,), (0.85, 0.1, 0.1)),
    "lemon": Kind((0.028, 0.033), (0.055, 0.06), (("ellipsoid", (1.35, 1, 1), 0),), (0.95, 0.9, 0.1)),
    "sponge": Kind((0.033, 0.038), (0.045, 0.05), (_BLOCK,), (0.15, 0.75, 0.2)),
    "bottle": Kind(
        (0.028, 0.033), (0.1, 0.11), (("cylinder", (1, 0.7), -0.3), ("cylinder", (0.4, 1), 0)), (0.1, 0.3, 0.95)
    ),
    "can": Kind((0.029, 0.034), (0.07, 0.085), (_TUBE,), (0.08, 0.08, 0.1)),
    "soap": Kind((0.029, 0.033), (0.045, 0.05), (_BLOCK,), (1.0, 0.45, 0.8)),
    "orange": Kind((0.035, 0.04), (0.07, 0.075), (_BALL,), (1.0, 0.5, 0.05)),
    "plum": Kind((0.028, 0.032), (0.055, 0.06), (_BALL,), (0.45, 0.1, 0.6)),
    "jar": Kind((0.034, 0.039), (0.07, 0.08), (_TUBE,), (0.1, 0.85, 0.85)),
    "laundry": Kind(
        (0.04, 0.048), (0.06, 0.075), (("ellipsoid", (1.5, 1.25, 1.1), 0), ("box", (2.6, 0.7, 0.15), -0.8))
    ),
    "pillow": Kind((0.048, 0.054), (0.07, 0.085), (("box", (2.3, 1, 1), 0),)),
}
DISHES = ("cup", "bowl", "plate")
SEEN_ITEMS = ("apple", "lemon", "sponge", "bottle", "can", "soap")
UNSEEN_ITEMS = ("orange", "plum", "jar")  # these are in no robot's data
ITEMS = (*SEEN_ITEMS, *UNSEEN_ITEMS)
HANDLE, BLANKET = "handle", "blanket"  # parts of the furniture, which slide
GRIP_RADIUS, GRIP_HEIGHT = 0.028, 0.06  # of those two


@dataclass(frozen=True)
class Thing:
    """It starts standing at `x`, `y` on a surface of height `z`."""

    kind: str
    radius: float
    height: float
    x: float
    y: float
    z: float
    yaw: float = 0.0

    @classmethod
    def draw(cls, rng: np.random.Generator, kind: str, x: float, y: float, z: float, turn: float = np.pi) -> "Thing":
        return cls(
            kind, rng.uniform(*KINDS[kind].radius), rng.uniform(*KINDS[kind].height), x, y, z, rng.uniform(-turn, turn)
        )

    @property
    def grip(self) -> float:
        """The gripper position at which the fingers touch it."""
        return self.radius if self.kind == "pillow" else k.grip_width(self.radius)

    def xml(self, index: int) -> str:
        """A free body, with its weight low down."""
        radius, half, looks = self.radius, self.height / 2, ""
        for shape, scales, level in KINDS[self.kind].parts:
            size = " ".join(map(str, (*(radius * scale for scale in scales[:-1]), half * scales[-1])))
            looks += f'<geom type="{shape}" size="{size}" pos="0 0 {half * level}" material="thing{index}"/>'
        if self.kind == "cup":
            looks += (
                f'<geom type="box" size="0.008 0.004 {half / 2}" pos="{radius + 0.006} 0 0" material="thing{index}"/>'
            )
        if self.kind in DISHES:
            looks += (
                f'<geom type="cylinder" size="{radius * 0.8} 0.001" pos="0 0 {half}" material="thing{index}_inside"/>'
            )
        solid = (
            f'"box" size="{2.3 * radius} {radius} {half}"'
            if self.kind == "pillow"
            else f'"cylinder" size="{radius} {half}"'
        )
        return f"""
        <body name="thing{index}" pos="{self.x} {self.y} {self.z + half}" euler="0 0 {self.yaw}">
          <freejoint/>
          <inertial pos="0 0 {-half / 2}" mass="0.15" diaginertia="2e-4 2e-4 2e-4"/>
          <geom class="thing" type={solid} group="3"/>{looks}
        </body>"""
