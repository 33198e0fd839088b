"""A fresh checkpoint for a dataset: its contract, its vocabulary and its first weights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from pi05_ros.data.reader import Frames
from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.network import Network
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.normalisation import Quantiles
from pi05_ros.policy.prompts import STATE_BINS
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import WordTokenizer
from pi05_ros.train.recipe import Recipe

_STATISTICS_FRAMES = 20_000


def describe(frames: Frames, size: NetworkConfig, recipe: Recipe, folder: Path) -> Checkpoint:
    state_names, action_names = (tuple(frames.features[key]["names"]) for key in ("observation.state", "action"))
    steps, width = frames.features["action_chunk"]["shape"]
    if steps != size.horizon or width > size.action_dim:
        raise Pi05Error(f"chunks are {steps} by {width}, but must be {size.horizon} by at most {size.action_dim}")
    if unknown := [name for name in recipe.subtask_only_cameras if name not in frames.cameras]:
        raise Pi05Error(f"subtask_only_cameras: {unknown[0]!r} is not one of: {', '.join(frames.cameras)}")
    prefixes = frames.arrays.get("prefix_steps", np.zeros(1))
    if np.any((prefixes % size.steps_per_token != 0) | (prefixes < 0) | (prefixes >= steps)):
        raise Pi05Error(f"prefix_steps must be multiples of {size.steps_per_token}, from 0 to under {steps}")
    every = slice(None, None, max(len(frames) // _STATISTICS_FRAMES, 1))
    states, chunks = frames.arrays["observation.state"][every], frames.arrays["action_chunk"][every]
    spec = PolicySpec(
        robot=frames.robot,
        rate_hz=frames.features["action_chunk"]["info"]["rate_hz"],
        cameras=frames.cameras,
        action_cameras=tuple(name for name in frames.cameras if name not in recipe.subtask_only_cameras),
        state_names=state_names,
        action_names=action_names,
        relative=tuple(
            name
            for name in action_names
            if name in state_names and not any(part in name for part in recipe.absolute_joints)
        ),
        state_range=Quantiles.fit(states),
        action_range=Quantiles.fit(chunks[:, 0]),
        writes_subtasks=frames.tasks != frames.subtasks,
        max_pinned_steps=int(prefixes.max()),
    )
    spec = replace(spec, action_range=Quantiles.fit(chunks - spec.anchor(states)))
    tokenizer = WordTokenizer.fit({*frames.tasks, *frames.subtasks})
    return Checkpoint(folder, replace(size, vocabulary=tokenizer.size(len(state_names))), spec, tokenizer)


@torch.no_grad()
def fresh_network(config: NetworkConfig, first_state_token: int) -> Network:
    network = Network(config)
    for convolution in (*network.vision.stem, network.vision.patches):
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    network.vision.positions.normal_(std=0.5)
    if network.vision.cameras is not None:
        network.vision.cameras.weight.normal_(std=0.5)
    # Gates start open: with π0.5's zeros, no gradient would reach the prefix at first.
    network.modulator.weight.zero_()
    network.modulator.bias.zero_().view(-1, 3, config.expert_width)[:, 2] = 1
    network.embedding.weight.normal_(std=config.width**-0.5)

    # A state token is a fixed, smooth function of its value, so near bins mean near things from the start.
    states = network.embedding.weight[first_state_token:].view(-1, STATE_BINS, config.width)
    value = torch.linspace(-1, 1, STATE_BINS)[:, None]
    angles = value * torch.tensor([3.0, 7.0])
    basis = torch.cat([torch.full_like(value, 0.5), 1.3 * value, 0.4 * angles.sin(), 0.4 * angles.cos()], 1)
    states.copy_(basis @ torch.randn(len(states), basis.shape[1], config.width) * config.width**-0.5)
    return network
