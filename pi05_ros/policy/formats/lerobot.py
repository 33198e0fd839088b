"""LeRobot's `pi05` folders: `config.json`, `model.safetensors` and two saved processor pipelines."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.weights import Weights
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.formats.files import read_json, reading
from pi05_ros.policy.formats.names import open_weights
from pi05_ros.policy.formats.tensor_file import TensorFile
from pi05_ros.policy.formats.vocabulary import find_tokenizer
from pi05_ros.policy.normalisation import Quantiles
from pi05_ros.policy.spec import PolicySpec

STATE, IMAGES = "observation.state", "observation.images."
_RELATIVE_STEPS = ("relative_actions_processor", "delta_actions_processor")
_KNOWN_STEPS = {
    *_RELATIVE_STEPS,
    "absolute_actions_processor",
    "device_processor",
    "normalizer_processor",
    "pi05_prepare_state_tokenizer_processor_step",
    "rename_observations_processor",
    "to_batch_processor",
    "tokenizer_processor",
    "unnormalizer_processor",
}
_FIXED = {"use_visual_memory": False, "use_proprioceptive_memory": False, "use_peft": False}
_FIXED_NUMBERS = {"min_period": 0.004, "max_period": 4.0, "image_resolution": [224, 224]}
_ENDS = {"QUANTILES": ("q01", "q99"), "QUANTILE10": ("q10", "q90"), "MIN_MAX": ("min", "max")}
_RELEASES = ("lerobot_0_4", "lerobot_0_5")


def open_lerobot(
    folder: Path, config: dict[str, Any], preset: str, tokenizer: str | Path | None, vision_heads: int | None
) -> Checkpoint:
    with reading(folder / "config.json"):
        _check_settings(config)
        before, after = (_steps(folder / f"policy_{side}processor.json") for side in ("pre", "post"))
        relative = next((before[name]["config"] for name in _RELATIVE_STEPS if name in before), None)
        _check_release(folder, preset, recorded=relative is not None)
        features = config["input_features"]
        cameras = tuple(
            key.removeprefix(IMAGES)
            for key, feature in features.items()
            if feature["type"] == "VISUAL" and not key.startswith(f"{IMAGES}empty_camera_")
        )
        (state_width,), (action_width,) = features[STATE]["shape"], config["output_features"]["action"]["shape"]
        actions, states, offsets = _names(config, relative or {}, action_width, state_width)
        network, weights = lerobot_weights(folder, config, vision_heads)
        network = replace(network, max_text_tokens=int(before["tokenizer_processor"]["config"]["max_length"]))
        old = preset == "lerobot_0_4"
        spec = PolicySpec(
            robot="",
            rate_hz=0.0,
            cameras=cameras,
            action_cameras=cameras,
            state_names=states,
            action_names=actions,
            relative=offsets,
            state_range=_range(folder, before["normalizer_processor"], STATE, "STATE", state_width),
            action_range=_range(folder, after["unnormalizer_processor"], "action", "ACTION", action_width),
            writes_subtasks=False,
            max_pinned_steps=int(config.get("rtc_training_max_delay", 0)),
            horizon=network.horizon,
            action_dim=network.action_dim,
            spaces=tuple("position" if name in offsets else "" for name in actions),
            resize="lerobot_0_4" if old else "lerobot",
            prompt_width=int(config["max_state_dim"]) if old else None,
        )
    return Checkpoint(folder, network, spec, find_tokenizer(folder, tokenizer), weights)


def lerobot_weights(folder: Path, config: dict[str, Any], vision_heads: int | None) -> tuple[NetworkConfig, Weights]:
    with reading(folder / "config.json"):
        _check_settings(config)
        return open_weights(
            TensorFile(folder / "model.safetensors"),
            vision_heads,
            horizon=int(config["chunk_size"]),
            flow_steps=int(config["num_inference_steps"]),
        )


def _check_settings(config: dict[str, Any]) -> None:
    for key, wanted in ({"type": "pi05"} | _FIXED | _FIXED_NUMBERS).items():
        if config.get(key, wanted) != wanted:
            raise Pi05Error(f"{key} is {config[key]!r}, but only {wanted!r} is supported")


def _steps(path: Path) -> dict[str, Any]:
    with reading(path):
        steps = {step.get("registry_name") or step["class"]: step for step in read_json(path)["steps"]}
        if unknown := steps.keys() - _KNOWN_STEPS:
            raise Pi05Error(f"the step {min(unknown)} is not supported, and skipping it would change the actions")
        for step in steps.values():
            if step["config"].get("norm_map", {}).get("VISUAL", "IDENTITY") != "IDENTITY":
                raise Pi05Error("it normalises images, which is not supported")
    return steps


def _check_release(folder: Path, preset: str, recorded: bool) -> None:
    if recorded and preset:
        raise Pi05Error(f"{folder} records its own preprocessing, and takes no preset")
    if not recorded and preset not in _RELEASES:
        raise Pi05Error(
            f"{folder} was written by LeRobot 0.4 or 0.5.0, whose prompts and images differ, and does not say which; "
            f"give the preset {' or '.join(_RELEASES)}"
        )


def _names(
    config: dict[str, Any], relative: dict[str, Any], action_width: int, state_width: int
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """Actions, states and offsets. LeRobot names no state, but takes an offset from the one at the same place."""
    named = relative.get("action_names") or config.get("action_feature_names")
    actions = tuple(named or (f"action_{index}" for index in range(action_width)))
    if len(actions) != action_width:
        raise Pi05Error(f"it names {len(actions)} actions, but has {action_width}")
    shared = actions[:state_width] if relative.get("enabled") else ()
    exempt = [word.lower() for word in relative.get("exclude_joints") or () if word and relative.get("action_names")]
    offsets = tuple(name for name in actions if shared and not any(word in name.lower() for word in exempt))
    return actions, (*shared, *(f"state_{index}" for index in range(len(shared), state_width))), offsets


def _range(folder: Path, step: dict[str, Any], feature: str, kind: str, width: int) -> Quantiles:
    mode, epsilon = step["config"]["norm_map"].get(kind, "IDENTITY"), float(step["config"].get("eps", 1e-8))
    if mode == "IDENTITY":
        return Quantiles.identity(width)
    if "state_file" not in step:
        raise Pi05Error(
            f"{folder} has no statistics for {feature}; a base model must be fine-tuned on your robot first"
        )
    file = TensorFile(folder / Path(step["state_file"]).name)
    with reading(file.path):
        names = [f"{feature}.{end}" for end in (("mean", "std") if mode == "MEAN_STD" else _ENDS[mode])]
        for name in names:
            if file.shapes[name] != (width,):
                raise Pi05Error(f"{name} has shape {list(file.shapes[name])}, but the model has {width} dimensions")
        tensors = dict(file.stream(set(names)))
    first, second = (tensors[name].tolist() for name in names)
    return (
        Quantiles.of_moments(first, second, epsilon)
        if mode == "MEAN_STD"
        else Quantiles(tuple(first), tuple(second), 0.0)
    )
