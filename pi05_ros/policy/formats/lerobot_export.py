"""Writes a checkpoint as a LeRobot `pi05` folder."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pi05_ros.errors import Pi05Error
from pi05_ros.files import new_folder
from pi05_ros.model.weights import places
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.formats.lerobot import IMAGES, STATE
from pi05_ros.policy.formats.names import EMBEDDING, UNTIED, UNUSED, source_names
from pi05_ros.policy.formats.tensor_file import save_tensors
from pi05_ros.policy.prompts import clean_text
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import BOS, EOS, PAD, WordTokenizer

_MODES = {"VISUAL": "IDENTITY", "STATE": "QUANTILES", "ACTION": "QUANTILES"}
_STATISTICS = "statistics.safetensors"


def save_lerobot(checkpoint: Checkpoint, out: Path) -> None:
    """Refuses what LeRobot could load but not run the same."""
    if obstacles := _obstacles(checkpoint):
        raise Pi05Error(f"{checkpoint.folder} cannot be exported, since LeRobot's pi05 lacks: {', '.join(obstacles)}")
    spec, config, tokenizer = checkpoint.spec, checkpoint.network, checkpoint.tokenizer
    size = config.vision.image_size
    inputs = {IMAGES + name: {"type": "VISUAL", "shape": [3, size, size]} for name in spec.action_cameras}
    inputs[STATE] = {"type": "STATE", "shape": [len(spec.state_names)]}
    outputs = {"action": {"type": "ACTION", "shape": [len(spec.action_names)]}}
    relative = {"enabled": bool(spec.relative), "exclude_joints": _absolute(spec), "action_names": spec.action_names}
    settings = {
        "type": "pi05",
        "input_features": inputs,
        "output_features": outputs,
        "chunk_size": config.horizon,
        "n_action_steps": config.horizon,
        "max_action_dim": config.action_dim,
        "num_inference_steps": config.flow_steps,
        "tokenizer_max_length": config.max_text_tokens,
        "normalization_mapping": _MODES,
        "use_relative_actions": relative["enabled"],
        "relative_exclude_joints": relative["exclude_joints"],
        "action_feature_names": spec.action_names,
        "rtc_training_max_delay": spec.max_pinned_steps,
    }
    text = {"max_length": config.max_text_tokens, "padding": "max_length", "tokenizer_name": "tokenizer"}
    before = [
        _step("rename_observations_processor", {"rename_map": {}}),
        _step("to_batch_processor", {}),
        _step("relative_actions_processor", relative),
        _step("normalizer_processor", {"features": inputs | outputs, "norm_map": _MODES}, state_file=_STATISTICS),
        _step("pi05_prepare_state_tokenizer_processor_step", {}),
        _step("tokenizer_processor", text, artifacts={"tokenizer_name": "tokenizer"}),
        _step("device_processor", {"device": "cpu"}),
    ]
    after = [
        _step("unnormalizer_processor", {"features": outputs, "norm_map": _MODES}, state_file=_STATISTICS),
        _step("absolute_actions_processor", {"enabled": relative["enabled"]}),
        _step("device_processor", {"device": "cpu"}),
    ]
    marks = {f"{name}_token": tokenizer.piece(token) for name, token in (("pad", PAD), ("eos", EOS), ("bos", BOS))}
    files: dict[str, Any] = {
        "config.json": settings,
        "policy_preprocessor.json": {"name": "policy_preprocessor", "steps": before},
        "policy_postprocessor.json": {"name": "policy_postprocessor", "steps": after},
        "tokenizer/tokenizer_config.json": {"tokenizer_class": "GemmaTokenizer", "add_bos_token": True} | marks,
    }
    with new_folder(out) as folder:
        tokenizer.save(folder / "tokenizer")
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content, indent=1), "utf-8")
        save_tensors(_statistics(spec), folder / _STATISTICS)
        save_tensors(_tensors(checkpoint), folder / "model.safetensors", {"format": "pt"})


def duties(spec: PolicySpec) -> list[str]:
    """What LeRobot's caller must do that we do ourselves."""
    needed = {
        "give it images already letterboxed to 224 pixels, as it resizes in another way": spec.resize != "lerobot",
        f"begin each task with {clean_text(spec.control_tag or '-')!r}": spec.control_tag,
        "give it subtasks, as it writes none": spec.writes_subtasks,
    }
    return [duty for duty, applies in needed.items() if applies]


def _obstacles(checkpoint: Checkpoint) -> list[str]:
    spec = checkpoint.spec
    states, actions = spec.state_names, spec.action_names
    lacks = {
        "a word vocabulary": isinstance(checkpoint.tokenizer, WordTokenizer),
        "a prompt that leaves out or pads the state": spec.prompt_width not in (None, len(states)),
        "offsets from a state that is narrower or in another order": any(
            len(states) < len(actions) or states.index(name) != actions.index(name) for name in spec.relative
        ),
        "an absolute action whose name is part of a relative one's": any(
            word.lower() in name.lower() for word in _absolute(spec) for name in spec.relative
        ),
    }
    return [*checkpoint.network.departures, *(name for name, needed in lacks.items() if needed)]


def _absolute(spec: PolicySpec) -> list[str]:
    return [name for name in spec.action_names if name not in spec.relative]


def _step(name: str, config: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"registry_name": name, "config": config} | more


def _statistics(spec: PolicySpec) -> dict[str, Tensor]:
    """LeRobot adds no epsilon to a range, so ours goes into its upper end."""
    return {
        f"{feature}.{end}": torch.tensor(values, dtype=torch.float32)
        for feature, it in ((STATE, spec.state_range), ("action", spec.action_range))
        for end, values in (("q01", it.q01), ("q99", it.q01 + it.span()))
    }


def _tensors(checkpoint: Checkpoint) -> dict[str, Tensor]:
    config = checkpoint.network
    assert checkpoint.weights
    tensors = places(checkpoint.load_network(checkpoint.weights.store.dtype, "cpu"), source_names(config))
    # LeRobot's strict loading wants a second embedding table, and a head that the expert never uses.
    tensors[UNTIED] = tensors[EMBEDDING].clone()
    tensors[UNUSED] = tensors[EMBEDDING].new_zeros(config.vocabulary, config.expert_width)
    return {f"model.{name}": tensor for name, tensor in tensors.items()}
