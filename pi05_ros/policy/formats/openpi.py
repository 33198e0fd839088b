"""openpi's checkpoints: an orbax `params` folder or a PyTorch `model.safetensors`, beside `assets`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.weights import Store, Weights
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.formats.files import read_json, reading
from pi05_ros.policy.formats.names import open_weights
from pi05_ros.policy.formats.presets import Preset, load_preset
from pi05_ros.policy.formats.tensor_file import TensorFile
from pi05_ros.policy.formats.vocabulary import find_tokenizer
from pi05_ros.policy.normalisation import Quantiles

_EPSILON = 1e-6


def open_openpi(
    folder: Path, preset_name: str | Path | None, tokenizer: str | Path | None, vision_heads: int | None
) -> Checkpoint:
    preset = load_preset(preset_name, folder)
    spec, path = preset.spec(), _statistics_file(folder, preset)
    with reading(path):
        statistics = read_json(path)["norm_stats"]
        spec = replace(
            spec,
            state_range=_range(statistics, "state", len(spec.state_names), preset),
            action_range=_range(statistics, "actions", len(spec.action_names), preset),
        )
    network, weights = openpi_weights(folder, preset, vision_heads)
    spec = replace(spec, action_dim=network.action_dim)
    return Checkpoint(folder, network, spec, find_tokenizer(folder, tokenizer), weights)


def openpi_weights(folder: Path, preset: Preset | None, vision_heads: int | None) -> tuple[NetworkConfig, Weights]:
    vision_heads = vision_heads or (preset.vision_heads if preset else None)
    store: Store
    if (folder / "model.safetensors").is_file():
        store = TensorFile(folder / "model.safetensors")
    else:
        from pi05_ros.policy.formats.orbax import OrbaxFolder

        store = OrbaxFolder(folder / "params", preset.lora_scale if preset else 1.0)
        vision_heads = vision_heads or store.vision_heads
    sizes = {name: getattr(preset, name) for name in ("horizon", "flow_steps", "max_text_tokens") if preset}
    return open_weights(store, vision_heads, **sizes)


def _statistics_file(folder: Path, preset: Preset) -> Path:
    assets = folder / "assets"
    found = {path.parent.relative_to(assets).as_posix(): path for path in sorted(assets.rglob("norm_stats.json"))}
    if not found:
        raise Pi05Error(f"{assets} has no norm_stats.json; copy `assets` from the checkpoint that this was made from")
    if preset.asset in found or (preset.asset is None and len(found) == 1):
        return found[preset.asset or next(iter(found))]
    raise Pi05Error(f"the preset's asset is {preset.asset}, but {assets} has: {', '.join(found)}")


def _range(statistics: dict[str, Any], key: str, width: int, preset: Preset) -> Quantiles:
    names = ("q01", "q99") if preset.normalisation == "quantile" else ("mean", "std")
    if missing := [name for name in names if statistics[key].get(name) is None]:
        raise Pi05Error(f"{key} has no {missing[0]}, which {preset.normalisation} normalisation needs")
    pair = np.array([statistics[key][name] for name in names], float)
    # Padding is all zeros. Anything else out there belongs to another robot.
    if pair.shape[1] < width or pair[:, width:].any():
        real = pair.shape[1] if pair.shape[1] < width else np.flatnonzero(pair.any(0))[-1] + 1
        raise Pi05Error(f"the statistics of {key} are {real} wide, but the preset has {width} dimensions")
    first, second = pair[:, :width].tolist()
    if preset.normalisation == "quantile":
        return Quantiles(tuple(first), tuple(second), _EPSILON)
    return Quantiles.of_moments(first, second, _EPSILON)
