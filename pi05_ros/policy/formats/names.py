"""Our packed tensors in terms of those of openpi's and LeRobot's PyTorch checkpoints."""

import re
from collections import Counter
from collections.abc import Callable

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import SIZES, NetworkConfig, VisionConfig
from pi05_ros.model.weights import Store, Weights, check_weights

_ROOT = "paligemma_with_expert."
VISION = _ROOT + "paligemma.model.vision_tower.vision_model."
PROJECTOR = _ROOT + "paligemma.model.multi_modal_projector.linear"
LANGUAGE = _ROOT + "paligemma.model.language_model."
EXPERT = _ROOT + "gemma_expert.model."
EMBEDDING = _ROOT + "paligemma.lm_head.weight"
UNTIED = LANGUAGE + "embed_tokens.weight"  # LeRobot trains this one, and leaves the other behind
UNUSED = _ROOT + "gemma_expert.lm_head.weight"
_QKV = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
_NORMS = ("input_layernorm", "post_attention_layernorm")


def source_names(config: NetworkConfig) -> dict[str, list[str]]:
    """For each of our tensors, the openpi tensors that are joined along the first axis to make it."""
    biased = {
        "vision.patches": [VISION + "embeddings.patch_embedding"],
        "vision.norm": [VISION + "post_layernorm"],
        "vision.projector": [PROJECTOR],
        "action_in": ["action_in_proj"],
        "action_out": ["action_out_proj"],
        "time_in": ["time_mlp_in"],
        "time_out": ["time_mlp_out"],
        "modulator": [
            *(f"{EXPERT}layers.{layer}.{norm}.dense" for layer in range(config.depth) for norm in _NORMS),
            EXPERT + "norm.dense",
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
            biased[f"vision.blocks.{layer}.{ours}"] = [f"{VISION}encoder.layers.{layer}.{name}" for name in theirs]
    names = {
        f"{ours}.{kind}": [f"{name}.{kind}" for name in theirs]
        for ours, theirs in biased.items()
        for kind in ("weight", "bias")
    }
    names["vision.positions"] = [VISION + "embeddings.position_embedding.weight"]
    names["embedding.weight"] = [EMBEDDING]
    names["final_scale"] = [LANGUAGE + "norm.weight"]
    gemma_block = {
        "qkv.weight": _QKV,
        "out.weight": ("self_attn.o_proj",),
        "gate_up.weight": ("mlp.gate_proj", "mlp.up_proj"),
        "down.weight": ("mlp.down_proj",),
    }
    language_block = gemma_block | {"attention_scale": _NORMS[:1], "mlp_scale": _NORMS[1:]}
    for stack, root, block in (("language", LANGUAGE, language_block), ("expert", EXPERT, gemma_block)):
        for layer in range(config.depth):
            for ours, theirs in block.items():
                names[f"{stack}.{layer}.{ours}"] = [f"{root}layers.{layer}.{name}.weight" for name in theirs]
    return names


def open_weights(store: Store, vision_heads: int | None, **settings: int) -> tuple[NetworkConfig, Weights]:
    """Takes the sizes from the tensors' shapes, and checks every tensor against them."""
    prefix = "model." if any(name.startswith("model.") for name in store.shapes) else ""
    nested = any(".vision_model." in name for name in store.shapes)

    def spell(name: str) -> str:
        if name == EMBEDDING and prefix + UNTIED in store.shapes:
            name = UNTIED
        return prefix + (name if nested else name.replace(".vision_model.", "."))

    config = _sizes(store, spell, vision_heads, settings)
    layout = {ours: [spell(name) for name in theirs] for ours, theirs in source_names(config).items()}
    weights = Weights(store, layout, frozenset((prefix + EMBEDDING, prefix + UNUSED)))
    check_weights(config, weights)
    return config, weights


def _sizes(
    store: Store, spell: Callable[[str], str], vision_heads: int | None, settings: dict[str, int]
) -> NetworkConfig:
    def shapes(name: str, axes: int) -> list[tuple[int, ...]]:
        """Of each layer's tensor, where `#` stands for the layer."""
        pattern = re.compile(r"\d+".join(map(re.escape, spell(name).split("#"))))
        if found := [
            shape for key, shape in store.shapes.items() if pattern.fullmatch(key) and len(shape) == axes and all(shape)
        ]:
            return found
        raise Pi05Error(f"{store.path}: the weights lack tensor {spell(name).replace('#', '0')}, of {axes} axes")

    def shape(name: str, axes: int = 2) -> tuple[int, ...]:
        return Counter(shapes(name, axes)).most_common(1)[0][0]  # so that an odd one out takes the blame

    def depth(root: str) -> int:
        pattern = re.compile(re.escape(spell(root)) + r"layers\.(\d{1,3})\.")
        return 1 + max(int(match[1]) for key in store.shapes if (match := pattern.match(key)))

    vision_mlp, vision_width = shape(VISION + "encoder.layers.#.mlp.fc1.weight")
    patch = shape(VISION + "embeddings.patch_embedding.weight", 4)[-1]
    full = SIZES["full"].vision
    heads = vision_heads or (full.heads if vision_width == full.width else 0)
    if heads < 1 or vision_width % heads:
        raise Pi05Error(f"{store.path} does not record vision_heads, which must divide its width of {vision_width}")
    (mlp, width), (expert_mlp, expert_width) = (
        shape(f"{root}layers.#.mlp.up_proj.weight") for root in (LANGUAGE, EXPERT)
    )
    queries, head_size = (shape(f"{LANGUAGE}layers.#.self_attn.{part}_proj.weight")[0] for part in "qk")
    return NetworkConfig(
        VisionConfig(vision_width, depth(VISION + "encoder."), vision_mlp, heads, patch),
        width=width,
        mlp=mlp,
        expert_width=expert_width,
        expert_mlp=expert_mlp,
        depth=depth(LANGUAGE),
        heads=queries // head_size,
        head_size=head_size,
        vocabulary=shape(EMBEDDING)[0],
        action_dim=shape("action_out_proj.weight")[0],
        **settings,  # type: ignore[arg-type]
    )
