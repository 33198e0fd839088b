"""Flow matching. Time 1 is noise and time 0 is the action chunk."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pi05_ros.model.network import Cache, Network
from pi05_ros.model.stages import Stages


class Schedule(NamedTuple):
    """The Euler steps' times (steps, 1, 1) and their adaRMS tables, which depend only on the weights."""

    times: Tensor
    modulations: Tensor
    clean_modulation: Tensor  # that of time 0

    def to(self, device: torch.device) -> "Schedule":
        return Schedule(*(table.to(device) for table in self))


def make_schedule(network: Network, steps: int) -> Schedule:
    times = 1 - torch.arange(steps, dtype=torch.float64, device=network.final_scale.device)[:, None, None] / steps
    modulations = torch.stack([network.modulation(time) for time in times])
    return Schedule(times.float(), modulations, network.modulation(torch.zeros_like(times[0])))


def sample_actions(network: Stages, cache: Cache, noise: Tensor, schedule: Schedule) -> Tensor:
    """Integrates (batch, horizon, action_dim) noise into normalised actions."""
    context, x = network.expert_context(cache), noise
    for time, modulation in zip(schedule.times, schedule.modulations, strict=True):
        x = x.add(network.flow_step(x, time, modulation, context), alpha=-1 / len(schedule.times))
    return x


def flow_times(uniform: np.ndarray) -> np.ndarray:
    """Draws from 0 to 1 as training times: 0.001 + 0.999 Beta(1.5, 1), whose distribution function is t^1.5."""
    return 0.001 + 0.999 * uniform ** (1 / 1.5)


def flow_error(network: Network, cache: Cache, actions: Tensor, noise: Tensor, time: Tensor) -> Tensor:
    """The expert's output minus its target, for each value of `actions`. π0.5's loss is its mean square.

    `time` is (batch, 1), or (batch, tokens) with 0 at the tokens of a pinned prefix.
    """
    step_times = time.repeat_interleave(actions.shape[1] // time.shape[1], 1)
    noisy = torch.lerp(actions, noise, step_times[..., None])
    output = network.expert_pass(noisy, network.modulation(time), network.expert_context(cache))
    return output.float() - (actions if network.config.predicts_actions else noise - actions)
