"""π0.5, in four stages: `vision`, `prefix`, `decode` and `flow_step`. None reads a value back to the host."""

import math
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.gemma import GemmaBlock, Rotation, rms_norm, rotation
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


class ExpertContext(NamedTuple):
    """What the expert attends to. It is the same at every flow step."""

    keys: tuple[Tensor, ...]
    values: tuple[Tensor, ...]
    visible: Tensor
    turn: Rotation


class LanguageBlock(GemmaBlock):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config, config.width, config.mlp)
        self.attention_scale = nn.Parameter(torch.zeros(config.width))
        self.mlp_scale = nn.Parameter(torch.zeros(config.width))

    def start(self, x: Tensor, turn: Rotation) -> tuple[Tensor, Tensor, Tensor]:
        return self.project(rms_norm(x, 1 + self.attention_scale), turn)

    def finish(self, x: Tensor, q: Tensor, k: Tensor, v: Tensor, visible: Tensor) -> Tensor:
        x = x + self.attend(q, k, v, visible)
        return x + self.mlp(rms_norm(x, 1 + self.mlp_scale))


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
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

    def embed(self, tokens: Tensor) -> Tensor:
        return self.embedding(tokens) * math.sqrt(self.config.width)

    def logits(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.embedding.weight)

    def prefix(
        self, image_tokens: Tensor, tokens: Tensor, valid: Tensor, causal: Tensor | None = None, finish: bool = True
    ) -> tuple[Tensor, Cache]:
        """Runs Gemma over the images and the text.

        Args:
            image_tokens: (batch, cameras × tokens, width), of the cameras that are present.
            tokens: (batch, text) ids.
            valid: (batch, text), false at padding.
            causal: (batch, text), true at answer tokens, which the prompt and earlier ones do not see.
            finish: false stops at the last layer's keys and values, which is all that actions need.

        Returns:
            The final-normed hidden states (if not `finish`, the last layer's input), and the cache.
        """
        images = image_tokens.shape[1]
        x = torch.cat([image_tokens, self.embed(tokens).to(image_tokens.dtype)], 1)
        valid = F.pad(valid, (images, 0), value=True)
        visible = valid[:, None]
        if causal is not None:
            order = F.pad(causal, (images, 0)).cumsum(1)
            visible = (visible & (order[:, None] <= order[..., None])).repeat_interleave(self.config.heads, 1)
        turn = rotation(valid.cumsum(1) - 1, self.config.head_size)
        keys, values = [], []
        for block in self.language:
            q, k, v = block.start(x, turn)
            keys.append(k)
            values.append(v)
            if finish or len(keys) < self.config.depth:
                x = block.finish(x, q, k, v, visible)
        hidden = rms_norm(x, 1 + self.final_scale) if finish else x
        return hidden, Cache(torch.stack(keys), torch.stack(values), valid)

    def decode(self, token: Tensor, cache: Cache, slot: Tensor) -> Tensor:
        """Writes (batch,) tokens into the cache's empty (1,) `slot`, and returns the next tokens' logits."""
        turn = rotation(cache.valid.sum(1, keepdim=True), self.config.head_size)
        cache.valid.index_fill_(1, slot, True)
        x = self.embed(token[:, None])
        for block, keys, values in zip(self.language, cache.keys, cache.values, strict=True):
            q, k, v = block.start(x, turn)
            x = block.finish(x, q, keys.index_copy_(1, slot, k), values.index_copy_(1, slot, v), cache.valid[:, None])
        return self.logits(rms_norm(x[:, 0], 1 + self.final_scale))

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

    def expert_context(self, cache: Cache) -> ExpertContext:
        count = self.config.horizon // self.config.steps_per_token
        positions = cache.valid.sum(1, keepdim=True) + torch.arange(count, device=cache.valid.device)
        visible = F.pad(cache.valid, (0, count), value=True)[:, None]
        turn = rotation(positions, self.config.head_size)
        return ExpertContext(cache.keys.unbind(), cache.values.unbind(), visible, turn)

    def expert_pass(self, noisy: Tensor, modulation: Tensor, context: ExpertContext) -> Tensor:
        """The velocity or, if the network predicts actions, the clean chunk. Shaped like `noisy`."""
        x = self.action_in(noisy.reshape(len(noisy), -1, self.action_in.in_features)).to(context.keys[0].dtype)
        norms = iter(modulation)
        for block, keys, values in zip(self.expert, context.keys, context.values, strict=True):
            gain, shift, gate = next(norms)
            q, k, v = block.project(rms_norm(x, gain, shift), context.turn)
            mixed = block.attend(q, torch.cat([keys, k], 1), torch.cat([values, v], 1), context.visible)
            x = torch.addcmul(x, gate, mixed).to(x.dtype)
            gain, shift, gate = next(norms)
            x = torch.addcmul(x, gate, block.mlp(rms_norm(x, gain, shift))).to(x.dtype)
        gain, shift, _ = next(norms)
        return self.action_out(rms_norm(x.float(), gain, shift)).reshape(noisy.shape)

    def flow_step(self, noisy: Tensor, time: Tensor, modulation: Tensor, context: ExpertContext) -> Tensor:
        """The velocity at `noisy` (batch, steps, action_dim). `modulation` is that of `time` (batch, 1)."""
        output = self.expert_pass(noisy, modulation, context)
        return (noisy - output) / time[..., None] if self.config.predicts_actions else output
