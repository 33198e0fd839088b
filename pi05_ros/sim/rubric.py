"""The paper's rubrics. docs/benchmark.md says what earns each point."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pi05_ros.sim.kitchen import OPEN_M, SHUT_M
from pi05_ros.sim.things import BLANKET, DISHES, HANDLE
from pi05_ros.sim.world import World

LIFTED_M = 0.03
_COVERS_M = 0.15  # the most by which a blanket may fall short
_NEAT_M, _NEAT_RAD = 0.07, 0.3  # of pillows

Point = tuple[str, bool]  # what it is called when missed, and whether it is earned


class Rubric:
    """Call `update` as the world runs.

    Attributes:
        order: the things that were ever gripped and lifted clear, first to last.
    """

    def __init__(self, world: World) -> None:
        self._world, self._home = world, world.home
        self._start_heights = world.positions[:, 2]
        self._opened = False
        self.order: list[int] = []

    def update(self) -> None:
        world = self._world
        for index in world.held().values():
            if self._home.things[index].kind == HANDLE:
                self._opened |= world.drawer_opening > OPEN_M
            elif index not in self.order and world.positions[index, 2] > self._start_heights[index] + LIFTED_M:
                self.order.append(index)

    def points(self) -> list[Point]:
        """In the order in which they are earned."""
        return [point for chore in self._world.scene.chores for point in getattr(self, f"_{chore}")()]

    @property
    def progress(self) -> float:
        """The share of the points. Following language counts alone; putting the item away too is success."""
        points = self.points()[: 1 if self._world.scene.chores == ("fetch",) else None]
        return sum(earned for _, earned in points) / len(points)

    @property
    def missed(self) -> str:
        """The first point that is not earned, if any."""
        return next((name for name, earned in self.points() if not earned), "")

    @property
    def picked(self) -> int:
        return len(self.order)

    @property
    def placed(self) -> int:
        return sum(self._lies_in(index, place) for index in self.order for place in self._home.places if place != "hem")

    def summary(self) -> dict[str, Any]:
        order = [self._home.things[index].kind for index in self.order]
        return {name: getattr(self, name) for name in ("progress", "picked", "placed", "missed")} | {"order": order}

    def __str__(self) -> str:
        notes = [f"{self.picked} picked up, {self.placed} put away", self.missed]
        return f"{self.progress:.0%} ({'; '.join(filter(None, notes))})"

    def _lies_in(self, index: int, place: str) -> bool:
        """One that was only pushed there earns nothing."""
        world = self._world
        sunk = place == "head" or world.positions[index, 2] < self._home.places[place].z
        return bool(index in self.order and index not in world.held().values() and world.over(place)[index] and sunk)

    def _dishes(self) -> Sequence[Point]:
        dishes = [(self._home.things[index].kind, index) for index in self._home.indices(*DISHES)]
        return [
            point
            for kind, index in dishes
            for point in (
                (f"a {kind} was not picked up", index in self.order),
                (f"a {kind} did not reach the sink", self._lies_in(index, "sink")),
            )
        ]

    def _drawer(self) -> Sequence[Point]:
        assert self._home.named is not None
        inside = self._lies_in(self._home.named, "drawer")
        return [
            ("the drawer was not opened", self._opened),
            ("the item was not picked up", self._home.named in self.order),
            ("the item did not reach the drawer", inside),
            ("the drawer was not closed", inside and self._world.drawer_opening < SHUT_M),
        ]

    def _fetch(self) -> Sequence[Point]:
        assert self._home.named is not None
        followed = self.order[:1] == [self._home.named]
        return [
            ("another item was picked up first" if self.order else "no item was picked up", followed),
            ("the item did not reach the sink", followed and self._lies_in(self._home.named, "sink")),
        ]

    def _laundry(self) -> Sequence[Point]:
        (index,), world, basket = self._home.indices("laundry"), self._world, self._home.places["basket"]
        on_it = basket.covers(world.positions[index], margin=0.02) and index not in world.held().values()
        return [
            ("the laundry was not picked up", index in self.order),
            ("the laundry did not reach the basket", bool(on_it) and index in self.order),
            ("the laundry is not fully inside", self._lies_in(index, "basket")),
        ]

    def _bed(self) -> Sequence[Point]:
        world, home = self._world, self._home
        (fold,), pillows = home.indices(BLANKET), home.indices("pillow")
        head = home.places["head"]
        at_head, (first, second) = [self._lies_in(index, "head") for index in pillows], world.positions[pillows]
        square = all(abs(world.data.body(f"thing{index}").xmat[0]) > math.cos(_NEAT_RAD) for index in pillows)
        side_by_side = (
            np.abs(first - second)[1:].max() < _NEAT_M and abs(first[0] + second[0] - 2 * head.x) < 2 * _NEAT_M
        )
        return [
            *(("a pillow did not reach the head", placed) for placed in at_head),
            ("the blanket does not cover the sheet", world.blanket_shortfall < _COVERS_M),
            ("the pillows are not neat", bool(all(at_head) and square and side_by_side)),
            ("the blanket is not neat", bool(world.over("hem")[fold])),
        ]
