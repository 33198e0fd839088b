"""Scaled dot-product attention."""

import torch
import torch.nn.functional as F
from torch import Tensor

MASKED = -2.3819763e38


def attention(q: Tensor, k: Tensor, v: Tensor, visible: Tensor | None = None) -> Tensor:
    """All are (batch, heads, tokens, head size), and `visible` broadcasts to (batch, heads, queries, keys)."""
    # On a CPU, the fused kernel is several times slower than plain products, in bfloat16 and in a backward pass.
    if not (q.is_cpu and (q.requires_grad or q.dtype == torch.bfloat16)):
        return F.scaled_dot_product_attention(q, k, v, visible)
    scale = q.shape[-1] ** -0.5
    logits = (q @ k.mT).float() * scale if q.requires_grad else (q @ k.mT).mul_(scale)
    if visible is not None:
        logits += (~visible * MASKED).to(logits.dtype)
    return logits.softmax(-1).to(v.dtype) @ v
