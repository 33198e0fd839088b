"""Real-time chunking: samples a chunk that continues the one in play (arXiv 2506.07339 and 2512.05964).

`previous` is what remains of that chunk, normalised, aligned with the new one and shaped like the noise.
"""

import torch
from torch import Tensor

from pi05_ros.model.flow import Schedule
from pi05_ros.model.network import Cache
from pi05_ros.model.stages import Stages


def sample_guided(
    network: Stages,
    cache: Cache,
    noise: Tensor,
    schedule: Schedule,
    previous: Tensor,
    weights: Tensor,
    max_gain: float,
    jacobian: bool = False,
) -> Tensor:
    """Pulls each Euler step's estimate of the clean chunk toward `previous`. It suits any checkpoint.

    With `jacobian`, the pull goes back through the network, as in the paper. Without, it is applied
    directly, as in LeRobot, and costs next to nothing.
    """
    context, x, count = network.expert_context(cache), noise, len(schedule.times)
    for step, (time, modulation) in enumerate(zip(schedule.times, schedule.modulations, strict=True)):
        t = 1 - step / count
        with torch.set_grad_enabled(jacobian):
            x = x.detach().requires_grad_(jacobian)
            velocity = network.flow_step(x, time, modulation, context)
            clean = x - t * velocity
        pull = weights * (previous - clean.detach())
        if jacobian:
            (pull,) = torch.autograd.grad(clean, x, pull)
        gain = min(max_gain, (t**2 + (1 - t) ** 2) / (t * (1 - t))) if step else max_gain
        x = x.detach() - (velocity.detach() - gain * pull) / count
    return x


def sample_pinned(
    network: Stages, cache: Cache, noise: Tensor, schedule: Schedule, previous: Tensor, pinned: Tensor
) -> Tensor:
    """Gives the expert the `pinned` (steps, 1) of `previous` as clean actions. Only training for it makes that work."""
    context, x = network.expert_context(cache), noise
    modulations = torch.where(
        pinned[:: network.config.steps_per_token], schedule.clean_modulation, schedule.modulations
    )
    for time, modulation in zip(schedule.times, modulations, strict=True):
        x = torch.where(pinned, previous, x)
        x = x.add(network.flow_step(x, time, modulation, context), alpha=-1 / len(schedule.times))
    return torch.where(pinned, previous, x)
