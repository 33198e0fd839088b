"""The words of the simulator's demonstrations."""

import numpy as np

from pi05_ros.scenes import Chore
from pi05_ros.sim.things import DISHES, SEEN_ITEMS

TURN, CHECK_COUNTER, CHECK_ROOM = "turn around", "check the counter", "check the room"
OPEN, CLOSE, STRAIGHTEN = "open the drawer", "close the drawer", "straighten the blanket"
PUT_BESIDE = "put the pillow next to the other"
# Where each sends the base: x, and y from the room's lookout. None leaves that axis alone.
DRIVES = {"move left": (None, 0.7), "move right": (None, -0.7), "back away": (-0.9, None)}
_PLACES = {
    "sink": "in the sink",
    "drawer": "in the drawer",
    "basket": "in the basket",
    "head": "at the head of the bed",
}

BARE_KITCHEN_TASKS = ("clean the kitchen", "put the dishes in the sink", "clean up the dishes", "tidy the kitchen")
TASKS: dict[tuple[Chore, ...], tuple[str, ...]] = {
    ("dishes",): ("put the dishes in the sink", "clean up the dishes", "clear the dishes"),
    ("drawer",): ("put the {} in the drawer", "put the {} away"),
    ("dishes", "drawer"): ("clean the kitchen", "clean up the kitchen"),
    ("fetch",): ("put the {} in the sink", "move the {} to the sink"),
    ("laundry",): ("put the laundry in the basket", "clean up the laundry"),
    ("bed",): ("make the bed", "straighten the bed"),
    ("laundry", "bed"): ("clean the bedroom", "clean up the bedroom"),
}
# Requests that no home allows, some of them in words that the tasks use.
BEYOND = (
    *("wash the window", "open the door", "cook dinner", "make the coffee", "sweep the floor", "clean the bathroom"),
    *("put the bed in the sink", "put the sink in the drawer", "make the kitchen", "open the bed", "close the sink"),
    *("put the dishes in the basket", "put the laundry in the sink", "put the pillow in the drawer", "clean the sink"),
)
_MISFITS = (
    *((f"{verb} the {{}}", (*DISHES, *SEEN_ITEMS, "window", "door")) for verb in ("open", "close", "cook", "make")),
    ("put the {} in the basket", (*DISHES, *SEEN_ITEMS, "pillow", "blanket")),
    ("put the {} in the drawer", (*DISHES, "dishes", "laundry", "blanket")),
    ("put the {} in the sink", ("pillow", "blanket", "basket", "coffee", "dinner")),
    ("clean the {}", ("window", "floor", "door", "bathroom")),
)
_SYNONYMS = {
    "pick up": ("grab", "take", "get", "lift"),
    "put": ("place", "drop"),
    "in": ("into", "inside"),
    "clean": ("tidy",),
    "close": ("shut",),
    "straighten": ("fix", "pull up"),
    "laundry": ("clothes",),
    "the": ("that", "my", "a"),
}
_OPENINGS = ("please", "now", "can you", "could you please", "robot", "go and")
_ENDINGS = ("please", "now", "for me", "thanks")


def pick(kind: str) -> str:
    return f"pick up the {kind}"


def put(kind: str, place: str) -> str:
    return f"put the {kind} {_PLACES[place]}"


def nonsense(rng: np.random.Generator) -> str:
    """A request that no home allows."""
    form, nouns = _MISFITS[rng.integers(len(_MISFITS))]
    return str(rng.choice(BEYOND)) if rng.random() < 0.4 else form.format(rng.choice(nouns))


def reworded(text: str, rng: np.random.Generator) -> str:
    """Half the time, as a person might say it otherwise."""
    if rng.random() < 0.5:
        return text
    text = f" {text} "
    for word, others in _SYNONYMS.items():
        if f" {word} " in text and rng.random() < (0.15 if word == "the" else 0.5):
            text = text.replace(f" {word} ", f" {rng.choice(others)} ", 1)
    opening, ending = (str(rng.choice(words)) if rng.random() < 0.25 else "" for words in (_OPENINGS, _ENDINGS))
    return f"{opening}{text}{ending}".strip()
