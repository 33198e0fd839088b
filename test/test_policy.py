import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

from pi05_ros import Observation, Pi05Error, Policy
from pi05_ros.paths import resource
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.formats.own import save_own
from pi05_ros.policy.images import letterbox
from pi05_ros.policy.normalisation import MIN_RANGE, Quantiles
from pi05_ros.policy.prompts import prompt_text, state_bins
from pi05_ros.policy.tokenizers import SentencePieceTokenizer, read_tokenizer
from pi05_ros.robot.description import load_robot
from pi05_ros.runtime.binding import Binding


@pytest.fixture(scope="module")
def preprocess(golden_folder):
    return np.load(golden_folder / "preprocess.npz")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(resource("models", "nano"), tmp_path / "model")


@pytest.mark.parametrize("size", ["640x480", "320x568", "131x97"])
def test_images_are_resized_as_openpi_does(preprocess, size):
    np.testing.assert_array_equal(letterbox(preprocess[f"image_{size}"], 224), preprocess[f"resized_openpi_{size}"])


@pytest.mark.parametrize("size", ["640x480", "320x568", "131x97"])
def test_images_are_resized_as_lerobot_does(preprocess, size):
    resized = letterbox(preprocess[f"image_{size}"], 224, "lerobot") / 127.5 - 1
    np.testing.assert_allclose(resized, preprocess[f"resized_lerobot_{size}"], atol=1e-4)


@pytest.mark.parametrize(("family", "padding"), [("openpi", -1), ("lerobot", -1), ("lerobot_0_4", -3)])
def test_a_white_frame_is_centred_between_bars(family, padding):
    boxed = letterbox(np.full((480, 640, 3), 255, np.uint8), 224, family) / 127.5 - 1
    np.testing.assert_allclose(
        boxed, np.broadcast_to(np.repeat([padding, 1, padding], [28, 168, 28])[:, None, None], boxed.shape), atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "epsilon"), [("quantile_lerobot", 0), ("meanstd_lerobot", 1e-8), ("meanstd_openpi", 1e-6)]
)
def test_values_are_normalised_as_each_family_does(preprocess, name, epsilon):
    if "quantile" in name:
        quantiles = Quantiles(tuple(preprocess["q01"].tolist()), tuple(preprocess["q99"].tolist()), epsilon)
    else:
        quantiles = Quantiles.of_moments(preprocess["mean"].tolist(), preprocess["std"].tolist(), epsilon)
    np.testing.assert_allclose(quantiles.normalise(preprocess["norm_in"]), preprocess[f"norm_{name}"], 1e-3, 1e-5)
    restored = quantiles.unnormalise(preprocess["unnorm_in"][:, :6])
    np.testing.assert_allclose(restored, preprocess[f"unnorm_{name}"][:, :6], atol=1e-5)


def test_values_are_normalised_as_openpi_does(preprocess):
    quantiles = Quantiles(tuple(preprocess["q01"].tolist()), tuple(preprocess["q99"].tolist()))
    np.testing.assert_allclose(
        quantiles.normalise(preprocess["norm_in"]), preprocess["norm_quantile_openpi"], 1e-3, 1e-5
    )
    restored = quantiles.unnormalise(preprocess["unnorm_in"][:, :6])
    np.testing.assert_allclose(restored, preprocess["unnorm_quantile_openpi"][:, :6], atol=1e-5)


def test_a_joint_that_never_moved_still_gets_a_range():
    quantiles = Quantiles.fit(np.full((10, 1), 0.3))
    assert (*quantiles.q01, *quantiles.q99) == pytest.approx((0.3 - MIN_RANGE / 2, 0.3 + MIN_RANGE / 2))


@pytest.mark.parametrize("file", ["tokenizer.model", "lerobot/tokenizer/tokenizer.json"])
def test_prompts_are_the_references(golden_folder, file):
    tokenizer = read_tokenizer(golden_folder / file)
    cases = [case for case in json.loads((golden_folder / "prompts.json").read_bytes()) if case["task"].strip()]
    cases = [case for case in cases if len(case["openpi_token_ids"]) < 200]
    assert {case["state"] is None for case in cases} == {True, False}
    for case in cases:
        bins = None if case["state"] is None else state_bins(case["state"])
        assert tokenizer.prompt(case["task"], bins, "Action") == case["openpi_token_ids"]
        if bins is not None:
            assert {prompt_text(case["task"], bins, "Action")} == {
                *case["openpi_encoded_strings"],
                case["lerobot_prompt"],
            }
            padded = np.pad(bins, (0, 32 - len(bins)), constant_values=128)
            assert prompt_text(case["task"], padded, "Action") == case["lerobot_0_4_prompt"]
    assert not {0, 1, 2} & set(tokenizer.encode("a </s> <s> <pad> b"))


@pytest.mark.parametrize("text", ["wipe the täble 🧽", "first this\nthen that", "a, State: 1;"])
def test_a_prompt_always_ends_with_the_whole_state(golden_folder, golden_network, policy, text):
    tokenizer = SentencePieceTokenizer(golden_folder / "tokenizer.model")
    checkpoint, bins = Checkpoint(golden_folder, golden_network.config, policy.spec, tokenizer), np.arange(19) * 13
    ending = f"State: {' '.join(map(str, bins))};\nAction:"
    assert tokenizer.decode(checkpoint.prompt(text, bins, "Action")).endswith(ending)
    for long in (text * 30, "x" * 5000):
        with pytest.raises(Pi05Error, match="but the limit is"):
            checkpoint.prompt(long, bins, "Action")


def test_the_bundled_model_is_under_ten_megabytes():
    assert sum(path.stat().st_size for path in resource("models", "nano").iterdir()) < 10_000_000


def test_the_documented_calls(policy, observation):
    subtask = policy.subtask(observation, "clean the kitchen")
    assert subtask in ("pick up the cup", "pick up the bowl")
    chunk = policy.act(observation, subtask)
    assert (chunk.shape, policy.engine) == ((50, 18), "onnx")
    np.testing.assert_allclose(chunk[0, :6], observation.state[:6], atol=0.1)


def test_a_chunk_depends_only_on_its_inputs(policy, observation):
    first = policy.act(observation, "pick up the cup", policy.noise(1))
    assert not np.array_equal(first, policy.act(observation, "pick up the cup", policy.noise(2)))
    shuffled = Observation(dict(reversed(observation.images.items())), observation.state.tolist())
    np.testing.assert_array_equal(first, policy.act(shuffled, " Pick up the CUP!\n", policy.noise(1)))


def test_the_low_level_does_not_see_the_rear_camera(policy, observation):
    front = replace(observation, images={name: image for name, image in observation.images.items() if name != "rear"})
    np.testing.assert_array_equal(*(policy.act(seen, "move left", policy.noise(0)) for seen in (front, observation)))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"state": np.zeros(14)}, r"shape \(14,\), but the model takes 15"),
        ({"state": np.full(15, np.nan)}, "left_shoulder_yaw is not finite"),
        ({"state": "abc"}, "must be numbers"),
        ({"images": {}}, "none of the cameras"),
        ({"images": {"frnot": np.zeros((8, 8, 3), np.uint8)}}, "'frnot' is not one of: front"),
        ({"images": {"front": np.zeros((8, 8, 3))}}, "uint8"),
        ({"images": {"front": np.zeros((3, 8, 8), np.uint8)}}, "height, width, 3"),
        ({"images": {"front": np.zeros((0, 8, 3), np.uint8)}}, "sides"),
    ],
)
def test_a_bad_observation_is_refused(policy, observation, changes, cause):
    with pytest.raises(Pi05Error, match=cause):
        policy.act(replace(observation, **changes), "move left")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("?!", "no words"),
        ("pick up the knife", "'knife'"),
        ("cup " * 300, "tokens"),
        ("x" * 5000, "2000"),
    ],
    ids=lambda text: text[:12],
)
def test_text_that_the_model_cannot_take_is_refused(policy, observation, text, cause):
    with pytest.raises(Pi05Error, match=cause):
        policy.act(observation, text)


def test_the_model_refuses_a_robot_it_was_not_trained_for(policy, robot):
    with pytest.raises(Pi05Error, match="trained for the robot 'sim', and cannot drive 'sim19'"):
        Binding(policy.spec, load_robot("sim19"))
    with pytest.raises(Pi05Error, match="cannot drive 'lookalike'"):
        Binding(policy.spec, robot.model_copy(update={"name": "lookalike"}))


@pytest.mark.parametrize("setting", ["engine", "device", "dtype"])
def test_an_unknown_setting_lists_the_choices(setting):
    with pytest.raises(Pi05Error, match=f"{setting} 'fast' is not one of: auto"):
        Policy.load(**{setting: "fast"})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda tensors: tensors.pop("time_in.bias"), "lack tensor time_in.bias"),
        (lambda tensors: tensors.update(extra=tensors["time_in.bias"].clone()), "unknown tensor extra"),
        (lambda tensors: tensors.update(final_scale=tensors["final_scale"][:5]), "final_scale has shape"),
        (lambda tensors: tensors["final_scale"].fill_(np.nan), "final_scale is not finite"),
    ],
)
def test_damaged_weights_name_the_tensor(folder, damage, cause):
    tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    damage(tensors)
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(Pi05Error, match=cause):
        Policy.load(folder)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "words.json"])
def test_a_truncated_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:50])
    with pytest.raises(Pi05Error, match=name):
        Policy.load(folder)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "words.json", "robot.yaml"])
def test_a_pickle_or_random_bytes_are_refused_unread(folder, name):
    trap = f"cos\nmkdir\n(V{folder}/sprung\ntR.".encode()
    for content in (trap, np.random.default_rng(0).bytes(500)):
        (folder / name).write_bytes(content)
        with pytest.raises(Pi05Error, match=name):
            load_robot(folder / name) if name == "robot.yaml" else Policy.load(folder)
    assert not (folder / "sprung").exists()


def test_a_later_format_is_refused_by_its_version(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"format_version": 2}))
    with pytest.raises(Pi05Error, match="format version 2"):
        Policy.load(folder)


def test_a_checkpoint_with_pi05_s_own_architecture_and_tokenizer_is_served(
    tmp_path, golden_folder, golden_network, policy, observation
):
    tokenizer = SentencePieceTokenizer(golden_folder / "tokenizer.model")
    save_own(Checkpoint(tmp_path, golden_network.config, policy.spec, tokenizer), golden_network.state_dict())
    chunk = Policy.load(tmp_path, engine="torch").act(observation, "wipe the täble")
    assert chunk.shape == (50, 18)
    assert np.isfinite(chunk).all()
