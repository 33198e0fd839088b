"""Scaled dot-product attention."""

import torch.nn.functional as F
from torch import Tensor

MASKED = -2.3819763e38


def attention(q: Tensor, k: Tensor, v: Tensor, visible: Tensor | None = None) -> Tensor:
    """All are (batch, heads, tokens, head size), and `visible` broadcasts to (batch, heads, queries, keys)."""
    if not (q.requires_grad and q.is_cpu):
        return F.scaled_dot_product_attention(q, k, v, visible)
    # On a CPU, the fused kernel's backward pass is several times slower than these products'.
    logits = (q @ k.mT).float() * q.shape[-1] ** -0.5
    if visible is not None:
        logits = logits + ~visible * MASKED
    return logits.softmax(-1).to(v.dtype) @ v
