"""π0.5, in four stages: `see`, `read`, `decode` and `flow_step`. None reads a value back to the host."""

import copy
import math
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.gemma import Context, GemmaBlock, LanguageBlock, run_layers
from pi05_ros.model.ops import Ops, rotation
from pi05_ros.model.vision import Vision


class Cache(NamedTuple):
    """Keys and values (layers, batch, slots, head size), and which (batch, slots) hold a token."""

    keys: Tensor
    values: Tensor
    valid: Tensor

    def padded(self, slots: int) -> "Cache":
        """A copy with `slots` in all, the new ones empty."""
        extra = slots - self.valid.shape[1]
        keys, values = (F.pad(tensor, (0, 0, 0, extra)) for tensor in (self.keys, self.values))
        return Cache(keys, values, F.pad(self.valid, (0, extra)))

    def first(self, slots: int) -> "Cache":
        return Cache(self.keys[:, :, :slots], self.values[:, :, :slots], self.valid[:, :slots])

    def context(self, count: int, causal: bool) -> Context:
        """That of `count` tokens which follow the cached ones."""
        steps = torch.arange(count, device=self.valid.device)
        visible = F.pad(self.valid, (0, count), value=True)[:, None]
        if causal:
            visible = visible & F.pad(steps <= steps[:, None], (self.valid.shape[1], 0), value=True)
        turn = rotation(self.valid.sum(1, keepdim=True) + steps, self.keys.shape[-1])
        return Context(list(zip(self.keys, self.values, strict=True)), visible, turn)


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config, self.ops = config, Ops()
        width, token_dim = config.expert_width, config.action_dim * config.steps_per_token
        self.vision = Vision(config.vision, config.width)
        self.embedding = nn.Embedding(config.vocabulary, config.width)
        self.language: Any = nn.ModuleList(LanguageBlock(config) for _ in range(config.depth))
        self.final_scale = nn.Parameter(torch.zeros(config.width))
        self.expert: Any = nn.ModuleList(GemmaBlock(config, width, config.expert_mlp) for _ in range(config.depth))
        self.action_in = nn.Linear(token_dim, width)
        self.action_out = nn.Linear(width, token_dim)
        self.time_in = nn.Linear(width, width)
        self.time_out = nn.Linear(width, width)
        # Every adaRMS linear in one: two norms a layer and the final norm, each scale, shift and gate.
        self.modulator = nn.Linear(width, (2 * config.depth + 1) * 3 * width)

    def cast(self, dtype: torch.dtype) -> "Network":
        """Casts the large matrices. Norm scales and the patch, action and time projections stay float32."""
        precise = ("vision.stem", "vision.patches", "vision.positions", "vision.cameras", "action_", "time_")
        for name, parameter in self.named_parameters():
            keep = name.startswith(precise) or name.endswith("_scale")
            parameter.data = parameter.data.to(torch.float32 if keep else dtype)
        return self

    def using(self, ops: Ops) -> "Network":
        """The same weights, run through other operations."""
        twin = copy.copy(self)
        twin.ops = ops
        return twin

    def embed(self, tokens: Tensor) -> Tensor:
        return self.embedding(tokens) * math.sqrt(self.config.width)

    def logits(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.embedding.weight)

    def see(self, images: Tensor, slots: Tensor) -> Tensor:
        """One observation's (cameras, size, size, RGB) in 0..255, and their slots, to (1, image tokens, width)."""
        return self.vision(images / 127.5 - 1, slots).flatten(0, 1)[None]

    def read(self, image_tokens: Tensor, tokens: Tensor, valid: Tensor) -> Cache:
        """As much of `prefix` as inference needs."""
        return self.prefix(image_tokens, tokens, valid, finish=False)[1]

    def prefix(
        self, image_tokens: Tensor, tokens: Tensor, valid: Tensor, causal: Tensor | None = None, finish: bool = True
    ) -> tuple[Tensor, Cache]:
        """Runs Gemma over the images and the text.

        Args:
            image_tokens: (batch, cameras × tokens, width), of the cameras that are present.
            tokens: (batch, text) ids, or their embeddings (batch, text, width).
            valid: (batch, text), false at padding.
            causal: (batch, text), true at answer tokens, which the prompt and earlier ones do not see.
            finish: false stops at the last layer's keys and values, which is all that later tokens need.

        Returns:
            The final-normed hidden states (if not `finish`, the last layer's input), and the cache.
        """
        images = image_tokens.shape[1]
        x = torch.cat([image_tokens, (self.embed(tokens) if tokens.dim() == 2 else tokens).to(image_tokens.dtype)], 1)
        valid = F.pad(valid, (images, 0), value=True)
        visible = valid[:, None]
        if causal is not None:
            order = F.pad(causal, (images, 0)).cumsum(1)
            visible = visible & (order[:, None] <= order[..., None])
        turn = rotation(valid.cumsum(1) - 1, self.config.head_size)
        hidden, keys, values = self._language(x, Context(None, visible, turn), finish)
        return hidden, Cache(keys, values, valid)

    def decode(self, tokens: Tensor, cache: Cache) -> tuple[Tensor, Tensor, Tensor]:
        """The logits that follow each of (batch, count) `tokens`, and those tokens' keys and values."""
        hidden, keys, values = self._language(self.embed(tokens), cache.context(tokens.shape[1], causal=True))
        return self.logits(hidden), keys, values

    def _language(self, x: Tensor, context: Context, finish: bool = True) -> tuple[Tensor, Tensor, Tensor]:
        scales = [scale for block in self.language for scale in (block.attention_scale, block.mlp_scale)]
        norms = [(gain, None) for gain in 1 + torch.stack([*scales, self.final_scale])]
        hidden, keys, values = run_layers(self.ops, self.language, x, context, norms, [None] * len(scales), finish)
        return hidden, torch.stack(keys), torch.stack(values)

    def time_condition(self, time: Tensor) -> Tensor:
        """Flow times of any shape, where 1 is noise, to (..., expert width)."""
        fractions = torch.linspace(0, 1, self.config.expert_width // 2, dtype=torch.float64, device=time.device)
        angles = 2 * math.pi * time[..., None] / (0.004 * 1000**fractions)
        features = torch.cat([angles.sin(), angles.cos()], -1).float()
        return F.silu(self.time_out(F.silu(self.time_in(features))))

    def modulation(self, time: Tensor) -> Tensor:
        """Times (batch, 1 or tokens) to each norm's gain, shift and gate: (norms, 3, batch, 1 or tokens, width)."""
        packed = self.modulator(self.time_condition(time).to(self.modulator.weight.dtype))
        scale, shift, gate = packed.float().unflatten(-1, (-1, 3, self.config.expert_width)).permute(3, 2, 0, 1, 4)
        return torch.stack([1 + scale, shift, gate], 1)

    def expert_context(self, cache: Cache) -> Context:
        """What the expert attends to. It is the same at every flow step."""
        return cache.context(self.config.horizon // self.config.steps_per_token, causal=False)

    def expert_pass(self, noisy: Tensor, modulation: Tensor, context: Context) -> Tensor:
        """The velocity or, if the network predicts actions, the clean chunk. Shaped like `noisy`."""
        assert context.past is not None
        x = self.action_in(noisy.reshape(len(noisy), -1, self.action_in.in_features)).to(context.past[0][0].dtype)
        gains, shifts, gates = (part.unbind() for part in modulation.unbind(1))
        hidden, _, _ = run_layers(self.ops, self.expert, x, context, list(zip(gains, shifts, strict=True)), gates)
        return self.action_out(hidden.float()).reshape(noisy.shape)

    def flow_step(self, noisy: Tensor, time: Tensor, modulation: Tensor, context: Context) -> Tensor:
        """The velocity at `noisy` (batch, steps, action_dim). `modulation` is that of `time` (batch, 1)."""
        output = self.expert_pass(noisy, modulation, context)
        return (noisy - output) / time[..., None] if self.config.predicts_actions else output
