"""Converts between a model's values and a robot's."""

from functools import cached_property

import numpy as np

from pi05_ros.robot.observation import Observation
from pi05_ros.runtime.match import Match

_SLACK = {"rad": 0.1, "m": 0.02}  # beyond a training range's width again


class Binding(Match):
    @cached_property
    def _integrates(self) -> bool:
        return any(link.space == "velocity" and self.robot.is_joint[link.ours] for link in self.action_links)

    def observation(self, seen: Observation) -> Observation:
        """In the model's names and units."""
        images = {theirs: seen.images[ours] for theirs, ours in self.camera_names.items() if ours in seen.images}
        return Observation(images, self._model_state(seen.state, seen.base_velocity))

    def targets(self, chunk: np.ndarray, state: np.ndarray) -> np.ndarray:
        """The model's chunk as the robot's absolute targets. Joint velocities gain a row, so that each lasts a step."""
        here, rows = self.robot.standing_at(state), np.vstack([chunk, chunk[-1]]) if self._integrates else chunk
        targets = np.empty((len(rows), len(here)), np.float32)
        for theirs, ours, scale, offset, space in self.action_links:
            values = scale * rows[:, theirs].astype(np.float64)
            if space == "velocity" and self.robot.is_joint[ours]:
                values = (values.cumsum() - values) / self.rate_hz
            targets[:, ours] = values + (offset if space == "position" else here[ours])
        return targets

    def actions(self, targets: np.ndarray, state: np.ndarray) -> np.ndarray:
        """The inverse of `targets`. A dimension that the robot lacks gets the middle of its range."""
        spec, here, count = self.spec, self.robot.standing_at(state), len(targets) - self._integrates
        chunk = spec.action_range.unnormalise(np.zeros((count, len(spec.action_names)))) + spec.anchor(
            self._model_state(state)
        )
        for theirs, ours, scale, offset, space in self.action_links:
            values = targets[:, ours] - (offset if space == "position" else here[ours])
            if space == "velocity" and self.robot.is_joint[ours]:
                values = np.diff(values) * self.rate_hz
            chunk[:, theirs] = values[:count] / scale
        return chunk

    def strays(self, state: np.ndarray, far: bool) -> list[str]:
        """The joints outside the range seen in training. If `far`, only those that suggest a wrong mapping."""
        quantiles, values, found = self.spec.state_range, self._model_state(state), []
        middles, halves = quantiles.unnormalise(np.zeros(len(values))), quantiles.reach * quantiles.span() / 2
        for theirs, ours, scale, offset, _ in (link for link in self.state_links if self.robot.is_joint[link.ours]):
            joint, half = self.robot.joint(self.action_names[ours]), halves[theirs] * abs(scale)
            at, middle = scale * values[theirs] + offset, scale * middles[theirs] + offset
            if abs(at - middle) > (3 * half + _SLACK[joint.unit] if far else half):
                trained = f"{middle - half:.3g} to {middle + half:.3g}"
                found.append(f"{joint.name} is at {at:.3g}, but the model was trained on {trained}")
        return found

    def _model_state(self, state: np.ndarray, base_velocity: np.ndarray | None = None) -> np.ndarray:
        values, here = (
            self.spec.state_range.unnormalise(np.zeros(len(self.spec.state_names))),
            self.robot.standing_at(state),
        )
        if base_velocity is not None:
            here[~self.robot.is_joint] = base_velocity
        for link in self.state_links:
            values[link.theirs] = (here[link.ours] - link.offset) / link.scale
        return values
