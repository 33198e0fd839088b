"""The benchmark's tasks, and the conditions that they are set under. This needs only the standard library."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

FIRST_EVALUATION_HOME = 100_000
FACINGS = ("any", "toward", "away")

Room = Literal["bare kitchen", "kitchen", "five items", "five unseen items", "bedroom"]
Chore = Literal["dishes", "drawer", "fetch", "laundry", "bed"]


class Task(NamedTuple):
    """A `{}` in the prompt is the kind of the home's named item."""

    room: Room
    chores: tuple[Chore, ...]
    prompt: str


TASKS = {
    "dishes_in_sink": Task("kitchen", ("dishes",), "put the dishes in the sink"),
    "item_in_drawer": Task("kitchen", ("drawer",), "put the {} in the drawer"),
    "clean_kitchen": Task("kitchen", ("dishes", "drawer"), "clean the kitchen"),
    "laundry_in_basket": Task("bedroom", ("laundry",), "put the laundry in the basket"),
    "make_bed": Task("bedroom", ("bed",), "make the bed"),
    "clean_bedroom": Task("bedroom", ("laundry", "bed"), "clean the bedroom"),
    "follow_language": Task("five items", ("fetch",), "put the {} in the sink"),
    "follow_language_unseen": Task("five unseen items", ("fetch",), "put the {} in the sink"),
    "bare_kitchen": Task("bare kitchen", ("dishes",), "clean the kitchen"),
}


@dataclass(frozen=True)
class Scene:
    """With `facing` any, the robot starts turned away in one home of four, and never in a bare kitchen."""

    task: str = "dishes_in_sink"
    facing: str = "any"
    shadows: bool = False

    @property
    def room(self) -> Room:
        return TASKS[self.task].room

    @property
    def chores(self) -> tuple[Chore, ...]:
        return TASKS[self.task].chores
