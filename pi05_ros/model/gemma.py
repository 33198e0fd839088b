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
    normed, keys, values = rms_norm(x, *norms[0]), [], []
    for index, block in enumerate(blocks):
        q, k, v = ops.project(normed, block.qkv, context.turn)
        keys.append(k)
        values.append(v)
        if not finish and len(keys) == len(blocks):
            return x, keys, values
        mixed = ops.attend(q, k, v, context.visible, context.past[index] if context.past else None)
        x, normed = ops.merge(x, mixed, block.out, gates[2 * index], norms[2 * index + 1])
        x, normed = ops.merge(
            x, ops.gated(normed, block.gate_up), block.down, gates[2 * index + 1], norms[2 * index + 2]
        )
    return normed, keys, values
