"""From what a user names as the model to a checkpoint or a server. Only a checkpoint brings in torch."""

from pathlib import Path
from typing import TYPE_CHECKING, Union

from pi05_ros.errors import Pi05Error
from pi05_ros.paths import resource
from pi05_ros.policy.formats.files import read_json
from pi05_ros.policy.formats.hub import find_folder
from pi05_ros.policy.policy import Policy

if TYPE_CHECKING:
    from pi05_ros.policy.checkpoint import Checkpoint

Name = str | Path | None
Model = Union["Checkpoint", Policy]  # either has `spec` and `check_text`


def open_model(
    path: Name = None, preset: Name = None, tokenizer: Name = None, vision_heads: int | None = None
) -> Model:
    if str(path).startswith(("ws://", "wss://")):
        from pi05_ros.policy.remote import RemotePolicy

        if tokenizer or vision_heads:
            raise Pi05Error("a server has its own tokenizer and sizes")
        return RemotePolicy(str(path), preset)
    return open_checkpoint(path, preset, tokenizer, vision_heads)


def load_policy(model: Model, engine: str, device: str, dtype: str) -> Policy:
    if isinstance(model, Policy):
        if {engine, device, dtype} != {"auto"}:
            raise Pi05Error("a server chooses its own engine, device and dtype; give them to `pi05 serve`")
        return model
    from pi05_ros.engines.choice import build_engine
    from pi05_ros.policy.local import LocalPolicy

    return LocalPolicy(model, build_engine(model.network, model.load_network, engine, device, dtype))


def open_checkpoint(
    path: Name = None, preset: Name = None, tokenizer: Name = None, vision_heads: int | None = None
) -> "Checkpoint":
    """Opens a folder or a Hugging Face id, or the bundled model if `path` is None or empty."""
    folder = find_folder(path, "model") if path else resource("models", "nano")
    if (folder / "_METADATA").is_file():
        folder = folder.resolve().parent  # openpi's docs name the `params` folder itself
    if (folder / "pretrained_model").is_dir():
        folder /= "pretrained_model"  # beside LeRobot's training state
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
    if "format" in config:
        from pi05_ros.policy.formats.own import open_own

        if preset or tokenizer or vision_heads:
            raise Pi05Error(f"{folder} records its own preset, tokenizer and sizes")
        return open_own(folder, config)
    if "type" in config:
        from pi05_ros.policy.formats.lerobot import open_lerobot

        return open_lerobot(folder, config, str(preset or ""), tokenizer, vision_heads)
    if (folder / "params" / "_METADATA").is_file() or (folder / "model.safetensors").is_file():
        from pi05_ros.policy.formats.openpi import open_openpi

        return open_openpi(folder, preset, tokenizer, vision_heads)
    raise Pi05Error(f"{folder} is not a checkpoint folder: it has neither model.safetensors nor params/_METADATA")
