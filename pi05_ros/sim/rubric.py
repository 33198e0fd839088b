"""The paper's rubric for dishes in the sink: a point for each dish picked up, and one for each placed."""

import numpy as np

from pi05_ros.sim.world import World

LIFTED_M = 0.03


class DishRubric:
    """Call `update` as the world runs."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._start_heights = world.dish_positions[:, 2]
        self._picked = np.zeros(len(self._start_heights), bool)

    def update(self) -> None:
        for index in self._world.held().values():
            if self._world.dish_positions[index, 2] > self._start_heights[index] + LIFTED_M:
                self._picked[index] = True

    @property
    def picked(self) -> int:
        """Dishes that were ever gripped and lifted clear of the counter."""
        return int(self._picked.sum())

    @property
    def placed(self) -> int:
        """Picked dishes that now lie released in the sink. One that was only pushed in earns nothing."""
        world = self._world
        inside = world.over_sink() & (world.dish_positions[:, 2] < world.kitchen.counter_height)
        inside[list(world.held().values())] = False
        return int((inside & self._picked).sum())

    @property
    def progress(self) -> float:
        return (self.picked + self.placed) / (2 * len(self._picked))

    def __str__(self) -> str:
        total = len(self._picked)
        return f"{self.progress:.0%} ({self.picked} of {total} dishes picked up, {self.placed} in the sink)"
