"""Reads openpi's orbax folder with no JAX, as the tensors of its PyTorch checkpoints, with any LoRA merged."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorstore
import torch
from torch import Tensor

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.formats.files import read_json, reading
from pi05_ros.policy.formats.names import EMBEDDING, EXPERT, LANGUAGE, PROJECTOR, VISION

_IMAGE, _TEXT = "PaliGemma/img/", "PaliGemma/llm/"
_BLOCK = _IMAGE + "Transformer/encoderblock/"
_ATTENTION = _BLOCK + "MultiHeadDotProductAttention_0/"


class _Rule(NamedTuple):
    """How one array, or one layer of a stacked one, becomes a tensor. `{}` in `name` stands for the layer."""

    array: str
    name: str
    convert: Callable[[Tensor], Tensor] = lambda tensor: tensor


def _rules() -> Iterator[_Rule]:
    def dense(array: str, name: str, convert: Callable[[Tensor], Tensor] = torch.t) -> Iterator[_Rule]:
        yield _Rule(f"{array}/kernel", f"{name}.weight", convert)
        yield _Rule(f"{array}/bias", f"{name}.bias", torch.flatten)

    for name in ("action_in_proj", "action_out_proj", "time_mlp_in", "time_mlp_out"):
        yield from dense(name, name)
    yield from dense(_IMAGE + "embedding", VISION + "embeddings.patch_embedding", lambda it: it.permute(3, 2, 0, 1))
    yield _Rule(_IMAGE + "pos_embedding", VISION + "embeddings.position_embedding.weight", lambda it: it[0])
    yield from dense(_IMAGE + "head", PROJECTOR)
    layer = VISION + "encoder.layers.{}."
    for array, name in (
        (_IMAGE + "Transformer/encoder_norm", VISION + "post_layernorm"),
        (_BLOCK + "LayerNorm_0", layer + "layer_norm1"),
        (_BLOCK + "LayerNorm_1", layer + "layer_norm2"),
    ):
        yield from (_Rule(f"{array}/scale", f"{name}.weight"), _Rule(f"{array}/bias", f"{name}.bias"))
    for index in (0, 1):
        yield from dense(f"{_BLOCK}MlpBlock_0/Dense_{index}", f"{layer}mlp.fc{index + 1}")
    for part in ("query", "key", "value"):
        yield from dense(_ATTENTION + part, f"{layer}self_attn.{part[0]}_proj", lambda it: it.flatten(1).T)
    yield from dense(_ATTENTION + "out", layer + "self_attn.out_proj", lambda it: it.flatten(0, 1).T)

    yield _Rule(_TEXT + "embedder/input_embedding", EMBEDDING)
    yield _Rule(_TEXT + "final_norm/scale", LANGUAGE + "norm.weight")
    yield from dense(_TEXT + "final_norm_1/Dense_0", EXPERT + "norm.dense")
    for array, name in (("pre_attention_norm", "input_layernorm"), ("pre_ffw_norm", "post_attention_layernorm")):
        yield _Rule(f"{_TEXT}layers/{array}/scale", f"{LANGUAGE}layers.{{}}.{name}.weight")
        yield from dense(f"{_TEXT}layers/{array}_1/Dense_0", f"{EXPERT}layers.{{}}.{name}.dense")
    matrices: tuple[tuple[str, str, Callable[[Tensor], Tensor]], ...] = (
        ("attn/q_einsum{}/w", "self_attn.q_proj", lambda it: it.mT.flatten(0, 1)),
        ("attn/kv_einsum{}/w", "self_attn.k_proj", lambda it: it[0].mT.flatten(0, 1)),
        ("attn/kv_einsum{}/w", "self_attn.v_proj", lambda it: it[1].mT.flatten(0, 1)),
        ("attn/attn_vec_einsum{}/w", "self_attn.o_proj", lambda it: it.flatten(0, 1).T),
        ("mlp{}/gating_einsum", "mlp.gate_proj", lambda it: it[0].T),
        ("mlp{}/gating_einsum", "mlp.up_proj", lambda it: it[1].T),
        ("mlp{}/linear", "mlp.down_proj", torch.t),
    )
    for (suffix, root), (array, name, convert) in itertools.product((("", LANGUAGE), ("_1", EXPERT)), matrices):
        yield _Rule(f"{_TEXT}layers/{array.format(suffix)}", f"{root}layers.{{}}.{name}.weight", convert)


class OrbaxFolder:
    """`lora_scale` is alpha over rank. openpi applies it to attention only."""

    dtype = torch.float32

    def __init__(self, path: Path, lora_scale: float) -> None:
        self.path, self._lora_scale = path, lora_scale
        self._rules: dict[str, list[_Rule]] = defaultdict(list)
        for rule in _rules():
            self._rules[rule.array].append(rule)
        with reading(path):
            self._arrays = _open_arrays(path)
            pairs = (_lora_names(array) for array in self._rules)
            known = {*self._rules, *(name for pair in pairs if set(pair) <= self._arrays.keys() for name in pair)}
            for problem, names in (
                ("lacks the", known - self._arrays.keys()),
                ("has an unknown", self._arrays.keys() - known),
            ):
                if names:
                    raise Pi05Error(f"it {problem} array {min(names)}")
            self.shapes = {
                name: tuple(tensor.shape)
                for array in self._rules
                for name, tensor in self._tensors(array, lambda it: torch.empty(it.shape, device="meta"))
            }
        self.vision_heads = int(self._arrays[_ATTENTION + "query/bias"].shape[1])

    def stream(self, names: set[str], dtype: torch.dtype) -> Iterator[tuple[str, Tensor]]:
        """Reading takes several times a stored chunk's memory, so the largest come while little else is held."""
        order = sorted(self._rules, key=lambda array: -math.prod(self._arrays[array].chunk_layout.read_chunk.shape))
        for array in order:
            with reading(self.path):
                yield from (it for it in self._tensors(array, lambda it: _read(it, dtype)) if it[0] in names)

    def _tensors(self, array: str, read: Callable[[Any], Tensor]) -> Iterator[tuple[str, Tensor]]:
        rules = self._rules[array]
        parts = [read(self._arrays[name]) for name in (array, *_lora_names(array)) if name in self._arrays]
        for index, layer in enumerate(zip(*parts, strict=True) if "{}" in rules[0].name else [parts]):
            try:
                merged = self._merge(array, *layer) if len(layer) > 1 else layer[0]
                tensors = [(rule.name.format(index), rule.convert(merged)) for rule in rules]
            except (RuntimeError, IndexError):
                raise Pi05Error(f"the array {array} cannot have shape {list(parts[0].shape)}") from None
            yield from tensors

    def _merge(self, array: str, weight: Tensor, a: Tensor, b: Tensor) -> Tensor:
        if "attn_vec_einsum" in array:
            b = b.float().sum(0)  # openpi sums over the heads in both factors
        return weight + (self._lora_scale if "/attn/" in array else 1.0) * (a.float() @ b.float())


def _lora_names(array: str) -> tuple[str, str]:
    stem = array.removesuffix("w") if array.endswith("/w") else f"{array}_"
    return f"{stem}lora_a", f"{stem}lora_b"


def _open_arrays(path: Path) -> dict[str, Any]:
    metadata, opening = read_json(path / "_METADATA"), {}
    base = {"driver": "file", "path": f"{path.resolve()}/"}
    context = tensorstore.Context()
    for entry in metadata["tree_metadata"].values():
        if entry["value_metadata"].get("skip_deserialize"):
            continue
        keys = [str(part["key"]) for part in entry["key_metadata"]]
        store = {"driver": "ocdbt", "base": base, "path": ".".join(keys)}
        spec = {"driver": "zarr3" if metadata.get("use_zarr3") else "zarr", "kvstore": store}
        # A chunk that is missing would otherwise read as zeros.
        name = "/".join(keys).removeprefix("params/").removesuffix("/value")
        opening[name] = tensorstore.open(spec | {"fill_missing_data_reads": False}, read=True, context=context)
    return {name: future.result() for name, future in opening.items()}


def _read(array: Any, dtype: torch.dtype) -> Tensor:
    """A stored chunk at a time. Only a large array is narrowed to `dtype`; small ones may have to stay float32."""
    narrow = dtype == torch.bfloat16 and math.prod(array.shape) > 1 << 24
    whole = torch.empty(array.shape, dtype=dtype if narrow else torch.float32)
    view: np.ndarray = (
        whole.view(torch.int16).numpy().view(tensorstore.bfloat16.numpy_dtype) if narrow else whole.numpy()
    )
    target, source = tensorstore.array(view, copy=False, write=True), tensorstore.cast(array, view.dtype)
    steps = array.chunk_layout.read_chunk.shape
    for corner in itertools.product(*(range(0, size, step) for size, step in zip(array.shape, steps, strict=True))):
        box = tuple(slice(at, min(at + step, size)) for at, step, size in zip(corner, steps, array.shape, strict=True))
        target[box].write(source[box]).result()
    return whole
