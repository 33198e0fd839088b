"""Our checkpoint folder: `config.json`, `model.safetensors` and a tokenizer."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from pi05_ros.errors import Pi05Error
from pi05_ros.files import write_atomically
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.network import Network
from pi05_ros.model.weights import load_network
from pi05_ros.paths import resource
from pi05_ros.policy.prompts import Answer
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import Tokenizer, load_tokenizer

FORMAT = "pi05_ros"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    """Everything but the weights, so that a mismatch is found before they load."""

    folder: Path
    network: NetworkConfig
    spec: PolicySpec
    tokenizer: Tokenizer

    @classmethod
    def open(cls, path: str | Path | None = None) -> "Checkpoint":
        """Opens a folder, or the bundled model if `path` is None or empty."""
        folder = Path(path).expanduser() if path else resource("models", "nano")
        if not (folder / "config.json").is_file():
            raise Pi05Error(f"{folder} is not a checkpoint folder: it has no config.json")
        try:
            fields = json.loads((folder / "config.json").read_bytes())
            if fields.get("format") != FORMAT:
                raise Pi05Error("it was not written by `pi05 train`, and no other format is supported")
            if fields["format_version"] != FORMAT_VERSION:
                raise Pi05Error(
                    f"it has format version {fields['format_version']}; this release reads {FORMAT_VERSION}"
                )
            network, spec = NetworkConfig.from_dict(fields["network"]), PolicySpec.from_dict(fields["policy"])
        except KeyError as error:
            raise Pi05Error(f"{folder / 'config.json'} lacks {error}") from None
        except (ValueError, TypeError, AttributeError, OSError) as error:
            raise Pi05Error(f"{folder / 'config.json'}: {error}") from None
        return cls(folder, network, spec, load_tokenizer(folder))

    def prompt(self, text: str, bins: np.ndarray, answer: Answer) -> list[int]:
        """Token ids. An over-long prompt is refused, since cutting it would lose the state."""
        tokens = self.tokenizer.prompt(text, bins, answer)
        if len(tokens) > self.network.max_text_tokens:
            raise Pi05Error(f"the prompt has {len(tokens)} tokens, but the limit is {self.network.max_text_tokens}")
        return tokens

    def check_text(self, text: str) -> None:
        longest_state = np.full(len(self.spec.state_names), 255)
        for answer in ("Action", "Subtask"):
            self.prompt(text, longest_state, answer)

    def load_network(self, dtype: torch.dtype, device: str) -> Network:
        path = self.folder / "model.safetensors"
        try:
            return load_network(self.network, load_file(path), dtype, device)
        except (Pi05Error, SafetensorError, OSError) as error:
            raise Pi05Error(f"{path}: {error}") from None

    def save(self, network: Network) -> None:
        """Stores the weights as bfloat16. `config.json` comes last, so a folder that has it is whole."""
        self.folder.mkdir(parents=True, exist_ok=True)
        tensors = {name: tensor.to("cpu", torch.bfloat16).contiguous() for name, tensor in network.state_dict().items()}
        write_atomically(self.folder / "model.safetensors", save(tensors))
        self.tokenizer.save(self.folder)
        fields = {"format": FORMAT, "format_version": FORMAT_VERSION}
        text = json.dumps(fields | {"network": asdict(self.network), "policy": asdict(self.spec)}, indent=1)
        write_atomically(self.folder / "config.json", f"{text}\n".encode())
