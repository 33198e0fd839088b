"""Muon for the hidden matrices, and AdamW for the rest."""

import torch
from torch import Tensor, nn

from pi05_ros.train.recipe import Recipe

_EDGES = ("embedding", "cameras", "positions", "_head", "action_out", "modulator", "stem.0")


class Optimiser:
    def __init__(self, model: nn.Module, recipe: Recipe, steps: int) -> None:
        self._recipe, self._steps = recipe, steps
        self._parameters = list(model.parameters())
        hidden = {
            name: parameter
            for name, parameter in model.named_parameters()
            if parameter.dim() > 1 and not any(edge in name for edge in _EDGES)
        }
        # Muon takes only matrices, so it is given each convolution's memory as one.
        self._matrices = [(parameter, _as_matrix(parameter.detach())) for parameter in hidden.values()]
        self._optimisers = {
            "muon": torch.optim.Muon(
                [matrix for _, matrix in self._matrices],
                weight_decay=recipe.weight_decay,
                adjust_lr_fn="match_rms_adamw",
            ),
            "adam": torch.optim.AdamW(
                [parameter for name, parameter in model.named_parameters() if name not in hidden],
                betas=(0.9, 0.95),
                weight_decay=0.0,
                fused=True,
            ),
        }

    def step(self, step: int) -> None:
        """Applies and clears the gradients. The rate warms up, holds, and falls to zero over the last 70%."""
        share = min((step + 1) / self._recipe.warm_up_steps, 1.0, (1 - step / self._steps) / 0.7)
        nn.utils.clip_grad_norm_(self._parameters, 1.0, error_if_nonfinite=True, foreach=True)
        for parameter, matrix in self._matrices:
            matrix.grad = None if parameter.grad is None else _as_matrix(parameter.grad)
        for optimiser in self._optimisers.values():
            optimiser.param_groups[0]["lr"] = self._recipe.learning_rate * share
            optimiser.step()
        for parameter in self._parameters:
            parameter.grad = None

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{name}.{index}.{key}": tensor.contiguous()
            for name, optimiser in self._optimisers.items()
            for index, state in optimiser.state_dict()["state"].items()
            for key, tensor in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """The inverse of `tensors`."""
        for name, optimiser in self._optimisers.items():
            state: dict[int, dict[str, Tensor]] = {}
            for path, tensor in tensors.items():
                owner, index, key = path.split(".")
                if owner == name:
                    state.setdefault(int(index), {})[key] = tensor
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.view(len(tensor), -1)
