"""SigLIP: images to tokens."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pi05_ros.model.attention import attention
from pi05_ros.model.config import VisionConfig
from pi05_ros.model.ops import EPSILON


class VisionBlock(nn.Module):
    def __init__(self, config: VisionConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.attention_norm = nn.LayerNorm(config.width, EPSILON)
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.out = nn.Linear(config.width, config.width)
        self.mlp_norm = nn.LayerNorm(config.width, EPSILON)
        self.up = nn.Linear(config.width, config.mlp)
        self.down = nn.Linear(config.mlp, config.width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.out(attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.mlp_norm(x)), approximate="tanh"))


class Vision(nn.Module):
    def __init__(self, config: VisionConfig, out_width: int) -> None:
        super().__init__()
        self.stem = nn.ModuleList()
        channels, stride = 3, config.patch
        for index, wider in enumerate(config.stem):
            self.stem.append(nn.Conv2d(channels, wider, 3, 2, 1) if index else nn.Conv2d(channels, wider, 4, 4))
            channels, stride = wider, stride // (2 if index else 4)
        self.patches = nn.Conv2d(channels, config.width, stride, stride)
        self.positions = nn.Parameter(torch.zeros(config.tokens, config.width))
        self.cameras = nn.Embedding(config.camera_slots, config.width) if config.camera_slots else None
        self.blocks = nn.ModuleList(VisionBlock(config) for _ in range(config.depth))
        self.norm = nn.LayerNorm(config.width, EPSILON)
        self.projector = nn.Linear(config.width, out_width)

    def forward(self, images: Tensor, slots: Tensor) -> Tensor:
        """(images, height, width, RGB) in -1..1, and each one's camera slot, to (images, tokens, width)."""
        x = images.permute(0, 3, 1, 2).to(self.patches.weight.dtype)
        for convolution in self.stem:
            x = F.relu(convolution(x))
        x = self.patches(x).flatten(2).transpose(1, 2) + self.positions
        if self.cameras is not None:
            x = x + self.cameras(slots)[:, None]
        x = x.to(self.projector.weight.dtype)
        for block in self.blocks:
            x = block(x)
        return self.projector(self.norm(x))
