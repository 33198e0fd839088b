"""The operations that a Gemma layer is made of, in plain torch. An engine may replace any of them with a kernel."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pi05_ros.model.attention import attention

EPSILON = 1e-6

Norm = tuple[Tensor, Tensor | None]  # a gain, which is 1 + Gemma's stored scale, and a shift
Rotation = tuple[Tensor, Tensor]
KeysAndValues = tuple[Tensor, Tensor]


def rms_norm(x: Tensor, gain: Tensor, shift: Tensor | None = None) -> Tensor:
    """Statistics are float32 whatever `x` is."""
    normed = F.rms_norm(x.float(), x.shape[-1:], eps=EPSILON)
    return (normed * gain if shift is None else torch.addcmul(shift, normed, gain)).to(x.dtype)


def rotation(positions: Tensor, head_size: int) -> Rotation:
    """RoPE's cosines and signed sines for (batch, tokens) positions, each (batch, tokens, 1, head size)."""
    exponents = torch.arange(0, head_size, 2, device=positions.device, dtype=torch.float32) / head_size
    angles = positions[..., None, None] / 10_000**exponents
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)


class Ops:
    """Activations are (batch, tokens, width)."""

    def project(self, x: Tensor, qkv: nn.Linear, turn: Rotation) -> tuple[Tensor, Tensor, Tensor]:
        """Rotated queries (batch, tokens, heads, size), and the one head's rotated keys and its values."""
        size = turn[0].shape[-1]
        qk, v = qkv(x).unflatten(-1, (-1, size)).split([qkv.out_features // size - 1, 1], 2)
        swapped = torch.cat([qk[..., size // 2 :], qk[..., : size // 2]], -1)
        qk = torch.addcmul(qk * turn[0], swapped, turn[1]).to(v.dtype)
        return qk[:, :, :-1], qk[:, :, -1], v[:, :, 0]

    def attend(self, q: Tensor, k: Tensor, v: Tensor, visible: Tensor, past: KeysAndValues | None) -> Tensor:
        """Attention over `past` and then the tokens' own keys. `visible` is (batch, 1 or tokens, all keys)."""
        if past is not None:
            k, v = torch.cat([past[0], k], 1), torch.cat([past[1], v], 1)
        if visible.shape[1] > 1:
            visible = visible[:, :, None].expand(-1, -1, q.shape[2], -1).flatten(1, 2)
        # With one key-value head, the query heads are just more rows of one attention.
        mixed = attention(q.flatten(1, 2)[:, None], k[:, None], v[:, None], visible[:, None])
        return mixed.reshape(*q.shape[:2], -1)

    def gated(self, x: Tensor, gate_up: nn.Linear) -> Tensor:
        gate, up = gate_up(x).split(gate_up.out_features // 2, -1)
        return F.gelu(gate, approximate="tanh") * up

    def merge(
        self, x: Tensor, branch: Tensor, out: nn.Linear, gate: Tensor | None, norm: Norm
    ) -> tuple[Tensor, Tensor]:
        """Adds `out(branch)`, times any `gate`, to the residual `x`. Returns the sum, and the sum under `norm`."""
        x = x + out(branch) if gate is None else torch.addcmul(x, gate, out(branch)).to(x.dtype)
        return x, rms_norm(x, *norm)
