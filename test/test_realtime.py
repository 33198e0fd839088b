"""Real-time chunking, against PI's and LeRobot's samplers and through the public API."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from pi05_ros import Continuation, Pi05Error
from pi05_ros.engines.engine import Engine
from pi05_ros.evaluation.lockstep import run_home
from pi05_ros.evaluation.scores import Trial, summarise
from pi05_ros.model.fades import prefix_weights
from pi05_ros.model.flow import make_schedule
from pi05_ros.model.realtime import sample_guided

ELBOW, GRIPPER, BASE_X = 2, 6, 14


@pytest.fixture(scope="module")
def rtc(golden_folder):
    return dict(np.load(golden_folder / "rtc.npz"))


@pytest.mark.parametrize("fade", ["zeros", "ones", "linear", "exp"])
def test_prefix_weights(rtc, fade):
    for index, case in enumerate(rtc["weight_cases"].tolist()):
        np.testing.assert_allclose(prefix_weights(*case, fade), rtc[f"weights_{fade}_{index}"], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "method", "fade", "end"),
    [
        ("pi_guided_exp", "jacobian", "exp", 25),
        ("lerobot_guided_default", "guided", "linear", 25),
        ("lerobot_trained", "pinned", "zeros", 25),
    ],
)
@pytest.mark.parametrize("sample", [0, 1])
def test_the_engine_continues_as_the_references_do(
    golden, golden_network, engine_inputs, rtc, name, method, fade, end, sample
):
    previous = rtc["prev_chunk"][sample].copy()
    if method == "guided":
        previous[27:] = previous[:, 6:] = 0  # LeRobot was given only this much, and padded it
    weights = np.tile(prefix_weights(4, end, 50, fade)[:, None], 32)
    noise = golden["noise"][sample].numpy()
    chunk = Engine(golden_network).actions(*engine_inputs(sample), noise, (method, previous, weights))
    np.testing.assert_allclose(chunk, rtc[name][sample], atol=5e-4)


def test_guidance_without_the_jacobian_at_pi_s_settings(golden, golden_network, cache, rtc):
    weights = torch.from_numpy(prefix_weights(4, 25, 50, "exp"))[:, None]
    schedule, previous = make_schedule(golden_network, 10), torch.from_numpy(rtc["prev_chunk"])
    chunk = sample_guided(golden_network, cache, golden["noise"], schedule, previous, weights, 5.0)
    np.testing.assert_allclose(chunk, rtc["lerobot_guided_exp"], atol=5e-4)


def test_padding_after_a_short_remainder_carries_no_weight(policy):
    _, _, weights = Continuation(np.ones((3, 18)), 2, "guided").prepare(policy.spec, policy.config, np.zeros(15))
    assert weights[:3, :18].all()
    assert not weights[3:].any()
    assert not weights[:, 18:].any()


def test_the_remainder_is_anchored_to_the_new_state_but_grippers_and_base_are_not(policy):
    _, previous, _ = Continuation(np.full((1, 18), 0.07), 1).prepare(policy.spec, policy.config, np.full(15, 0.05))
    offsets = policy.spec.action_range.unnormalise(previous[0, :18])
    np.testing.assert_allclose(offsets[[ELBOW, GRIPPER, BASE_X]], [0.02, 0.07, 0.07], atol=1e-5)


@pytest.mark.parametrize(
    ("trained", "delay", "method", "held"), [(0, 4, "guided", 4), (10, 4, "pinned", 5), (10, 12, "guided", 12)]
)
def test_auto_pins_only_what_the_checkpoint_was_trained_for(policy, trained, delay, method, held):
    spec = replace(policy.spec, max_pinned_steps=trained)
    chosen, _, weights = Continuation(np.zeros((40, 18)), delay).prepare(spec, policy.config, np.zeros(15))
    assert (chosen, (weights[:, 0] == 1).sum()) == (method, held)


@pytest.mark.parametrize("method", ["guided", "jacobian", "pinned"])
def test_a_continued_chunk_starts_nearer_the_old_one(policy, observation, method):
    old = policy.act(observation, "move left", policy.noise(0))
    fresh, continued = (
        policy.act(observation, "move right", policy.noise(1), continuation)
        for continuation in (None, Continuation(old, 10, method))
    )
    assert np.abs(continued - old)[:10].mean() < np.abs(fresh - old)[:10].mean() * (1 if method == "jacobian" else 0.2)


@pytest.mark.parametrize(
    ("continuation", "cause"),
    [
        (Continuation(np.zeros((5, 14)), 1), r"\(steps, 18\)"),
        (Continuation(np.full((5, 18), np.nan), 1), "finite"),
        (Continuation(np.zeros((5, 18)), 1, "glued"), "not one of: auto"),
    ],
)
def test_a_bad_continuation_is_refused(policy, observation, continuation, cause):
    with pytest.raises(Pi05Error, match=cause):
        policy.act(observation, "move left", continuation=continuation)


def test_under_delay_chunks_join_that_otherwise_jump():
    joined = summarise([run_home(Trial(delay_s=0.2), seed) for seed in range(90_000, 90_005)])
    naive = run_home(Trial(delay_s=0.2, chunking="naive"), 90_000)
    assert joined["progress"] >= 0.7
    assert joined["seam_peak"] <= 1.2 * joined["inside_peak"] < naive.seam_peak
