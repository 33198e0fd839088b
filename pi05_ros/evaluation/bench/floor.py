"""The least time that an action pass could take on this machine: calculated from rates measured here."""

from collections.abc import Callable

import torch
from torch.utils.flop_counter import FlopCounterMode

from pi05_ros.engines.devices import DTYPES
from pi05_ros.evaluation.bench.case import Case, durations_s
from pi05_ros.model.weights import empty_network


def floor_ms(case: Case) -> dict[str, float]:
    """For each stage, its arithmetic at the rate of a large product, or reading its weights, whichever is longer."""
    flop_per_s, bytes_per_s = _rates(case.device, DTYPES[case.dtype])
    config, network = case.config, empty_network(case.config, DTYPES[case.dtype])
    with torch.device("meta"), torch.no_grad(), FlopCounterMode(display=False) as counter:
        side, tokens = config.vision.image_size, torch.arange(case.text_tokens)[None]
        seen = network.see(torch.empty(case.cameras, side, side, 3), torch.arange(case.cameras))
        totals = [counter.get_total_flops()]
        context, time = network.expert_context(network.read(seen, tokens, tokens >= 0)), torch.ones(1, 1)
        totals.append(counter.get_total_flops())
        network.flow_step(torch.empty(1, config.horizon, config.action_dim), time, network.modulation(time), context)
        totals.append(counter.get_total_flops())
    stages = {
        "vision": (totals[0], network.vision, 1),
        "prefix": (totals[1] - totals[0], network.language[:-1], 1),
        "expert": (totals[2] - totals[1], network.expert, config.flow_steps),
    }
    return {
        name: round(1e3 * passes * max(flop / flop_per_s, sum(p.nbytes for p in module.parameters()) / bytes_per_s), 2)
        for name, (flop, module, passes) in stages.items()
    }


def _rates(device: str, dtype: torch.dtype) -> tuple[float, float]:
    side = 2048 if device == "cpu" else 8192
    matrix, memory = torch.randn(side, side, device=device).to(dtype), torch.ones(1 << 28, device=device)

    def best_s(work: Callable[[], torch.Tensor]) -> float:
        return min(durations_s("floor", 5, lambda: None, lambda _: work().view(-1)[0].item()))

    return 2 * side**3 / best_s(lambda: matrix @ matrix.T), memory.nbytes / best_s(memory.sum)
