"""From what a user names as the model to a checkpoint or a server. Only a checkpoint brings in torch."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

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
    path: Name = None, preset: Name = None, tokenizer: Name = None, vision_heads: int | None = None, robot: str = ""
) -> Model:
    if str(path).startswith(("ws://", "wss://")):
        from pi05_ros.policy.remote import RemotePolicy

        if tokenizer or vision_heads:
            raise Pi05Error("a server has its own tokenizer and sizes")
        return RemotePolicy(str(path), preset)
    return open_checkpoint(path, preset, tokenizer, vision_heads, robot)


def load_policy(model: Model, engine: str, device: str, dtype: str) -> Policy:
    if isinstance(model, Policy):
        if {engine, device, dtype} != {"auto"}:
            raise Pi05Error("a server chooses its own engine, device and dtype; give them to `pi05 serve`")
        return model
    from pi05_ros.engines.choice import build_engine
    from pi05_ros.policy.local import LocalPolicy

    return LocalPolicy(model, build_engine(model.network, model.load_network, engine, device, dtype))


def open_checkpoint(
    path: Name = None, preset: Name = None, tokenizer: Name = None, vision_heads: int | None = None, robot: str = ""
) -> "Checkpoint":
    """Opens a folder or a Hugging Face id, or the bundled model if `path` is None, empty or `nano`.

    Of the robots that it was trained for, it is set to the one named `robot`, or else the first.
    """
    folder, config = locate(path)
    if "format" in config:
        from pi05_ros.policy.formats.own import open_own

        checkpoint = open_own(folder, config, preset or tokenizer or vision_heads)
        if not checkpoint.spec.acts:
            raise Pi05Error(f"{folder} was trained on tokens alone; it cannot act until a stage with the flow loss")
        return checkpoint.for_robot(robot) if robot else checkpoint
    if "type" in config:
        from pi05_ros.policy.formats.lerobot import open_lerobot

        return open_lerobot(folder, config, str(preset or ""), tokenizer, vision_heads)
    from pi05_ros.policy.formats.openpi import open_openpi

    return open_openpi(folder, preset, tokenizer, vision_heads)


def locate(path: Name) -> tuple[Path, dict[str, Any]]:
    """A checkpoint's folder and its `config.json`, in which ours have a `format` and LeRobot's a `type`."""
    bundled = not path or (str(path) == "nano" and not Path(path).exists())
    folder = resource("models", "nano") if bundled else find_folder(str(path), "model")
    if (folder / "_METADATA").is_file():
        folder = folder.resolve().parent  # openpi's docs name the `params` folder itself
    if (folder / "pretrained_model").is_dir():
        folder /= "pretrained_model"  # beside LeRobot's training state
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
    weights = (folder / "params" / "_METADATA", folder / "model.safetensors")
    if not config.keys() & {"format", "type"} and not any(path.is_file() for path in weights):
        raise Pi05Error(f"{folder} is not a checkpoint folder: it has neither model.safetensors nor params/_METADATA")
    return folder, config
