"""The Gemma layer, which the language model and the action expert both use."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pi05_ros.model.attention import attention
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.vision import EPSILON

Rotation = tuple[Tensor, Tensor]


def rms_norm(x: Tensor, gain: Tensor, shift: Tensor | None = None) -> Tensor:
    """Statistics are float32 whatever `x` is. `gain` is 1 + Gemma's stored scale."""
    normed = F.rms_norm(x.float(), x.shape[-1:], eps=EPSILON)
    return (normed * gain if shift is None else torch.addcmul(shift, normed, gain)).to(x.dtype)


def rotation(positions: Tensor, head_size: int) -> Rotation:
    """RoPE's cosines and signed sines for (batch, tokens) positions, shaped to broadcast over heads."""
    exponents = torch.arange(0, head_size, 2, device=positions.device, dtype=torch.float32) / head_size
    angles = positions[..., None, None] / 10_000**exponents
    cos, sin = angles.cos(), angles.sin()
    cosines, sines = torch.cat([cos, cos, -sin, sin], -1).chunk(2, -1)
    return cosines, sines


class GemmaBlock(nn.Module):
    """A layer without its norms, which differ between the two users."""

    def __init__(self, config: NetworkConfig, width: int, mlp: int) -> None:
        super().__init__()
        self.heads, self.head_size = config.heads, config.head_size
        self.qkv = nn.Linear(width, (config.heads + 2) * config.head_size, bias=False)
        self.out = nn.Linear(config.heads * config.head_size, width, bias=False)
        self.gate_up = nn.Linear(width, 2 * mlp, bias=False)
        self.down = nn.Linear(mlp, width, bias=False)

    def project(self, x: Tensor, turn: Rotation) -> tuple[Tensor, Tensor, Tensor]:
        """Queries (batch, tokens, heads, size), and keys and values (batch, tokens, size)."""
        qk, v = self.qkv(x).unflatten(-1, (-1, self.head_size)).split([self.heads + 1, 1], 2)
        swapped = torch.cat(qk.chunk(2, -1)[::-1], -1)
        qk = torch.addcmul(qk * turn[0], swapped, turn[1]).to(v.dtype)
        return qk[:, :, :-1], qk[:, :, -1], v[:, :, 0]

    def attend(self, q: Tensor, k: Tensor, v: Tensor, visible: Tensor) -> Tensor:
        """`visible` is (batch, 1, keys), or (batch, tokens × heads, keys) where the tokens differ."""
        # With one key-value head, the query heads are just more rows of one attention.
        rows = q.flatten(1, 2)[:, None]
        mixed = attention(rows, k[:, None], v[:, None], visible[:, None])
        return self.out(mixed.reshape(*q.shape[:2], -1))

    def mlp(self, x: Tensor) -> Tensor:
        gate, up = self.gate_up(x).chunk(2, -1)
        return self.down(F.gelu(gate, approximate="tanh") * up)
