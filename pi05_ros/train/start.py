"""The weights that a run starts from: a checkpoint's, fresh ones, or some of each."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import SIZES, NetworkConfig
from pi05_ros.model.network import Network
from pi05_ros.model.weights import Weights, load_network
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.formats.lerobot import lerobot_weights
from pi05_ros.policy.formats.openpi import openpi_weights
from pi05_ros.policy.formats.own import open_own
from pi05_ros.policy.formats.presets import load_preset
from pi05_ros.policy.formats.vocabulary import find_tokenizer
from pi05_ros.policy.prompts import STATE_BINS
from pi05_ros.policy.sources import locate
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import Tokenizer, WordTokenizer

EXPERT = ("expert.", "action_", "time_", "modulator.")  # how the names of its parameters begin


class Start(NamedTuple):
    """Without a `tokenizer`, one is made from the data. Only our own checkpoints have `specs` worth keeping."""

    network: NetworkConfig
    tokenizer: Tokenizer | None = None
    weights: Weights | None = None
    folder: Path | None = None
    specs: tuple[PolicySpec, ...] = ()


def open_start(
    init: str | Path = "", size: str = "", preset: str = "", tokenizer: str = "", vision_heads: int | None = None
) -> Start:
    """A base model opens too, though it has no statistics and so could not serve."""
    if not init:
        if preset:
            raise Pi05Error("--preset describes the checkpoint of --init, but none is given")
        config = SIZES[size or "nano"]
        return Start(config, find_tokenizer(Path(), tokenizer) if tokenizer or not config.departures else None)
    folder, stored = locate(init)
    if "format" in stored:
        own = open_own(folder, stored, preset or tokenizer or vision_heads)
        start = Start(own.network, own.tokenizer, own.weights, folder, (own.spec, *own.others))
    else:
        if "type" in stored:
            config, weights = lerobot_weights(folder, stored, vision_heads)
        else:
            config, weights = openpi_weights(folder, load_preset(preset, folder) if preset else None, vision_heads)
        start = Start(config, find_tokenizer(folder, tokenizer), weights, folder)
    if size and start.network.width != SIZES[size].width:
        raise Pi05Error(f"{folder} is not of the size {size}; leave out --size, since --init settles it")
    return start


@torch.no_grad()
def first_network(start: Start, checkpoint: Checkpoint, dtype: torch.dtype, fresh_expert: bool) -> Network:
    """On the CPU. A word vocabulary may have grown since `start`."""
    config, tokenizer = checkpoint.network, checkpoint.tokenizer
    network = load_network(start.network, start.weights, dtype, "cpu") if start.weights else _fresh_network(config)
    if start.weights and fresh_expert:
        for name, module in network.named_modules():
            if isinstance(module, nn.Linear) and f"{name}.".startswith(EXPERT):
                module.reset_parameters()
        _open_gates(network)
    if isinstance(tokenizer, WordTokenizer):
        table = _word_table(config, tokenizer.first_state_token)
        if isinstance(start.tokenizer, WordTokenizer) and start.weights:
            words, states = network.embedding.weight.tensor_split([start.tokenizer.first_state_token])
            table[: len(words)] = words
            table[tokenizer.first_state_token :][: len(states)] = states
        network.embedding, network.config = nn.Embedding.from_pretrained(table, freeze=False), config
    return network


def _fresh_network(config: NetworkConfig) -> Network:
    network = Network(config)
    for convolution in (*network.vision.stem, network.vision.patches):
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    network.vision.positions.normal_(std=0.5)
    if network.vision.cameras is not None:
        network.vision.cameras.weight.normal_(std=0.5)
    network.embedding.weight.normal_(std=config.width**-0.5)
    _open_gates(network)
    return network


def _open_gates(network: Network) -> None:
    """With π0.5's zeros, no gradient would reach the prefix at first."""
    network.modulator.weight.zero_()
    network.modulator.bias.zero_().view(-1, 3, network.config.expert_width)[:, 2] = 1


def _word_table(config: NetworkConfig, first_state_token: int) -> torch.Tensor:
    """A state token is a fixed, smooth function of its value, so near bins mean near things from the start."""
    table = torch.randn(config.vocabulary, config.width)
    states = table[first_state_token:].view(-1, STATE_BINS, config.width)
    value = torch.linspace(-1, 1, STATE_BINS)[:, None]
    angles = value * torch.tensor([3.0, 7.0])
    basis = torch.cat([torch.full_like(value, 0.5), 1.3 * value, 0.4 * angles.sin(), 0.4 * angles.cos()], 1)
    states.copy_(basis @ torch.randn(len(states), basis.shape[1], config.width))
    return table * config.width**-0.5
