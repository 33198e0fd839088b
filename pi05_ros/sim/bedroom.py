"""Bedrooms drawn from a seed. A narrow bed lies along the wall, with its near side on the line x = 0.

Cloth is simplified. Laundry is a rigid bundle and a pillow a rigid block. The blanket is a stack of panels that
fan out as the fold at its leading edge is dragged; that edge slides along and across the bed, against friction.
"""

from dataclasses import dataclass

import numpy as np

from pi05_ros.sim.home import Home, Place, around, box, draw_box, shell
from pi05_ros.sim.things import BLANKET, GRIP_HEIGHT, GRIP_RADIUS, Thing

BED_WIDTH, BED_LENGTH = 0.62, 1.5
COVERED = 1.15  # from the foot to the edge of a blanket that is drawn up
PILLOW_XS = (0.44, 0.16)
_PANELS, _PANEL = 4, 0.32
_FOLD_X = 0.16
_BASKET_X, _BASKET_HALF = 0.19, 0.18


@dataclass(frozen=True)
class Bedroom(Home):
    """Attributes:
    headward: +1 if the bed's head is to the robot's left, and otherwise -1.
    """

    foot_y: float
    headward: int
    basket: Place
    window_y: float

    def along(self, distance: float) -> float:
        """The y at `distance` from the bed's foot."""
        return self.foot_y + self.headward * distance

    @property
    def places(self) -> dict[str, Place]:
        """The hem's is where the blanket's fold belongs."""
        return {
            "basket": self.basket,
            "head": Place(BED_WIDTH / 2, self.along(BED_LENGTH - 0.13), self.surface, (BED_WIDTH / 2, 0.13)),
            "hem": Place(_FOLD_X, self.along(COVERED), self.surface, (0.04, 0.04)),
        }

    def furniture(self) -> str:
        top, head_y, (x, y, rim, (half, _)) = self.surface, self.along(BED_LENGTH), self.basket
        width, length = (0.0, BED_WIDTH), (self.foot_y, head_y)
        parts = [
            shell(BED_WIDTH + 0.02),
            box("table", (0.01, BED_WIDTH), length, (0, top - 0.15)),
            box("top", width, length, (top - 0.15, top)),
            box("table", width, (head_y, self.along(BED_LENGTH + 0.05)), (0, top + 0.2)),
            box("window", (BED_WIDTH + 0.01, BED_WIDTH + 0.02), around(self.window_y, 0.4), (1.0, 1.9), "looks"),
            box("holder_inside", around(x, half), around(y, half), (0, 0.02)),
            *(box("holder", around(edge, 0.012), around(y, half), (0, rim)) for edge in around(x, half)),
            *(box("holder", around(x, half), around(edge, 0.012), (0, rim)) for edge in around(y, half)),
        ]
        return "".join([*parts, *map(self._blanket, self.indices(BLANKET))])

    def couplings(self) -> str:
        """Each panel goes its share of the edge's way."""
        return "".join(
            f'<joint joint1="panel{index}_{axis}" joint2="blanket_{axis}" polycoef="0 {index / (_PANELS - 1)} 0 0 0"/>'
            for index in range(1, _PANELS - 1)
            for axis in "xy"
        )

    def _blanket(self, index: int) -> str:
        fold, paint = self.things[index], f"thing{index}"
        drawn = abs(fold.y - self.foot_y) - _PANEL
        bodies = []
        for panel in range(_PANELS):
            leads, share, lift = panel == _PANELS - 1, panel / (_PANELS - 1), -fold.height / 2
            name, drag = ("blanket", 'frictionloss="1.5" damping="3"') if leads else (f"panel{panel}", "")
            across, length = (-_FOLD_X - 0.012, BED_WIDTH - _FOLD_X), (-self.headward * _PANEL, 0)
            parts = [
                f'<joint name="{name}_x" type="slide" axis="1 0 0" range="-0.12 0.12" {drag}/>' * bool(panel),
                f'<joint name="{name}_y" type="slide" axis="0 {self.headward} 0" {drag}'
                f' range="{-drawn - 0.01} {BED_LENGTH - _PANEL - drawn - 0.1}"/>' * bool(panel),
                f'<inertial pos="0 0 0" mass="{0.4 if leads else 0.02}" diaginertia="1e-3 1e-3 1e-3"/>',
                box(paint, across, length, (lift, lift + 0.004 + 0.001 * panel), "looks"),
                box(paint, (across[0], across[0] + 0.01), length, (lift - 0.12, lift), "looks"),
                box(f"{paint}_inside", across, around(0, 0.02), (lift, lift + 0.012), "looks") * leads,
                f'<geom class="fold" size="{fold.radius} {fold.height / 2}" material="{paint}_inside"/>' * leads,
            ]
            place = f"{fold.x} {self.along(_PANEL + share * drawn)} {fold.z + fold.height / 2}"
            bodies.append(f'<body name="{paint if leads else name}" pos="{place}">{"".join(parts)}</body>')
        return "".join(bodies)


def bedroom(rng: np.random.Generator) -> Bedroom:
    """Laundry on the floor and a basket, past the foot of a bed with its blanket turned down and its pillows astray."""
    headward, height = int(rng.choice([-1, 1])), rng.uniform(0.42, 0.55)
    foot_y = rng.uniform(-0.4, 0.4) - 0.2 * headward

    def along(distance: float) -> float:
        return foot_y + headward * distance

    while True:
        basket, laundry = rng.uniform(0.25, 1.0, 2)
        xs, distances = rng.uniform(0.14, 0.44, 2), rng.uniform(0.72, 1.12, 2)
        if abs(basket - laundry) > 0.4 and abs(distances[0] - distances[1]) > 0.21:
            break
    things = (
        Thing.draw(rng, "laundry", rng.uniform(-0.3, 0.1), along(-laundry), 0.0),
        *(Thing.draw(rng, "pillow", x, along(it), height, turn=0.25) for x, it in zip(xs, distances, strict=True)),
        Thing(BLANKET, GRIP_RADIUS, GRIP_HEIGHT, _FOLD_X, along(rng.uniform(_PANEL + 0.02, 0.52)), height),
    )
    clutter = [
        draw_box(rng, (0.3, 0.4), (along(1.8), along(1.95)), 0, (0.15, 0.2), (0.4, 0.6)),
        draw_box(rng, (0.25, 0.35), (along(-1.6), along(-1.9)), 0, (0.2, 0.28), (0.7, 1.9)),
        *(draw_box(rng, (-2.9, -2.2), (-2.5, 2.5), 0, (0.15, 0.4), (0.3, 1.8)) for _ in range(3)),
        *(draw_box(rng, (0.5, 0.54), (along(-0.2), along(-1.2)), 0, (0.04, 0.07), (0.1, 0.4)) for _ in range(2)),
    ]
    return Bedroom(
        things=things,
        surface=height,
        start=(rng.uniform(-1.2, -0.85), along(rng.uniform(-0.4, 0.6)), rng.uniform(-0.3, 0.3), rng.uniform(0, 0.35)),
        lookout=(-0.75, along(0.25)),
        clutter=tuple(box for box in clutter if rng.random() < 0.7),
        named=None,
        foot_y=foot_y,
        headward=headward,
        basket=Place(_BASKET_X, along(-basket), rng.uniform(0.26, 0.34), (_BASKET_HALF, _BASKET_HALF)),
        window_y=foot_y + rng.uniform(-0.8, 0.8),
    )
