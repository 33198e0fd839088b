"""AdamW, with Muon for the hidden matrices if the recipe says so; and a moving average of the weights."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from pi05_ros.engines.devices import has_bfloat16
from pi05_ros.train.recipe import Recipe
from pi05_ros.train.team import shared_like, whole

_EDGES = ("embedding", "cameras", "positions", "_head", "action_out", "modulator", "stem.0")
_DECAY_SHARE = 0.7


def rate_share(step: int, stage: range, steps: int, warm_up_steps: int) -> float:
    """The rate warms up anew in each stage, and falls to zero over most of the last."""
    rise = (step - stage.start + 1) / min(warm_up_steps, max(len(stage) // 4, 1))
    return min(rise, 1.0, (steps - step) / (_DECAY_SHARE * len(stage)) if stage.stop == steps else 1.0)


class _InFloat32(TorchFunctionMode):
    """torch's Muon always multiplies in bfloat16, which is far slower where that is emulated."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        # Its releases cast in one of these two ways.
        casts = func is Tensor.bfloat16 or (func is Tensor.to and kwargs.get("dtype") == torch.bfloat16)
        return args[0].clone() if casts else func(*args, **kwargs)


class Optimiser:
    """Attributes:
    served: each trained parameter's value for a checkpoint, which is its average if one is kept.
    """

    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        self._recipe = recipe
        self._trained: dict[str, Tensor] = {name: it for name, it in model.named_parameters() if it.requires_grad}
        self.served = {name: it.detach().clone() for name, it in self._trained.items()} if recipe.ema else self._trained
        hidden = [
            name for name, it in self._trained.items() if it.dim() > 1 and not any(edge in name for edge in _EDGES)
        ]
        # Muon takes only whole matrices, so it is given each convolution as one, and a copy of what is sharded.
        self._matrices = {name: whole(self._trained[name]).flatten(1) for name in hidden if recipe.optimiser == "muon"}
        rest = [name for name in self._trained if name not in self._matrices]
        groups = [
            {"params": [self._trained[name] for name in rest if (name in hidden) == decays], "weight_decay": decay}
            for decays, decay in ((True, recipe.weight_decay), (False, 0.0))
        ]
        adam = torch.optim.AdamW(groups, betas=(0.9, 0.95), fused=True)
        self._optimisers: list[torch.optim.Optimizer] = [adam]
        self._owners = {name: (self._optimisers[0], self._trained[name]) for name in rest}
        if self._matrices:
            matrices = list(self._matrices.values())
            muon = torch.optim.Muon(matrices, weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw")
            self._optimisers.append(muon)
            self._owners |= {name: (muon, matrix) for name, matrix in self._matrices.items()}

    @torch.no_grad()
    def step(self, step: int, rate: float) -> float:
        """Applies and clears the gradients, and returns their norm. If that is not finite, nothing changes."""
        norm = whole(nn.utils.clip_grad_norm_(list(self._trained.values()), 1.0, foreach=True))
        if not norm.isfinite():
            return float(norm)
        for name, matrix in self._matrices.items():
            matrix.grad = None if (grad := self._trained[name].grad) is None else whole(grad).flatten(1)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            with nullcontext() if has_bfloat16(str(norm.device)) else _InFloat32():
                optimiser.step()
        for name, matrix in self._matrices.items():
            self._trained[name].copy_(shared_like(matrix.view(self._trained[name].shape), self._trained[name]))
        for name, parameter in self._trained.items():
            parameter.grad = None
            if self._recipe.ema:  # at first it forgets quickly, or the starting weights would linger
                self.served[name].lerp_(parameter, 1 - min(self._recipe.ema, (1 + step) / (10 + step)))
        return float(norm)

    def tensors(self) -> Iterator[tuple[str, Tensor]]:
        """All that a run needs to go on."""
        for name, parameter in self._trained.items():
            optimiser, stepped = self._owners[name]
            kept = {"model": parameter} | optimiser.state.get(stepped, {})
            kept |= {"average": self.served[name]} if self._recipe.ema else {}
            yield from ((f"{key}.{name}", whole(tensor)) for key, tensor in kept.items())

    @torch.no_grad()
    def restore(self, tensors: Iterator[tuple[str, Tensor]]) -> None:
        """The inverse of `tensors`."""
        for path, tensor in tensors:
            key, name = path.split(".", 1)
            (optimiser, stepped), parameter = self._owners[name], self._trained[name]
            if key in ("model", "average"):
                (parameter if key == "model" else self.served[name]).copy_(shared_like(tensor, parameter))
            else:
                placed = shared_like(tensor, stepped) if tensor.dim() else tensor.to(stepped.device)
                optimiser.state[stepped][key] = placed.clone()
            if key == "model" and name in self._matrices:
                stepped.copy_(tensor.flatten(1))
