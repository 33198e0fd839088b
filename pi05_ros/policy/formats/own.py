"""Our checkpoint folder: `config.json`, `model.safetensors` and a tokenizer."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pi05_ros.errors import Pi05Error
from pi05_ros.files import replacing, write_atomically
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.weights import Weights, check_weights
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.formats.files import reading
from pi05_ros.policy.formats.tensor_file import TensorFile, save_tensors
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import JsonTokenizer, SentencePieceTokenizer, WordTokenizer, read_tokenizer

FORMAT = "pi05_ros"
FORMAT_VERSION = 1


def open_own(folder: Path, stored: dict[str, Any], needless: object = None) -> Checkpoint:
    """`needless` is any setting that was given for a checkpoint of another family."""
    if needless:
        raise Pi05Error(f"{folder} records its own preset, tokenizer and sizes")
    with reading(folder / "config.json"):
        if stored["format"] != FORMAT:
            raise Pi05Error(f"its format is {stored['format']!r}, not {FORMAT}")
        if stored["format_version"] != FORMAT_VERSION:
            raise Pi05Error(f"it has format version {stored['format_version']}; this release reads {FORMAT_VERSION}")
        network = NetworkConfig.from_dict(stored["network"])
        sizes = {"horizon": network.horizon, "action_dim": network.action_dim}
        spec, *others = (PolicySpec.from_dict(it | sizes) for it in (stored["policy"], *stored.get("other_robots", ())))
    names = [kind.FILE for kind in (WordTokenizer, SentencePieceTokenizer, JsonTokenizer)]
    if not (paths := [folder / name for name in names if (folder / name).is_file()]):
        raise Pi05Error(f"{folder} has none of: {', '.join(names)}")
    weights = Weights(TensorFile(folder / "model.safetensors"))
    check_weights(network, weights)
    return Checkpoint(folder, network, spec, read_tokenizer(paths[0]), weights, tuple(others))


def save_own(checkpoint: Checkpoint, tensors: Mapping[str, Tensor]) -> None:
    """Stores a network's tensors as bfloat16. `config.json` comes last, so a folder that has it is whole."""
    folder = checkpoint.folder
    with replacing(folder / "model.safetensors") as path:
        save_tensors({name: tensor.to("cpu", torch.bfloat16) for name, tensor in tensors.items()}, path)
    checkpoint.tokenizer.save(folder)
    stored = {"format": FORMAT, "format_version": FORMAT_VERSION, "network": asdict(checkpoint.network)}
    stored["policy"] = checkpoint.spec.to_dict()
    if checkpoint.others:
        stored["other_robots"] = [spec.to_dict() for spec in checkpoint.others]
    write_atomically(folder / "config.json", f"{json.dumps(stored, indent=1)}\n".encode())
