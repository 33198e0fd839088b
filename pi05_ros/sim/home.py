"""What every generated room has. The robot works along the line x = 0, facing +x; lengths are metres."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pi05_ros.sim.things import KINDS, Span, Thing

_SURFACES = ("floor", "wall", "cabinet", "top", "appliance", "window", "table")


class Place(NamedTuple):
    """Where things are put: the middle of its rim, and its half-lengths."""

    x: float
    y: float
    z: float
    half: tuple[float, float]

    def covers(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        return np.asarray(np.all(np.abs(points[..., :2] - self[:2]) < np.add(self.half, margin), axis=-1))


@dataclass(frozen=True)
class Home(ABC):
    """Attributes:
    surface: the height of the counter or the bed.
    start: the robot's x, y, heading and lift.
    lookout: where the base stands to see all the work.
    clutter: boxes that are in the way, as their spans along x, y and z.
    named: which of `things` the prompt names, if any.
    """

    things: tuple[Thing, ...]
    surface: float
    start: tuple[float, float, float, float]
    lookout: tuple[float, float]
    clutter: tuple[tuple[Span, Span, Span], ...]
    named: int | None

    @property
    @abstractmethod
    def places(self) -> dict[str, Place]: ...

    @abstractmethod
    def furniture(self) -> str:
        """MuJoCo's XML for the room, with the bodies of those `things` that slide."""

    def couplings(self) -> str:
        return ""

    def indices(self, *kinds: str) -> list[int]:
        return [index for index, thing in enumerate(self.things) if thing.kind in kinds]

    def draw_colours(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """RGB in 0..1 for each material. What has no colour of its own stands out from what it lies on."""

        def muted() -> np.ndarray:
            return (rng.uniform(0.2, 0.9) + rng.uniform(-0.18, 0.18, 3)).clip(0, 1)

        colours = {name: muted() for name in _SURFACES}
        low = {"holder": self.surface < 0.6} | {f"thing{index}": it.z < 0.1 for index, it in enumerate(self.things)}
        for name, thing in zip(low, (None, *self.things), strict=True):
            own = KINDS[thing.kind].colour if thing and thing.kind in KINDS else None
            while True:
                if own:
                    colour = (own + rng.uniform(-0.08, 0.08, 3)).clip(0, 1)
                    break
                colour = rng.uniform(0, 1, 3) if thing else rng.uniform(0.35, 0.85) + rng.uniform(-0.04, 0.04, 3)
                if np.abs(colour - colours["floor" if low[name] else "top"]).max() > (0.3 if thing else 0.15):
                    break
            colours[name], colours[f"{name}_inside"] = colour, colour * 0.65
        return colours | {f"clutter{index}": muted() for index in range(len(self.clutter))}


def box(material: str, x: Span, y: Span, z: Span, kind: str = "furniture") -> str:
    """`kind` is a class of geoms: `looks` does not collide, and `drawer` does not with furniture."""
    centre = " ".join(str((low + high) / 2) for low, high in (x, y, z))
    size = " ".join(str(abs(high - low) / 2) for low, high in (x, y, z))
    return f'<geom class="{kind}" material="{material}" pos="{centre}" size="{size}"/>'


def around(middle: float, half: float) -> Span:
    return middle - half, middle + half


def shell(wall: float) -> str:
    """The floor and the walls, of which the one that the robot works along is at x = `wall`."""
    spans = [
        ((wall, wall + 0.1), (-3, 3)),
        ((-3.3, -3.2), (-3, 3)),
        ((-3.2, wall), (-3.1, -3)),
        ((-3.2, wall), (3, 3.1)),
    ]
    # A floor that cast shadows would speckle itself with them.
    floor = '<geom class="furniture" type="plane" material="floor" size="3.5 3.5 7" castshadow="false"/>'
    return floor + "".join(box("wall", x, y, (0, 2.5)) for x, y in spans)


def draw_box(rng: np.random.Generator, x: Span, y: Span, z: float, half: Span, height: Span) -> tuple[Span, Span, Span]:
    """A piece of clutter whose middle lies within `x` and `y`."""
    along_x, along_y = (around(rng.uniform(min(span), max(span)), rng.uniform(*half)) for span in (x, y))
    return along_x, along_y, (z, z + rng.uniform(*height))
