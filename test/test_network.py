"""The network against openpi's outputs. Each sample has one masked camera, which we drop."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from pi05_ros.model.config import SIZES
from pi05_ros.model.flow import flow_error, flow_times, make_schedule, sample_actions
from pi05_ros.model.network import Cache
from pi05_ros.model.weights import empty_network
from pi05_ros.policy.formats.names import open_weights


def close(actual, expected, tolerance):
    torch.testing.assert_close(torch.as_tensor(actual), expected, atol=tolerance, rtol=0)


def test_image_embeddings(golden, image_tokens):
    close(image_tokens, golden["image_embeddings"].reshape(image_tokens.shape), 2e-5)


def test_prefix_hidden_states_and_next_token(golden, golden_network, prefix_inputs):
    hidden, cache = golden_network.prefix(*prefix_inputs)
    close(hidden[cache.valid], golden["prefix_hidden"][golden["prefix_mask"]], 1e-4)
    close(golden_network.logits(hidden[[0, 1], cache.valid.sum(1) - 1]), golden["next_token_logits"], 5e-5)


def test_cached_decoding(golden, golden_network, cache):
    tokens = golden["continuation_tokens"].long()
    close(golden_network.decode(tokens, cache)[0], golden["continuation_logits"], 5e-5)
    logits = []
    for token in tokens.T:
        step, keys, values = golden_network.decode(token[:, None], cache)
        valid = cache.context(1, causal=True).visible[:, 0]
        cache = Cache(torch.cat([cache.keys, keys], 2), torch.cat([cache.values, values], 2), valid)
        logits.append(step[:, 0])
    close(torch.stack(logits, 1), golden["continuation_logits"], 5e-5)


def test_the_causal_pass_that_trains_gives_the_decoded_logits(golden, golden_network, prefix_inputs):
    images, tokens, valid = prefix_inputs
    answer = torch.ones(2, 6, dtype=torch.bool)
    tokens = torch.cat([tokens, golden["continuation_tokens"].long()], 1)
    causal = torch.cat([torch.zeros_like(valid), answer], 1)
    hidden, _ = golden_network.prefix(images, tokens, torch.cat([valid, answer], 1), causal)
    close(golden_network.logits(hidden[:, -6:]), golden["continuation_logits"], 5e-5)


def test_time_condition_and_velocity(golden, golden_network, cache):
    time = golden["time"][:, None]
    close(golden_network.time_condition(golden["time"]), golden["time_cond"], 5e-5)  # JAX rounds its angles to float32
    context = golden_network.expert_context(cache)
    velocity = golden_network.flow_step(golden["x_t"], time, golden_network.modulation(time), context)
    close(velocity, golden["velocity"], 1.5e-4)
    per_token = golden_network.modulation(time.expand(2, 50))
    close(golden_network.flow_step(golden["x_t"], time, per_token, context), golden["velocity"], 1.5e-4)


@pytest.mark.parametrize(("steps", "name"), [(10, "actions"), (3, "actions_3_steps")])
def test_sampled_actions(golden, golden_network, cache, steps, name):
    actions = sample_actions(golden_network, cache, golden["noise"], make_schedule(golden_network, steps))
    close(actions, golden[name], 2e-4)


def test_flow_loss(golden, golden_network, cache):
    error = flow_error(
        golden_network, cache, golden["loss_actions"], golden["loss_noise"], golden["loss_time"][:, None]
    )
    close(error.square().mean(-1), golden["loss"], 1.5e-4)


def test_training_times_have_the_beta_distribution_s_moments():
    times = flow_times(np.random.default_rng(0).random(100_000))
    assert times.mean() == pytest.approx(0.6, abs=0.005)
    assert times.var() == pytest.approx(1.5 / (2.5**2 * 3.5), abs=0.002)


@pytest.mark.parametrize("family", ["openpi_pytorch", "lerobot", "lerobot_v071"])
def test_the_full_size_has_the_references_tensor_shapes(golden_folder, family):
    shapes = json.loads((golden_folder / "shapes" / f"{family}.json").read_text())["tensors"]
    store = SimpleNamespace(path=family, shapes={name: tuple(shape) for name, shape in shapes.items()})
    assert open_weights(store, None)[0] == SIZES["full"]
    ours = empty_network(SIZES["full"]).state_dict()
    assert sum(tensor.numel() for tensor in ours.values()) == 3_353_433_872
