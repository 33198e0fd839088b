"""Turns arbitrary targets into commands that stay within the robot's limits."""

import numpy as np

from pi05_ros.robot.description import Robot
from pi05_ros.robot.parts import Joint


class Limiter:
    """Follows a target, one tick a call, within position, velocity and acceleration limits.

    Joints and base axes share one rule: pick a velocity, then keep it within the velocity limit,
    one tick's acceleration and the speed from which a joint can still stop inside its range.
    A joint that starts outside its range is never sent farther out.
    """

    def __init__(self, robot: Robot, state: np.ndarray) -> None:
        axes = [axis for _, _, axis in robot.dimensions]
        self._period_s = robot.period_s
        self._is_joint = robot.is_joint
        self._low = np.array([axis.min if isinstance(axis, Joint) else -np.inf for axis in axes])
        self._high = np.array([axis.max if isinstance(axis, Joint) else np.inf for axis in axes])
        self._max_velocity = np.array([axis.max_velocity for axis in axes])
        self._max_change = np.array([axis.max_acceleration for axis in axes]) * robot.period_s
        self._position = robot.standing_at(state)
        self._velocity = np.zeros(len(axes))

    @property
    def command(self) -> np.ndarray:
        """The latest command: positions for joints, velocities for the base."""
        return np.where(self._is_joint, self._position, self._velocity)

    @property
    def at_rest(self) -> bool:
        return bool(np.abs(self._velocity).max() < 1e-9)

    def clip(self, targets: np.ndarray) -> np.ndarray:
        """`targets` within the joints' ranges and the base's speeds."""
        low = np.where(self._is_joint, self._low, -self._max_velocity)
        return targets.astype(np.float64).clip(low, np.where(self._is_joint, self._high, self._max_velocity))

    def clip_joints(self, state: np.ndarray) -> np.ndarray:
        return state.clip(self._low[self._is_joint], self._high[self._is_joint])

    def forget_velocity(self) -> None:
        self._velocity = np.zeros_like(self._velocity)

    def follow(self, target: np.ndarray, target_velocity: np.ndarray | float = 0.0) -> np.ndarray:
        """The next command toward `target`, whose joints move at `target_velocity`."""
        # Closing the gap on top of the target's own motion tracks a ramp with no lag.
        gap = target - target_velocity * self._period_s - self._position
        chase = target_velocity + np.sign(gap) * self._stoppable_speed(np.abs(gap))
        return self._advance(np.where(self._is_joint, chase, target))

    def brake(self) -> np.ndarray:
        """The next command of the quickest stop."""
        return self._advance(np.zeros_like(self._velocity))

    def _advance(self, wanted: np.ndarray) -> np.ndarray:
        up = np.minimum(self._max_velocity, self._stoppable_speed(self._high - self._position))
        down = np.minimum(self._max_velocity, self._stoppable_speed(self._position - self._low))
        wanted = wanted.clip(-down, up)
        self._velocity = wanted.clip(self._velocity - self._max_change, self._velocity + self._max_change)
        moved = self._position + self._velocity * self._period_s * self._is_joint
        # Only rounding can cross a limit here.
        self._position = moved.clip(np.minimum(self._low, self._position), np.maximum(self._high, self._position))
        return self.command

    def _stoppable_speed(self, distance: np.ndarray) -> np.ndarray:
        """The highest speed for this tick from which braking covers at most `distance`.

        In units of one tick's speed change, speed v covers v + (v - 1) + ... over its positive terms.
        """
        room = distance.clip(0.0, 1e9) / (self._max_change * self._period_s)
        ticks = np.floor(np.sqrt(2 * room + 0.25) + 0.5)
        return self._max_change * (room / ticks + (ticks - 1) / 2)
