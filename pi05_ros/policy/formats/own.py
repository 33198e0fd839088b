"""Our checkpoint folder: `config.json`, `model.safetensors` and a tokenizer."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from pi05_ros.errors import Pi05Error
from pi05_ros.files import write_atomically
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.network import Network
from pi05_ros.model.weights import Weights, check_weights
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.formats.files import reading
from pi05_ros.policy.formats.tensor_file import TensorFile
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import SentencePieceTokenizer, WordTokenizer, read_tokenizer

FORMAT = "pi05_ros"
FORMAT_VERSION = 1


def open_own(folder: Path, stored: dict[str, Any]) -> Checkpoint:
    with reading(folder / "config.json"):
        if stored["format"] != FORMAT:
            raise Pi05Error(f"its format is {stored['format']!r}, not {FORMAT}")
        if stored["format_version"] != FORMAT_VERSION:
            raise Pi05Error(f"it has format version {stored['format_version']}; this release reads {FORMAT_VERSION}")
        network = NetworkConfig.from_dict(stored["network"])
        spec = PolicySpec.from_dict(stored["policy"] | {"horizon": network.horizon, "action_dim": network.action_dim})
    paths = [path for kind in (WordTokenizer, SentencePieceTokenizer) if (path := folder / kind.FILE).is_file()]
    if not paths:
        raise Pi05Error(f"{folder} has neither {WordTokenizer.FILE} nor {SentencePieceTokenizer.FILE}")
    weights = Weights(TensorFile(folder / "model.safetensors"))
    check_weights(network, weights)
    return Checkpoint(folder, network, spec, read_tokenizer(paths[0]), weights)


def save_own(checkpoint: Checkpoint, network: Network) -> None:
    """Stores the weights as bfloat16. `config.json` comes last, so a folder that has it is whole."""
    folder, tokenizer = checkpoint.folder, checkpoint.tokenizer
    assert isinstance(tokenizer, WordTokenizer | SentencePieceTokenizer)
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {name: tensor.to("cpu", torch.bfloat16).contiguous() for name, tensor in network.state_dict().items()}
    write_atomically(folder / "model.safetensors", save(tensors))
    tokenizer.save(folder)
    stored = {"format": FORMAT, "format_version": FORMAT_VERSION}
    text = json.dumps(stored | {"network": asdict(checkpoint.network), "policy": checkpoint.spec.to_dict()}, indent=1)
    write_atomically(folder / "config.json", f"{text}\n".encode())
