"""A scripted expert that reads the simulator's state. It labels training data, and does nothing else.

It has no memory, so it can label any state, for any of its subtasks, with a clean chunk: it plays a
feedback law forward on a kinematic sketch of the robot. Its choices reinforce themselves (the hand
and dish that are nearest get nearer), so that a policy which wavers between two still settles on one.
"""

import math
from dataclasses import dataclass

import numpy as np

from pi05_ros.sim import kinematics as k
from pi05_ros.sim.kitchen import KINDS, SINK_X
from pi05_ros.sim.world import World

TASKS = ("clean the kitchen", "put the dishes in the sink", "clean up the dishes", "tidy the kitchen")
PICK = {kind: f"pick up the {kind}" for kind in KINDS}
PUT = {kind: f"put the {kind} in the sink" for kind in KINDS}
CHECK = "check the counter"
DONE = "done"
STAND_X = -0.4
# Where each phrase sends the base: x, and y from the sink's centre. None leaves that axis alone.
DRIVES: dict[str, tuple[float | None, float | None]] = {
    CHECK: (STAND_X, 0.0),
    DONE: (STAND_X, 0.0),
    "move left": (None, 0.7),
    "move right": (None, -0.7),
    "back away": (-0.9, None),
}

HORIZON = 50
_KNOT_STEPS = 5
_LEAD_S = 0.04  # the servos' lag
# Heights above the counter.
_SHOULDER, _HOVER, _CLEAR, _GRASP, _RELEASE = 0.15, 0.22, 0.14, 0.037, 0.03


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _ramp(value: float, zero_at: float, one_at: float) -> float:
    return _clip((value - zero_at) / (one_at - zero_at), 0.0, 1.0)


@dataclass
class _Hand:
    """A hand in the sketch. `point` is in the torso's frame."""

    side: str
    point: k.Point
    opening: float
    holding: bool
    wrist_error: np.ndarray
    closing: bool = False


class Expert:
    """The expert's view of one moment. Make a new one whenever the world has moved."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._kitchen = world.kitchen
        self._joints = dict(zip(world.robot.state_names, world.state.tolist(), strict=True))
        self._dishes = world.dish_positions.tolist()
        self._reset()
        self._held = {side: index for side in k.SIDES if (index := self._gripped(side)) is not None}
        self._waiting = [
            index
            for index, sunk in enumerate(world.over_sink())
            if not sunk and self._dishes[index][2] > self._kitchen.counter_height
        ]

    def subtask(self) -> str:
        """The next step of clearing the counter."""
        if self._held:
            return PUT[self._kitchen.dishes[next(iter(self._held.values()))].kind]
        if nearest := self._nearest(KINDS):
            return PICK[self._kitchen.dishes[nearest[1]].kind]
        x, y, _ = self._world.base_pose
        return DONE if math.hypot(x - STAND_X, y - self._kitchen.sink_y) < 0.08 else CHECK

    def instructions(self) -> list[str]:
        """Every subtask that makes sense here, such as a person or a lagging high level might give."""
        kinds = {self._kitchen.dishes[index].kind for index in (*self._waiting, *self._held.values())}
        puts = [PUT[kind] for kind in KINDS]
        return [*(PICK[kind] for kind in sorted(kinds)), *puts, *(phrase for phrase in DRIVES if phrase != DONE)]

    def goal(self, subtask: str) -> np.ndarray:
        """What `subtask` aims at: which hand (+1 left, -1 right, 0 none) and the way there in metres."""
        self._reset()
        side, target, _ = self._job(subtask)
        if side is None:
            return np.zeros(4)
        hand = self._hands[side]
        x, y = self._to_torso(*target)
        return np.array([1 if side == "left" else -1, x - hand.point[0], y - hand.point[1], -self._height(hand)])

    def chunk(self, subtask: str) -> np.ndarray:
        """Absolute targets for the next `HORIZON` ticks, shape (steps, dimensions)."""
        self._reset()
        side, target, dish = self._job(subtask)
        for held_side in self._held:
            self._hands[held_side].holding = self._hands[held_side].closing = True
        period_s = self._world.robot.period_s
        knot_s = _KNOT_STEPS * period_s
        knots = []
        for _ in range(HORIZON // _KNOT_STEPS + 2):
            if side is not None and self._hands[side].holding == (dish is not None):
                side = None  # picked up, or let go: nothing is left but to come to rest
            pose = self._pose()
            base = self._drive(side, target, subtask, knot_s)
            for hand in self._hands.values():
                if hand.side == side:
                    self._work(hand, target, dish, knot_s)
                else:
                    self._rest(hand, knot_s)
            grips = {f"{s}_gripper": 0.0 if hand.closing else k.OPEN for s, hand in self._hands.items()}
            row = pose | base | grips
            knots.append([row[name] for name in self._world.robot.action_names])
        place = (np.arange(HORIZON) * period_s + _LEAD_S) / knot_s
        before, table = place.astype(int), np.array(knots)
        return table[before] + (table[before + 1] - table[before]) * (place - before)[:, None]

    def _reset(self) -> None:
        """Puts the sketch where the robot is."""
        self._x, self._y, self._heading = self._world.base_pose.tolist()
        self._lift, self._forward = self._joints["lift"], self._joints.get("lift_forward", 0.0)
        self._hands = {}
        for side in k.SIDES:
            angles = [self._joints[f"{side}_{name}"] for name in k.ARM_JOINTS]
            point = k.hand_point(side, *angles[:3])
            error = np.subtract(angles, k.arm_angles(side, point))
            self._hands[side] = _Hand(side, point, self._joints[f"{side}_gripper"], False, error)

    def _pose(self) -> dict[str, float]:
        pose = {"lift": self._lift, "lift_forward": self._forward}
        for side, hand in self._hands.items():
            angles = (hand.wrist_error + k.arm_angles(side, hand.point)).tolist()
            pose.update(zip((f"{side}_{name}" for name in k.ARM_JOINTS), angles, strict=True))
        return pose

    def _to_torso(self, x: float, y: float) -> tuple[float, float]:
        cos, sin = math.cos(self._heading), math.sin(self._heading)
        return cos * (x - self._x) + sin * (y - self._y) - self._forward, cos * (y - self._y) - sin * (x - self._x)

    def _height(self, hand: _Hand) -> float:
        return k.SHOULDER_Z + self._lift + hand.point[2] - self._kitchen.counter_height

    def _gripped(self, side: str) -> int | None:
        index = self._world.held().get(side)
        return index if index is not None and self._hands[side].opening < k.OPEN - 0.015 else None

    def _nearest(self, kinds: tuple[str, ...]) -> tuple[str, int] | None:
        def cost(pair: tuple[str, int]) -> float:
            x, y = self._to_torso(*self._dishes[pair[1]][:2])
            hand = self._hands[pair[0]].point
            return abs(y - hand[1]) + 0.5 * abs(x - hand[0])

        pairs = [(side, i) for side in k.SIDES for i in self._waiting if self._kitchen.dishes[i].kind in kinds]
        return min(pairs, key=cost, default=None)

    def _job(self, subtask: str) -> tuple[str | None, tuple[float, float], int | None]:
        """The working hand, the place it goes to, and the dish to grasp there."""
        if subtask in PUT.values() and self._held:
            side, index = next(iter(self._held.items()))
            # Four spots in the basin, by hand and kind, so that dishes seldom pile up.
            x = SINK_X + (0.05 if self._kitchen.dishes[index].kind == "cup" else -0.05)
            return side, (x, self._kitchen.sink_y + k.SHOULDER_Y[side] / 2), None
        nearest = self._nearest(tuple(kind for kind in KINDS if PICK[kind] == subtask))
        if nearest and not self._held:
            x, y, _ = self._dishes[nearest[1]]
            return nearest[0], (x, y), nearest[1]
        return None, (0.0, 0.0), None

    def _drive(self, side: str | None, target: tuple[float, float], subtask: str, dt: float) -> dict[str, float]:
        """Moves the sketch's base and lift, and returns the base's velocity in its own frame."""
        x, y = DRIVES.get(subtask, (None, None))
        if side is not None:
            x, y = STAND_X, target[1] - k.SHOULDER_Y[side]
        elif y is not None:
            y += self._kitchen.sink_y
        # A hand that is down among the dishes must not be dragged through them.
        free = _ramp(min(map(self._height, self._hands.values())), 0.09, 0.16)
        vx = 0.0 if x is None else free * _clip(2.0 * (x - self._x), -0.25, 0.25)
        vy = 0.0 if y is None else free * _clip(2.5 * (y - self._y), -0.35, 0.35)
        turn = free * _clip(-2.0 * self._heading, -0.5, 0.5)
        cos, sin = math.cos(self._heading), math.sin(self._heading)
        self._x, self._y, self._heading = self._x + vx * dt, self._y + vy * dt, self._heading + turn * dt
        lift_goal = self._kitchen.counter_height + _SHOULDER - k.SHOULDER_Z
        self._lift += _clip(2.0 * (lift_goal - self._lift), -0.15, 0.15) * dt
        self._forward -= 2.0 * self._forward * dt
        return {"base_x": cos * vx + sin * vy, "base_y": cos * vy - sin * vx, "base_yaw": turn}

    def _work(self, hand: _Hand, target: tuple[float, float], dish: int | None, dt: float) -> None:
        """Reaches out as the base comes level with the target, sinks down a funnel, and grips or lets go."""
        x, y = self._to_torso(*target)
        rest_x, rest_y, _ = k.rest_point(hand.side)
        reach = _ramp(abs(y - rest_y), 0.4, 0.15) * _ramp(x, 0.95, 0.8)
        goal = (rest_x + reach * (min(x, 0.76) - rest_x), rest_y + reach * _clip(y - rest_y, -0.1, 0.1))
        miss, height = math.hypot(x - hand.point[0], y - hand.point[1]), self._height(hand)
        if dish is None:
            goal_height = _RELEASE + (_HOVER - _RELEASE) * _ramp(miss, 0.04, 0.10)
            hand.holding = hand.closing = miss > 0.05 or height > _RELEASE + 0.04
        else:
            committed = hand.opening < k.OPEN - 0.01
            width = k.grip_width(self._kitchen.dishes[dish].radius)
            around = miss < (0.03 if committed else 0.02) and height < _GRASP + (0.03 if committed else 0.018)
            hand.closing = around and hand.opening > width - 0.015
            goal_height = _GRASP + (_CLEAR - _GRASP) * _ramp(miss, 0.02, 0.04)
            goal_height += (_HOVER - _CLEAR) * _ramp(miss, 0.04, 0.15)
            if hand.closing:
                goal_height = _GRASP
                hand.holding = hand.opening <= width
            elif hand.opening < k.OPEN - 0.02:
                goal_height = max(goal_height, _CLEAR)  # open before coming down
            hand.opening = _clip(hand.opening + (-0.2 if hand.closing else 0.2) * dt, width - 0.001, k.OPEN)
        self._move(hand, (*goal, hand.point[2] + goal_height - height), dt)

    def _rest(self, hand: _Hand, dt: float) -> None:
        self._move(hand, k.rest_point(hand.side), dt)

    def _move(self, hand: _Hand, goal: k.Point, dt: float) -> None:
        dx, dy, dz = (to - at for to, at in zip(goal, hand.point, strict=True))
        distance = math.hypot(dx, dy)
        # Far from its goal, a low hand rises before it travels.
        free = max(_ramp(self._height(hand), 0.09, 0.16), _ramp(distance, 0.08, 0.05))
        share = free * min(4.0, 0.35 / max(distance, 1e-6)) * dt
        x, y, z = hand.point
        hand.point = (x + share * dx, y + share * dy, z + _clip(4.0 * dz, -0.25, 0.3) * dt)
        hand.wrist_error = hand.wrist_error * (1 - 4.0 * dt)
