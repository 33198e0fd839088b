"""Which words a demonstration follows, and which its frames are labelled with."""

import numpy as np

from pi05_ros.policy.prompts import CANNOT
from pi05_ros.scenes import TASKS
from pi05_ros.sim import phrases
from pi05_ros.sim.expert import Expert, Order
from pi05_ros.sim.things import SEEN_ITEMS
from pi05_ros.sim.world import World

_FETCHES = 3  # in an episode
_BEYOND_SHARE = 0.06  # of the frames that have a task


class Orders:
    """`contrast` is how often the words ask for another thing than the expert would take. Without such
    frames a policy can ignore the word, and still be right.

    Attributes:
        left: the tasks still to do, of which the first is in hand.
    """

    def __init__(self, world: World, contrast: float, rng: np.random.Generator) -> None:
        self._home, self._room, self._contrast, self._rng = world.home, world.scene.room, contrast, rng
        self._possible = [Order(task.chores, world.home.named) for task in TASKS.values() if task.room == self._room]
        self.left = [Order(world.scene.chores, world.home.named)]
        self._elsewhere = [
            text.format(rng.choice(SEEN_ITEMS))
            for task in TASKS.values()
            if (task.room == "bedroom") != (self._room == "bedroom")
            for text in phrases.TASKS[task.chores]
        ]
        if world.scene.chores == ("fetch",):  # any item, or "the farthest" would be right without a look at the words
            self._possible = [Order(("fetch",), index) for index in range(len(world.home.things))]
            self.left = [self._possible[index] for index in rng.permutation(len(self._possible))[:_FETCHES]]

    def to_execute(self, expert: Expert) -> tuple[str, int]:
        """A subtask, and for how many plans. It lags like a real high level, and at times a person steps in."""
        rng, chosen = self._rng, expert.subtask(self.left[0])
        if other := self._other_pick(expert, chosen, self._contrast / (2 if self._room == "bare kitchen" else 8)):
            return other, int(rng.integers(6, 14))
        if rng.random() < 0.04:
            return str(rng.choice(expert.instructions())), int(rng.integers(4, 9))
        return chosen, int(rng.integers(1, 5))

    def label(self, expert: Expert, executing: str) -> tuple[str, str, str]:
        """A frame's task, its subtask, and that as the expert knows it.

        Where the first two are equal, the frame is an instruction, and teaches only actions.
        """
        rng, chosen = self._rng, expert.subtask(self.left[0])
        instruction = self._other_pick(expert, chosen, self._contrast)
        if not instruction and executing != chosen and rng.random() < 0.5:
            instruction = executing
        if not instruction and rng.random() < 0.15:
            instruction = chosen if rng.random() < 0.5 else str(rng.choice(expert.instructions()))
        if self._room == "bare kitchen":
            text = instruction or chosen
            return instruction or str(rng.choice(phrases.BARE_KITCHEN_TASKS)), text, text
        if instruction:
            return (words := phrases.reworded(instruction, rng)), words, instruction
        if rng.random() < _BEYOND_SHARE:
            elsewhere = chosen != phrases.TURN and rng.random() < 0.3  # turned away, it cannot tell which room this is
            task = str(rng.choice(self._elsewhere)) if elsewhere else phrases.nonsense(rng)
            return phrases.reworded(task, rng), CANNOT, CANNOT
        order = self._possible[rng.integers(len(self._possible))] if rng.random() < 0.2 else self.left[0]
        kind = "" if order.named is None else self._home.things[order.named].kind
        task = phrases.reworded(str(rng.choice(phrases.TASKS[order.chores])).format(kind), rng)
        # The capital keeps a task apart from a subtask of the same words.
        return task.capitalize(), (text := expert.subtask(order)), text

    def _other_pick(self, expert: Expert, chosen: str, share: float) -> str:
        picks = expert.picks()
        others = [text for text in picks if text != chosen]
        return str(self._rng.choice(others)) if others and chosen in picks and self._rng.random() < share else ""
