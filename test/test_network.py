"""The network against openpi's outputs. Each sample has one masked camera, which we drop."""

import copy
import json

import numpy as np
import pytest
import torch

from pi05_ros.engines.torch_engine import TorchEngine
from pi05_ros.model.config import SIZES
from pi05_ros.model.flow import flow_error, make_schedule, sample_actions, sample_times
from pi05_ros.model.weights import empty_network, random_network
from pi05_ros.policy.openpi_weights import pack


def close(actual, expected, tolerance):
    torch.testing.assert_close(torch.as_tensor(actual), expected, atol=tolerance, rtol=0)


def test_image_embeddings(golden, image_tokens):
    close(image_tokens, golden["image_embeddings"].reshape(image_tokens.shape), 2e-5)


def test_prefix_hidden_states_and_next_token(golden, golden_network, prefix_inputs):
    hidden, cache = golden_network.prefix(*prefix_inputs)
    close(hidden[cache.valid], golden["prefix_hidden"][golden["prefix_mask"]], 1e-4)
    close(golden_network.logits(hidden[[0, 1], cache.valid.sum(1) - 1]), golden["next_token_logits"], 5e-5)


def test_cached_decoding(golden, golden_network, cache):
    slots = cache.valid.shape[1]
    roomy = cache.padded(slots + 6)
    tokens = golden["continuation_tokens"].long().T
    logits = [golden_network.decode(token, roomy, torch.tensor([slots + i])) for i, token in enumerate(tokens)]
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
    times = sample_times(100_000, torch.Generator().manual_seed(0))
    assert times.mean() == pytest.approx(0.6, abs=0.005)
    assert times.var() == pytest.approx(1.5 / (2.5**2 * 3.5), abs=0.002)


@pytest.mark.parametrize("bucket", [1, 64])
@pytest.mark.parametrize("sample", [0, 1])
def test_the_engine_gives_the_reference_actions_at_any_padding(golden, golden_network, engine_inputs, bucket, sample):
    actions = TorchEngine(golden_network, bucket).actions(*engine_inputs(sample), golden["noise"][sample].numpy())
    close(actions, golden["actions"][sample], 2e-4)


def test_decoded_text_ignores_padding_and_interleaved_action_passes(golden, golden_network, engine_inputs):
    inputs = engine_inputs(0)
    plain = list(TorchEngine(golden_network).write(*inputs))
    engine, padded = TorchEngine(golden_network, 64), []
    for token in engine.write(*inputs):
        padded.append(token)
        if len(padded) < 3:
            engine.actions(*engine_inputs(1), golden["noise"][1].numpy())
    assert padded == plain
    assert plain[0] == golden["next_token_logits"][0].argmax()


def test_warming_up_meets_every_shape_that_a_prompt_can_have(monkeypatch):
    engine, shapes = TorchEngine(random_network(SIZES["nano"], torch.float32, "cpu"), 64), set()

    def run(function, *inputs):
        shapes.add((function, *(tensor.shape for tensor in inputs)))
        return function(*inputs)

    monkeypatch.setattr(engine, "_run", run)
    engine.warm_up(3, 4)
    warmed, images, noise = set(shapes), np.zeros((4, 128, 128, 3), np.uint8), np.zeros((50, 32), np.float32)
    for length in (2, 20, 64, 65, 200):
        engine.actions(images[:3], range(3), [7] * length, noise, ("guided", noise, noise))
        list(engine.write(images, range(4), [7] * length))
    assert shapes == warmed


def test_bfloat16_stays_near_float32(golden, golden_network, engine_inputs):
    engine = TorchEngine(copy.deepcopy(golden_network).cast(torch.bfloat16))
    actions, expected = (
        engine.actions(*engine_inputs(0), golden["noise"][0].numpy()),
        golden["actions"][0].numpy(),
    )
    assert np.linalg.norm(actions - expected) < 0.01 * np.linalg.norm(expected)


def test_the_full_size_has_openpi_s_tensor_shapes(golden_folder):
    shapes = json.loads((golden_folder / "full_size_shapes.json").read_text())["tensors"]
    theirs = pack(SIZES["full"], {name: torch.empty(shape, device="meta") for name, shape in shapes.items()})
    ours = empty_network(SIZES["full"]).state_dict()
    assert {name: tensor.shape for name, tensor in ours.items()} == {name: t.shape for name, t in theirs.items()}
    assert sum(tensor.numel() for tensor in ours.values()) == 3_353_433_872


def test_no_full_size_pass_reads_a_value_back_to_the_host():
    """Meta tensors have no values, so any such read, which would break a CUDA graph, raises."""
    engine = TorchEngine(empty_network(SIZES["full"], torch.bfloat16), text_bucket=64)
    inputs = [
        tensor.to("meta") for tensor in engine._inputs(np.zeros((3, 224, 224, 3), np.uint8), [0, 1, 2], [5] * 100)
    ]
    (chunk,) = engine._action_pass("guided", *inputs, *torch.empty(3, 50, 32, device="meta"))
    assert (chunk.shape, chunk.dtype) == ((50, 32), torch.float32)
    before = engine._prefill_pass(*inputs)
    assert [tensor.shape for tensor in engine._decode_pass(*before)] == [tensor.shape for tensor in before]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_graphs_agree_with_the_cpu():
    cpu, gpu = (TorchEngine(random_network(SIZES["nano"], torch.float32, device)) for device in ("cpu", "cuda"))
    gpu.warm_up(3, 3)
    rng = np.random.default_rng(0)
    for length in (10, 70, 10):
        inputs = (
            rng.integers(256, size=(3, 128, 128, 3), dtype=np.uint8),
            [0, 1, 2],
            rng.integers(99, size=length).tolist(),
        )
        noise = rng.standard_normal((50, 32), np.float32)
        np.testing.assert_allclose(gpu.actions(*inputs, noise), cpu.actions(*inputs, noise), atol=0.02)
        assert list(gpu.write(*inputs))[:4] == list(cpu.write(*inputs))[:4]
