"""Our packed tensors in terms of those of openpi's PyTorch checkpoints."""

from collections.abc import Mapping

import torch
from torch import Tensor

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig

_ROOT = "paligemma_with_expert."
_VISION = _ROOT + "paligemma.model.vision_tower.vision_model."
_LANGUAGE = _ROOT + "paligemma.model.language_model."
_EXPERT = _ROOT + "gemma_expert.model."
_UNUSED = _ROOT + "gemma_expert.lm_head.weight"
_QKV = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
_NORMS = ("input_layernorm", "post_attention_layernorm")


def source_names(config: NetworkConfig) -> dict[str, list[str]]:
    """For each of our tensors, the openpi tensors that are joined along the first axis to make it."""
    biased = {
        "vision.patches": [_VISION + "embeddings.patch_embedding"],
        "vision.norm": [_VISION + "post_layernorm"],
        "vision.projector": [_ROOT + "paligemma.model.multi_modal_projector.linear"],
        "action_in": ["action_in_proj"],
        "action_out": ["action_out_proj"],
        "time_in": ["time_mlp_in"],
        "time_out": ["time_mlp_out"],
        "modulator": [
            *(f"{_EXPERT}layers.{layer}.{norm}.dense" for layer in range(config.depth) for norm in _NORMS),
            _EXPERT + "norm.dense",
        ],
    }
    vision_block = {
        "attention_norm": ("layer_norm1",),
        "qkv": _QKV,
        "out": ("self_attn.out_proj",),
        "mlp_norm": ("layer_norm2",),
        "up": ("mlp.fc1",),
        "down": ("mlp.fc2",),
    }
    for layer in range(config.vision.depth):
        for ours, theirs in vision_block.items():
            biased[f"vision.blocks.{layer}.{ours}"] = [f"{_VISION}encoder.layers.{layer}.{name}" for name in theirs]
    names = {
        f"{ours}.{kind}": [f"{name}.{kind}" for name in theirs]
        for ours, theirs in biased.items()
        for kind in ("weight", "bias")
    }
    names["vision.positions"] = [_VISION + "embeddings.position_embedding.weight"]
    names["embedding.weight"] = [_ROOT + "paligemma.lm_head.weight"]
    names["final_scale"] = [_LANGUAGE + "norm.weight"]
    gemma_block = {
        "qkv.weight": _QKV,
        "out.weight": ("self_attn.o_proj",),
        "gate_up.weight": ("mlp.gate_proj", "mlp.up_proj"),
        "down.weight": ("mlp.down_proj",),
    }
    language_block = gemma_block | {"attention_scale": _NORMS[:1], "mlp_scale": _NORMS[1:]}
    for stack, root, block in (("language", _LANGUAGE, language_block), ("expert", _EXPERT, gemma_block)):
        for layer in range(config.depth):
            for ours, theirs in block.items():
                names[f"{stack}.{layer}.{ours}"] = [f"{root}layers.{layer}.{name}.weight" for name in theirs]
    return names


def pack(config: NetworkConfig, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Renames and joins openpi's tensors. Each must be there, and each must be used."""
    names = source_names(config)
    wanted = {name for sources in names.values() for name in sources}
    if odd := wanted ^ (tensors.keys() - {_UNUSED}):
        raise Pi05Error(f"tensor {min(odd)} is {'missing' if min(odd) in wanted else 'unknown'}")
    return {ours: torch.cat([tensors[name] for name in sources]) for ours, sources in names.items()}
