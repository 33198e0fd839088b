"""Each engine against the reference outputs, and against plain float32 on fresh random inputs."""

import copy
import itertools
import threading
import time

import numpy as np
import onnxruntime
import pytest
import torch

from pi05_ros import Continuation, Pi05Error, Policy
from pi05_ros.cli import main
from pi05_ros.engines import choice
from pi05_ros.engines.choice import build_engine, random_inputs, relative_rms
from pi05_ros.engines.cpu_ops import CpuOps
from pi05_ros.engines.engine import Engine
from pi05_ros.engines.quantised import QuantisedLinear
from pi05_ros.model.config import SIZES
from pi05_ros.model.ops import Ops
from pi05_ros.model.weights import empty_network, random_network
from pi05_ros.runtime.arrivals import Arrivals

NANO = SIZES["nano"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def build(network, engine="torch", device="cpu", dtype="float32"):
    return build_engine(network.config, lambda to, on: copy.deepcopy(network).cast(to).to(on), engine, device, dtype)


def written(engine, *inputs):
    return list(itertools.chain.from_iterable(engine.write(*inputs)))


@pytest.fixture(scope="module")
def talkative():
    """With small embeddings, a random network does not just repeat its last token."""
    network = random_network(NANO, torch.float32, "cpu")
    network.embedding.weight.data *= 0.05
    return network


@pytest.mark.parametrize("bucket", [1, 64])
@pytest.mark.parametrize("sample", [0, 1])
def test_the_reference_outputs_come_at_any_padding(golden, golden_network, engine_inputs, bucket, sample):
    engine = Engine(golden_network, text_bucket=bucket)
    actions = engine.actions(*engine_inputs(sample), golden["noise"][sample].numpy())
    np.testing.assert_allclose(actions, golden["actions"][sample], atol=2e-4)
    assert written(engine, *engine_inputs(sample))[0] == golden["next_token_logits"][sample].argmax()


@pytest.mark.parametrize("bucket", [1, 64])
def test_padding_drafts_and_action_passes_between_change_no_text(talkative, bucket):
    *prompt, noise = random_inputs(NANO, np.random.default_rng(0), 2, 64)
    engine, plain = Engine(talkative, text_bucket=bucket), written(Engine(talkative), *prompt)
    assert len(plain) == 32
    assert len(set(plain)) > 3
    for right, draft in ((0, [5, 6]), (4, [*plain[:4], 5, *plain[5:9]]), (9, plain[:9]), (31, plain * 2)):
        passes = []
        for tokens in engine.write(*prompt, draft):
            passes.append(tokens)
            if len(passes) < 5:
                engine.actions(*prompt, noise)
        assert passes == [[], [], plain[: right + 1], *([token] for token in plain[right + 1 :])]


def test_warming_up_meets_every_shape_that_a_prompt_can_have(monkeypatch, talkative):
    engine, shapes = Engine(talkative, text_bucket=64), set()

    def run(function, *inputs):
        shapes.add((function, *(tensor.shape for tensor in inputs)))
        return function(*inputs)

    monkeypatch.setattr(engine, "_run", run)
    engine.warm_up([2, 3], [4])
    warmed, images, noise = set(shapes), np.zeros((4, 128, 128, 3), np.uint8), np.zeros((50, 32), np.float32)
    for length, cameras in itertools.product((2, 64, 65, 200), (2, 3)):
        engine.actions(images[:cameras], range(cameras), [7] * length, noise, ("guided", noise, noise))
        written(engine, images, range(4), [7] * length, [3] * length)
    assert shapes == warmed


@pytest.mark.parametrize(
    ("engine", "device", "dtype", "limit"),
    [
        ("onnx", "cpu", "float32", 1e-4),
        ("torch", "cpu", "bfloat16", 0.01),
        ("torch", "cpu", "int8", 0.02),
        ("torch", "cpu", "fp8", 0.03),
        pytest.param("torch", "cuda", "bfloat16", 0.01, marks=needs_gpu),
        pytest.param("triton", "cuda", "bfloat16", 0.01, marks=needs_gpu),
    ],
)
def test_an_engine_stays_near_plain_float32(golden_network, engine, device, dtype, limit):
    fast, plain, rng = build(golden_network, engine, device, dtype), Engine(golden_network), np.random.default_rng(1)
    assert (fast.name, fast.warning) == (engine, "")
    for cameras, length, method in ((1, 1, None), (4, 200, "pinned"), (2, 37, "guided")):
        inputs = random_inputs(plain.config, rng, cameras, length)
        previous = method and (method, inputs[3] / 2, np.tile(np.arange(50)[:, None] < 7, 32).astype(np.float32))
        assert relative_rms(fast.actions(*inputs, previous), plain.actions(*inputs, previous)) < limit
    if dtype == "float32":
        assert written(fast, *inputs[:3], [5, 6]) == written(plain, *inputs[:3])


@pytest.mark.parametrize("dtype", [None, torch.int8])
def test_gating_in_blocks_changes_nothing(dtype):
    torch.manual_seed(0)
    x, linear = torch.randn(1, 500, 32), torch.nn.Linear(32, 2 * 2500, bias=False).requires_grad_(False)
    layer = QuantisedLinear(linear, dtype) if dtype else linear
    torch.testing.assert_close(CpuOps().gated(x, layer), Ops().gated(x, layer))


def test_weights_that_are_bound_as_a_wide_network_s_give_the_same(monkeypatch, golden_network):
    monkeypatch.setattr("pi05_ros.engines.onnx.runtime.is_narrow", lambda _: False)
    engine = build(golden_network, "onnx")
    assert (engine.name, choice.disagreement(engine, Engine(golden_network)) < 1e-4) == ("onnx", True)


def test_the_bundled_model_is_the_same_on_both_engines(policy, observation):
    plain = Policy.load(engine="torch", device="cpu")
    assert (policy.engine, plain.engine) == ("onnx", "torch")
    for previous in ("", "done", plain.subtask(observation, "clean the kitchen")):
        assert policy.subtask(observation, "clean the kitchen", previous) == plain.subtask(
            observation, "clean the kitchen"
        )
    np.testing.assert_allclose(*(it.act(observation, "move left", it.noise(0)) for it in (policy, plain)), atol=1e-4)


def test_an_engine_asked_for_by_name_is_never_swapped(observation):
    with pytest.raises(Pi05Error, match="only on the engine torch, not on onnx"):
        Policy.load(engine="onnx", device="cpu").act(
            observation, "move left", continuation=Continuation(np.zeros((5, 18)), 1, "jacobian")
        )
    for settings, cause in (
        ({"engine": "triton"}, "needs the triton package, an NVIDIA GPU"),
        ({"engine": "tensorrt"}, "needs an NVIDIA GPU"),
        ({"engine": "onnx", "dtype": "bfloat16"}, "only float32"),
    ):
        with pytest.raises(Pi05Error, match=cause):
            Policy.load(device="cpu", **settings)


@pytest.mark.parametrize(
    ("gated", "cause"),
    [
        (lambda x, linear: -Ops().gated(x, linear), "% away from the plain path"),
        (lambda x, linear: Ops().gated(x, linear) * np.nan, "nan% away"),
        (lambda x, linear: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_an_engine_that_fails_its_check_gives_way_and_says_why(monkeypatch, caplog, talkative, gated, cause):
    broken = Ops()
    broken.gated = gated
    monkeypatch.setattr(choice, "_fast_engine", lambda name, network, *_: Engine(network, name, network.using(broken)))
    engine, inputs = build(talkative, "onnx"), random_inputs(NANO, np.random.default_rng(0), 1, 5)
    assert engine.name == "torch"
    assert cause in engine.warning
    assert engine.warning in caplog.text
    np.testing.assert_array_equal(engine.actions(*inputs), Engine(talkative).actions(*inputs))


def test_exported_graphs_stand_alone(tmp_path, policy, capsys):
    assert main(["export", "--out", str(tmp_path / "out")]) == 0
    assert main(["export", "--out", str(tmp_path / "out")]) == 1
    assert "already exists" in capsys.readouterr().err
    session = {path.stem: onnxruntime.InferenceSession(path) for path in (tmp_path / "out").glob("*.onnx")}
    images, slots, tokens, noise = random_inputs(policy.config, np.random.default_rng(0), 2, 9)
    (seen,) = session["vision"].run(None, {"images": images.astype(np.float32), "slots": np.array(slots)})
    text = {"tokens": np.array([tokens]), "text_valid": np.ones((1, 9), bool)}
    cache = dict(
        zip(("keys", "values", "valid"), session["prefix"].run(None, {"image_tokens": seen} | text), strict=True)
    )
    x, schedule = noise[None], np.load(tmp_path / "out" / "schedule.npz")
    for time_, modulation in zip(schedule["times"], schedule["modulations"], strict=True):
        inputs = {"noisy": x, "time": time_, "modulation": modulation.repeat(10, 3)}
        x = x - session["flow_step"].run(None, inputs | cache)[0] / 10
    np.testing.assert_allclose(x[0], policy._engine.actions(images, slots, tokens, noise), atol=1e-4)
    assert session["decode"].run(None, {"tokens": np.array([[3]])} | cache)[0].shape == (1, 1, policy.config.vocabulary)


def test_no_full_size_pass_reads_a_value_back_to_the_host():
    """Meta tensors have no values, so any such read, which would break a CUDA graph, raises."""
    engine = Engine(empty_network(SIZES["full"], torch.bfloat16))
    with torch.device("meta"):
        images, slots, tokens = torch.empty(3, 224, 224, 3), torch.arange(3), torch.arange(128)[None]
        for method in ("guided", "pinned"):
            (chunk,) = engine._action_pass(method, images, slots, tokens, tokens > 0, *torch.empty(3, 50, 32))
            assert (chunk.shape, chunk.dtype) == ((50, 32), torch.float32)
        cache = engine._prefix_pass(*engine._vision_pass(images, slots), tokens, tokens > 0)
        assert engine._decode_pass(tokens[:, :32], slots[:1], *cache)[0].shape == (32,)


def test_a_pass_waits_for_a_brisk_camera_s_next_frame_but_not_for_a_silent_one(monkeypatch):
    monkeypatch.setattr("pi05_ros.runtime.arrivals._LONGEST_WAIT_S", 600)
    arrivals = Arrivals(["brisk", "silent"])
    arrivals.note("brisk"), arrivals.note("brisk")
    time.sleep(0.02)
    threading.Timer(0.05, arrivals.note, ["brisk"]).start()
    arrivals.wait(["brisk", "silent"])
    assert arrivals.counts == {"brisk": 3, "silent": 0}
