"""The expert's motions: a feedback law, played forward on a kinematic sketch of the robot."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pi05_ros.sim import kinematics as k

Spot = tuple[float, float]

TURNED_AWAY_RAD = 0.9  # to the left. From here on, the way back is on round to the left
_BEHIND_RAD = -0.6  # to the right
_KNOT_STEPS = 5
_LEAD_S = 0.04  # the servos' lag
_HOVER, _CLEAR = 0.22, 0.14  # above a surface
_NEAREST_X = 0.28


class Job(NamedTuple):
    """What one hand does at `target`, `height` above `surface`, with the base at `stand_x`.

    It closes on something that is `grip` wide, and then drags it to any `drag_to`. With no `grip`, it lets go.
    """

    side: str
    target: Spot
    surface: float
    height: float
    stand_x: float
    grip: float | None = None
    drag_to: Spot | None = None
    reach: float = 0.76


@dataclass
class _Hand:
    """`point` is in the torso's frame."""

    side: str
    point: k.Point
    opening: float
    wrist_error: np.ndarray
    holding: bool
    closing: bool


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _ramp(value: float, zero_at: float, one_at: float) -> float:
    return _clip((value - zero_at) / (one_at - zero_at), 0.0, 1.0)


class Sketch:
    """It begins where the robot is, and is used up by `chunk`. A `parked` one moves only its arms."""

    def __init__(
        self, joints: dict[str, float], base: np.ndarray, holding: set[str], surface: float, parked: bool = False
    ) -> None:
        self._x, self._y, heading = base.tolist()
        self.heading = (heading - TURNED_AWAY_RAD) % math.tau + TURNED_AWAY_RAD - math.tau
        self._lift, self._forward = joints["lift"], joints.get("lift_forward", 0.0)
        self._surface, self._parked, self._hands = surface, parked, {}
        for side in k.SIDES:
            angles = [joints[f"{side}_{name}"] for name in k.ARM_JOINTS]
            point = k.hand_point(side, *angles[:3])
            error, held = np.subtract(angles, k.arm_angles(side, point)), side in holding
            self._hands[side] = _Hand(side, point, joints[f"{side}_gripper"], error, held, held)

    @property
    def turned_away(self) -> bool:
        return self.heading < _BEHIND_RAD

    def offset(self, side: str, spot: Spot) -> Spot:
        """From a hand to a spot in the room, along the torso's axes."""
        (x, y), point = self._to_torso(spot), self._hands[side].point
        return x - point[0], y - point[1]

    def height(self, side: str, surface: float) -> float:
        return k.SHOULDER_Z + self._lift + self._hands[side].point[2] - surface

    def chunk(
        self,
        job: Job | None,
        drive: tuple[float | None, float | None],
        names: tuple[str, ...],
        steps: int,
        period_s: float,
    ) -> np.ndarray:
        """Absolute targets, (steps, names). Without a job the base goes to `drive`, and the hands come to rest."""
        knot_s, knots = _KNOT_STEPS * period_s, []
        for _ in range(steps // _KNOT_STEPS + 2):
            if job and self._hands[job.side].holding == (job.grip is not None) and not job.drag_to:
                job = None  # picked up, or let go
            pose = self._pose()
            base = self._drive(job, drive, knot_s)
            for hand in self._hands.values():
                if not job or hand.side != job.side:
                    self._move(hand, k.rest_point(hand.side), self._surface, knot_s)
                elif job.drag_to and hand.holding:
                    job = self._drag(hand, job, knot_s)
                else:
                    self._work(hand, job, knot_s)
            row = pose | base | {f"{side}_gripper": 0.0 if it.closing else k.OPEN for side, it in self._hands.items()}
            knots.append([row[name] for name in names])
        place = (np.arange(steps) * period_s + _LEAD_S) / knot_s
        before, table = place.astype(int), np.array(knots)
        return table[before] + (table[before + 1] - table[before]) * (place - before)[:, None]

    def _pose(self) -> dict[str, float]:
        pose = {"lift": self._lift, "lift_forward": self._forward}
        for side, hand in self._hands.items():
            angles = (hand.wrist_error + k.arm_angles(side, hand.point)).tolist()
            pose.update(zip((f"{side}_{name}" for name in k.ARM_JOINTS), angles, strict=True))
        return pose

    def _to_torso(self, spot: Spot) -> Spot:
        cos, sin, x, y = math.cos(self.heading), math.sin(self.heading), spot[0] - self._x, spot[1] - self._y
        return cos * x + sin * y - self._forward, cos * y - sin * x

    def _clear(self, side: str, surface: float) -> float:
        return _ramp(self.height(side, surface), 0.09, 0.16)

    def _drive(self, job: Job | None, drive: tuple[float | None, float | None], dt: float) -> dict[str, float]:
        """Moves the base and the lift, and returns the base's velocity in its own frame."""
        if self._parked:
            return {"base_x": 0.0, "base_y": 0.0, "base_yaw": 0.0}
        x, y = (job.stand_x, job.target[1] - k.SHOULDER_Y[job.side]) if job else drive
        # A hand that is down among things must not be dragged through them.
        free = min(self._clear(side, job.surface if job and job.side == side else self._surface) for side in k.SIDES)
        free_x = free_y = free * _ramp(self.heading, -TURNED_AWAY_RAD, _BEHIND_RAD + 0.15)
        if job and not self.turned_away and not _NEAREST_X + 0.02 < self._to_torso(job.target)[0] < job.reach - 0.01:
            free_x = max(free_x, 0.3)  # or a low hand would wait for ever, just short of its target
        if job and job.drag_to and self._hands[job.side].holding:
            along_y = job.drag_to[1] != job.target[1]
            free, free_x, free_y, y = 0.0, float(not along_y), 0.7 * along_y, job.drag_to[1] - k.SHOULDER_Y[job.side]
        vx = 0.0 if x is None else free_x * _clip(2.0 * (x - self._x), -0.25, 0.25)
        vy = 0.0 if y is None else free_y * _clip(2.5 * (y - self._y), -0.35, 0.35)
        turn = free * _clip(-2.0 * self.heading, -0.5, 0.7)
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        self._x, self._y, self.heading = self._x + vx * dt, self._y + vy * dt, self.heading + turn * dt
        self._lift += _clip(2.0 * (k.working_lift(self._surface) - self._lift), -0.15, 0.15) * dt
        self._forward -= 2.0 * self._forward * dt
        return {"base_x": cos * vx + sin * vy, "base_y": cos * vy - sin * vx, "base_yaw": turn}

    def _work(self, hand: _Hand, job: Job, dt: float) -> None:
        """Reaches out as the base comes level with the target, sinks down a funnel, and grips or lets go."""
        (x, y), (rest_x, rest_y, rest_z) = self._to_torso(job.target), k.rest_point(hand.side)
        reach = (
            _ramp(abs(y - rest_y), 0.4, 0.15) * _ramp(x, job.reach + 0.19, job.reach + 0.04) * (not self.turned_away)
        )
        goal = (
            rest_x + reach * (_clip(x, _NEAREST_X, job.reach) - rest_x),
            rest_y + reach * _clip(y - rest_y, -0.1, 0.1),
        )
        miss, height = math.hypot(*self.offset(hand.side, job.target)), self.height(hand.side, job.surface)
        if job.grip is None:
            goal_height = job.height + (_HOVER - job.height) * _ramp(miss, 0.04, 0.10)
            hand.holding = hand.closing = miss > (0.05 if job.height < 0.035 else 0.025) or height > job.height + 0.04
        else:
            committed = hand.opening < k.OPEN - 0.01
            around = miss < (0.03 if committed else 0.02) and height < job.height + (0.03 if committed else 0.018)
            hand.closing = around and hand.opening > job.grip - 0.015
            goal_height = job.height + (_CLEAR - job.height) * _ramp(miss, 0.02, 0.04)
            goal_height += (_HOVER - _CLEAR) * _ramp(miss, 0.04, 0.15)
            if hand.closing:
                goal_height = job.height
                hand.holding = hand.opening <= job.grip
            elif hand.opening < k.OPEN - 0.02:
                goal_height = max(goal_height, _CLEAR)  # open before coming down
            hand.opening = _clip(hand.opening + (-0.2 if hand.closing else 0.2) * dt, job.grip - 0.001, k.OPEN)
        goal_z = hand.point[2] + goal_height - height
        self._move(hand, (*goal, goal_z + (1 - reach) * max(rest_z - goal_z, 0.0)), job.surface, dt)

    def _drag(self, hand: _Hand, job: Job, dt: float) -> Job | None:
        """Returns None once it is there, and lets go."""
        assert job.drag_to
        dx, dy = self.offset(hand.side, job.drag_to)
        if math.hypot(dx, dy) < 0.015:
            hand.holding = hand.closing = False
            return None
        (x, y, z), rest_y = hand.point, k.SHOULDER_Y[hand.side]
        dy = _clip(y + dy, rest_y - 0.1, rest_y + 0.1) - y
        dz = job.height - self.height(hand.side, job.surface)
        hand.point = (x + _clip(4 * dx, -0.2, 0.2) * dt, y + _clip(4 * dy, -0.1, 0.1) * dt, z + 2 * dz * dt)
        return job

    def _move(self, hand: _Hand, goal: k.Point, surface: float, dt: float) -> None:
        dx, dy, dz = (to - at for to, at in zip(goal, hand.point, strict=True))
        distance = math.hypot(dx, dy)
        # Far from its goal, a low hand rises before it travels.
        free = max(self._clear(hand.side, surface), _ramp(distance, 0.08, 0.05))
        share = free * min(4.0, 0.35 / max(distance, 1e-6)) * dt
        x, y, z = hand.point
        hand.point = (x + share * dx, y + share * dy, z + _clip(4.0 * dz, -0.25, 0.3) * dt)
        hand.wrist_error = hand.wrist_error * (1 - 4.0 * dt)
