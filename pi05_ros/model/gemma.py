"""The Gemma layers, which the language model and the action expert both use."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.ops import KeysAndValues, Norm, Ops, Rotation, rms_norm


class Context(NamedTuple):
    """What some tokens attend to: each layer's earlier keys and values, if any, and then their own."""

    past: Sequence[KeysAndValues] | None
    visible: Tensor
    turn: Rotation


class GemmaBlock(nn.Module):
    """A layer's matrices. Its norms differ between the two users."""

    def __init__(self, config: NetworkConfig, width: int, mlp: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, (config.heads + 2) * config.head_size, bias=False)
        self.out = nn.Linear(config.heads * config.head_size, width, bias=False)
        self.gate_up = nn.Linear(width, 2 * mlp, bias=False)
        self.down = nn.Linear(mlp, width, bias=False)

    def forward(
        self,
        ops: Ops,
        x: Tensor,
        normed: Tensor,
        context: Context,
        past: KeysAndValues | None,
        norms: Sequence[Norm],
        gates: Sequence[Tensor | None],
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The output, that under the next layer's norm, and the keys and values. `norms` follow each branch."""
        q, k, v = ops.project(normed, self.qkv, context.turn)
        x, normed = ops.merge(x, ops.attend(q, k, v, context.visible, past), self.out, gates[0], norms[0])
        return *ops.merge(x, ops.gated(normed, self.gate_up), self.down, gates[1], norms[1]), k, v


class LanguageBlock(GemmaBlock):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config, config.width, config.mlp)
        self.attention_scale = nn.Parameter(torch.zeros(config.width))
        self.mlp_scale = nn.Parameter(torch.zeros(config.width))


def run_layers(
    ops: Ops,
    blocks: Sequence[GemmaBlock],
    x: Tensor,
    context: Context,
    norms: Sequence[Norm],
    gates: Sequence[Tensor | None],
    finish: bool = True,
) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    """The final-normed output, and each layer's keys and values.

    There are two `norms` and `gates` a layer, and a last norm. Unless it is to `finish`, it stops at the
    last layer's keys and values, and gives that layer's input in place of the output.
    """
    normed = rms_norm(x, *norms[0])
    keys: list[Tensor] = []
    values: list[Tensor] = []
    for index, block in enumerate(blocks):
        if not finish and index == len(blocks) - 1:
            _, k, v = ops.project(normed, block.qkv, context.turn)
            return x, [*keys, k], [*values, v]
        past, first = context.past[index] if context.past else None, 2 * index
        x, normed, k, v = block(ops, x, normed, context, past, norms[first + 1 : first + 3], gates[first : first + 2])
        keys.append(k)
        values.append(v)
    return normed, keys, values
