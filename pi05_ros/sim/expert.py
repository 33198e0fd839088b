"""A scripted expert that reads the simulator's state. It labels training data, and coaches one control.

It has no memory, so it can label any state, for any of its subtasks, with a clean chunk. Its choices reinforce
themselves (the hand and thing that are nearest get nearer), so that a policy which wavers still settles on one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pi05_ros.policy.prompts import DONE
from pi05_ros.scenes import Chore
from pi05_ros.sim import kinematics as k
from pi05_ros.sim import phrases
from pi05_ros.sim.bedroom import PILLOW_XS
from pi05_ros.sim.kitchen import DRAWER_TRAVEL, OPEN_M, STAND_X
from pi05_ros.sim.sketch import Job, Sketch
from pi05_ros.sim.things import BLANKET, DISHES, HANDLE, ITEMS
from pi05_ros.sim.world import World

_GRASP, _RELEASE = 0.037, 0.03  # above a surface
_WIDE_OPEN_M, _SHUT_M = DRAWER_TRAVEL - 0.05, 0.02
_AT_LOOKOUT_M = 0.15
_DRAWN_UP_M = 0.09  # a policy that learns to mend less than this shoves the blanket into the pillows
_FLOOR_REACH = 0.44  # nearer or farther, the shoulder is at its limit
_BED_REACH = 0.8
_BED_X, _PAST_DRAWER_X, _AT_DRAWER_X, _AT_HANDLE_X = -0.33, -0.5, -0.58, -0.66  # where the base stands
_HOMES = dict.fromkeys(DISHES, "sink") | {"laundry": "basket", "pillow": "head"}


class Order(NamedTuple):
    """A task, with the index of any item that it names."""

    chores: tuple[Chore, ...]
    named: int | None = None


def _beside_bed(x: float) -> float:
    """The base comes only as near as it must to reach `x`, since askew it would touch the bed."""
    return min(max(x - 0.7, STAND_X), _BED_X)


class Expert:
    """The expert's view of one moment. Make a new one whenever the world has moved.

    A `parked` robot uses only its left arm.
    """

    def __init__(self, world: World, parked: bool = False) -> None:
        self._world, self._home, self._parked = world, world.home, parked
        self._joints = dict(zip(world.robot.state_names, world.state.tolist(), strict=True))
        self._at, self._kinds = world.positions.tolist(), [thing.kind for thing in world.home.things]
        gripped = {side: it for side, it in world.held().items() if self._joints[f"{side}_gripper"] < k.OPEN - 0.012}
        self._dragged = {it: side for side, it in gripped.items() if self._kinds[it] in (HANDLE, BLANKET)}
        self._carried = {side: it for side, it in gripped.items() if it not in self._dragged}
        self._now = self._sketch(None)
        away = world.put_away()
        # What has fallen off the counter or the bed is out of reach.
        self._waiting = [
            index
            for index, thing in enumerate(world.home.things)
            if thing.kind not in (HANDLE, BLANKET) and not away[index] and self._at[index][2] > thing.z
        ]

    def subtask(self, order: Order | None = None) -> str:
        """The next step of `order`, or of the scene's own task."""
        chores, named = order or Order(self._world.scene.chores, self._home.named)
        if self._now.turned_away:
            return phrases.TURN
        if self._dragged and (text := self._drag_step(next(iter(self._dragged)))):
            return text
        for index in self._carried.values():
            place = self._place_for(self._kinds[index])
            shut = place == "drawer" and self._world.drawer_opening < _WIDE_OPEN_M
            if place == "head" and self._pillows_there(index):
                return phrases.PUT_BESIDE
            return phrases.OPEN if shut else phrases.put(self._kinds[index], place)
        begun = ("drawer",) if "drawer" in chores and self._world.drawer_opening > _SHUT_M else ()
        for chore in (*begun, *chores):
            if text := self._step(chore, named):
                return text
        x, y, _ = self._world.base_pose
        there = math.dist((x, y), self._home.lookout) < _AT_LOOKOUT_M
        return DONE if there else self._check

    def picks(self) -> list[str]:
        return [
            phrases.pick(kind) for kind in sorted({self._kinds[it] for it in (*self._waiting, *self._carried.values())})
        ]

    def instructions(self) -> list[str]:
        """Every subtask that makes sense here, such as a person or a lagging high level might give."""
        loose = sorted(set(self._kinds) - {HANDLE, BLANKET})
        slides = [phrases.OPEN, phrases.CLOSE] * (HANDLE in self._kinds) + [phrases.STRAIGHTEN] * (
            BLANKET in self._kinds
        )
        puts = [phrases.put(kind, self._place_for(kind)) for kind in loose]
        return [*self.picks(), *puts, *slides, self._check, *phrases.DRIVES]

    def goal(self, subtask: str) -> np.ndarray:
        """Which hand `subtask` uses (+1 left, -1 right, 0 none) and its way; and how the base stands to the work."""
        stance = (max(self._now.heading, -1.0), self._world.base_pose[0] - STAND_X)
        if not (job := self._job(subtask)) or self._now.turned_away:
            return np.array([0, 0, 0, 0, *stance])
        spot = job.drag_to if job.drag_to and job.side in self._dragged.values() else job.target
        hand = 1 if job.side == "left" else -1
        return np.array([hand, *self._now.offset(job.side, spot), -self._now.height(job.side, job.surface), *stance])

    def chunk(self, subtask: str, steps: int) -> np.ndarray:
        """Absolute targets for the next ticks, (steps, dimensions)."""
        robot, job, lookout = self._world.robot, self._job(subtask), self._home.lookout
        x, y = phrases.DRIVES.get(subtask, (None, None))
        drive = lookout if subtask in (self._check, DONE) else (x, None if y is None else y + lookout[1])
        return self._sketch(job).chunk(job, drive, robot.action_names, steps, robot.period_s)

    @property
    def _check(self) -> str:
        return phrases.CHECK_COUNTER if "sink" in self._home.places else phrases.CHECK_ROOM

    def _sketch(self, job: Job | None) -> Sketch:
        """A hand lets go of a handle unless its job is to drag it."""
        holding = {*self._carried, *([job.side] if job and job.drag_to and job.side in self._dragged.values() else ())}
        return Sketch(self._joints, self._world.base_pose, holding, self._home.surface, self._parked)

    def _place_for(self, kind: str) -> str:
        return "drawer" if kind in ITEMS and "drawer" in self._home.places else _HOMES.get(kind, "sink")

    def _step(self, chore: str, named: int | None) -> str:
        """Empty if the chore is done."""
        if chore == "drawer":
            opening = self._world.drawer_opening
            if named not in self._waiting:
                return phrases.CLOSE if opening > _SHUT_M else ""
            if opening < _WIDE_OPEN_M:
                return phrases.OPEN
        kinds = {"dishes": DISHES, "laundry": ("laundry",), "bed": ("pillow",)}.get(chore)
        if nearest := self._nearest(
            [it for it in self._waiting if (self._kinds[it] in kinds if kinds else it == named)]
        ):
            return phrases.pick(self._kinds[nearest[1]])
        return phrases.STRAIGHTEN if chore == "bed" and self._world.blanket_shortfall > _DRAWN_UP_M else ""

    def _drag_step(self, index: int) -> str:
        """With the handle in hand, the drawer goes out while the item waits, and otherwise in."""
        loose = {*self._waiting, *self._carried.values()}
        text = phrases.OPEN if self._home.named in loose else phrases.CLOSE
        text = phrases.STRAIGHTEN if self._kinds[index] == BLANKET else text
        return text if self._drag_job(text) else ""

    def _nearest(self, indices: Sequence[int]) -> tuple[str, int] | None:
        def cost(pair: tuple[str, int]) -> float:
            x, y = self._now.offset(pair[0], self._at[pair[1]][:2])
            return abs(y) + 0.5 * abs(x)

        return min(
            ((side, it) for side in k.SIDES[: 1 if self._parked else 2] if side not in self._carried for it in indices),
            key=cost,
            default=None,
        )

    def _job(self, subtask: str) -> Job | None:
        for side, index in self._carried.items():
            # The hand's load counts, whatever the words call it.
            place = self._place_for(self._kinds[index])
            fits = subtask.startswith("put ") and subtask.endswith(phrases.put("", place).removeprefix("put the "))
            if fits or (subtask == phrases.PUT_BESIDE and place == "head"):
                return self._put_job(side, index, place)
        if subtask in (phrases.OPEN, phrases.CLOSE, phrases.STRAIGHTEN):
            return self._drag_job(subtask)
        nearest = self._nearest([it for it in self._waiting if phrases.pick(self._kinds[it]) == subtask])
        return self._pick_job(*nearest) if nearest and not self._carried else None

    def _pick_job(self, side: str, index: int) -> Job:
        thing, (x, y, _) = self._home.things[index], self._at[index]
        job = Job(side, (x, y), thing.z, _GRASP - 0.005 * (thing.kind == "plate"), STAND_X, thing.grip)
        if thing.kind == "laundry":
            return job._replace(stand_x=min(x - _FLOOR_REACH, _BED_X), reach=_FLOOR_REACH + 0.05)
        if thing.kind == "pillow":
            return job._replace(stand_x=_beside_bed(x), reach=_BED_REACH)
        return job._replace(stand_x=_PAST_DRAWER_X) if self._place_for(thing.kind) == "drawer" else job

    def _put_job(self, side: str, index: int, name: str) -> Job | None:
        place, kind = self._home.places[name], self._kinds[index]
        if name == "sink":  # spots by hand and kind, so that dishes seldom pile up
            spot = (place.x + (0.05 if kind == "cup" else -0.05), place.y + k.SHOULDER_Y[side] / 2)
            return Job(side, spot, place.z, _RELEASE, STAND_X)
        if name == "basket":
            return Job(side, place[:2], place.z, 0.0, STAND_X)
        if name == "drawer":
            opening = self._world.drawer_opening
            return Job(side, (-opening / 2, place.y), place.z, -0.05, _AT_DRAWER_X) if opening > OPEN_M else None
        there = self._pillows_there(index)
        x = max(PILLOW_XS, key=lambda x: abs(x - there[0])) if there else PILLOW_XS[0]
        return Job(side, (x, place.y), place.z, _GRASP + 0.005, _beside_bed(x), reach=_BED_REACH)

    def _pillows_there(self, held: int) -> list[float]:
        """The x of any other pillow that is already at the head."""
        return [self._at[it][0] for it in self._home.indices("pillow") if it != held and it not in self._waiting]

    def _drag_job(self, subtask: str) -> Job | None:
        """None if it is already where `subtask` wants it."""
        if not (found := self._home.indices(BLANKET if subtask == phrases.STRAIGHTEN else HANDLE)):
            return None
        index, thing, (x, y, _) = found[0], self._home.things[found[0]], self._at[found[0]]
        if subtask == phrases.STRAIGHTEN:
            to, slack, surface, height, stand_x = self._home.places["hem"][:2], 0.035, thing.z, _GRASP + 0.018, STAND_X
        else:
            to = (thing.x - DRAWER_TRAVEL if subtask == phrases.OPEN else thing.x + 0.01, y)
            slack = DRAWER_TRAVEL - _WIDE_OPEN_M if subtask == phrases.OPEN else _SHUT_M + 0.01
            surface, height, stand_x = thing.z + 0.03, 0.01, _AT_HANDLE_X
        nearest = (self._dragged[index], index) if index in self._dragged else self._nearest([index])
        if not nearest or math.dist((x, y), to) < (0.018 if index in self._dragged else slack):
            return None
        return Job(nearest[0], (x, y), surface, height, stand_x, thing.grip, to)
