import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

from pi05_ros import Observation, Pi05Error, Policy
from pi05_ros.paths import resource
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.images import letterbox
from pi05_ros.policy.normalisation import MIN_RANGE, Quantiles
from pi05_ros.policy.prompts import prompt_text, state_bins
from pi05_ros.policy.tokenizers import SentencePieceTokenizer
from pi05_ros.robot.description import load_robot


@pytest.fixture(scope="module")
def preprocess(golden_folder):
    return np.load(golden_folder / "preprocess.npz")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(resource("models", "nano"), tmp_path / "model")


@pytest.mark.parametrize("size", ["640x480", "320x568", "131x97"])
def test_images_are_resized_as_openpi_does(preprocess, size):
    np.testing.assert_array_equal(letterbox(preprocess[f"image_{size}"], 224), preprocess[f"resized_openpi_{size}"])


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


def test_prompts_are_openpi_s(golden_folder):
    tokenizer = SentencePieceTokenizer(golden_folder / "tokenizer.model")
    cases = [case for case in json.loads((golden_folder / "prompts.json").read_bytes()) if case["task"].strip()]
    cases = [case for case in cases if case["state"] is not None and len(case["openpi_token_ids"]) < 200]
    assert len(cases) >= 3
    for case in cases:
        bins = state_bins(case["state"])
        assert [prompt_text(case["task"], bins, "Action")] == case["openpi_encoded_strings"]
        assert tokenizer.prompt(case["task"], bins, "Action") == case["openpi_token_ids"]


def test_the_bundled_model_is_under_ten_megabytes():
    assert sum(path.stat().st_size for path in resource("models", "nano").iterdir()) < 10_000_000


def test_the_documented_calls(policy, observation):
    subtask = policy.subtask(observation, "clean the kitchen")
    assert subtask in ("pick up the cup", "pick up the bowl")
    chunk = policy.act(observation, subtask)
    assert (chunk.shape, policy.engine) == ((50, 18), "torch")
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


def test_the_model_refuses_a_robot_it_was_not_trained_for(robot):
    with pytest.raises(Pi05Error, match="trained for the robot 'sim', and cannot drive 'sim19'"):
        Policy.load(robot=load_robot("sim19"))
    with pytest.raises(Pi05Error, match="cannot drive 'lookalike'"):
        Policy.load(robot=robot.model_copy(update={"name": "lookalike"}))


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
    Checkpoint(tmp_path, golden_network.config, policy.spec, tokenizer).save(golden_network)
    chunk = Policy.load(tmp_path).act(observation, "wipe the täble")
    assert chunk.shape == (50, 18)
    assert np.isfinite(chunk).all()
