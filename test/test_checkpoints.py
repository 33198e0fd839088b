"""openpi's and LeRobot's checkpoints, through the public API."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorstore
import torch
from safetensors.torch import load_file, save_file

from pi05_ros import Continuation, Observation, Pi05Error, Policy
from pi05_ros.paths import resource
from pi05_ros.policy.formats.orbax import OrbaxFolder
from pi05_ros.policy.sources import open_checkpoint

LAYER = "model.paligemma_with_expert.paligemma.model.language_model.layers.0."
EMBEDDING = "model.paligemma_with_expert.paligemma.model.language_model.embed_tokens.weight"


@pytest.fixture(autouse=True)
def nothing_cached(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache")))  # noqa: PTH111
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


@pytest.fixture
def copy(golden_folder, tmp_path):
    return lambda name: shutil.copytree(golden_folder / name, tmp_path / name)


@pytest.fixture
def load(golden_folder):
    def load(folder, engine="torch", **settings):
        if "preset" in settings:
            settings.setdefault("tokenizer", golden_folder / "tokenizer.model")
        return Policy.load(folder, engine=engine, device="cpu", vision_heads=2, **settings)

    return load


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def openpi_case(golden_folder, preset):
    arrays = np.load(golden_folder / "policy_openpi.npz")
    case = {key.split(".")[-1]: arrays[key] for key in arrays if key.startswith(preset)}
    keys = {
        "pi05_droid": ("exterior_image_1_left", "wrist_image_left"),
        "pi05_libero": ("image", "wrist_image"),
        "pi05_aloha": ("cam_high", "cam_left_wrist", "cam_right_wrist"),
    }[preset]
    images = [case[key].transpose(1, 2, 0) if preset == "pi05_aloha" else case[key] for key in keys]
    state = case["state"] if "state" in case else np.append(case["joint_position"], case["gripper_position"])
    slots = ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb")
    return (Observation(dict(zip(slots, images, strict=False)), state), str(case["prompt"]), case["noise"]), case[
        "actions"
    ]


def lerobot_case(golden_folder, name):
    case = np.load(golden_folder / f"policy_{name}.npz")
    images = {key.split(".")[-1]: case[key] for key in case if ".images." in key}
    return (Observation(images, case["observation.state"]), str(case["task"]), case["noise"]), case["actions"]


@pytest.mark.parametrize("engine", ["torch", "onnx"])
@pytest.mark.parametrize("preset", ["pi05_droid", "pi05_libero", "pi05_aloha"])
@pytest.mark.parametrize("name", ["openpi_jax", "openpi_jax_trained", "openpi_pytorch"])
def test_openpi_s_checkpoints_give_openpi_s_actions(golden_folder, load, name, preset, engine):
    policy, (inputs, expected) = load(golden_folder / name, engine, preset=preset), openpi_case(golden_folder, preset)
    assert policy.engine == engine
    np.testing.assert_allclose(policy.act(*inputs), expected, atol=3e-4)


@pytest.mark.parametrize("engine", ["torch", "onnx"])
@pytest.mark.parametrize("name", ["lerobot", "lerobot_v071"])
def test_lerobot_s_checkpoints_give_lerobot_s_actions(golden_folder, load, name, engine):
    policy, (inputs, expected) = load(golden_folder / name, engine), lerobot_case(golden_folder, name)
    assert policy.engine == engine
    np.testing.assert_allclose(policy.act(*inputs), expected, atol=3e-4)


def test_a_hugging_face_id_opens_from_the_hub_s_cache_and_an_unknown_one_is_named(golden_folder, load, tmp_path):
    repository = tmp_path / "hub" / "models--someone--pi05"
    shutil.copytree(golden_folder / "lerobot", repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    inputs, expected = lerobot_case(golden_folder, "lerobot")
    np.testing.assert_allclose(load("someone/pi05").act(*inputs), expected, atol=3e-4)
    with pytest.raises(Pi05Error, match="someone/else is not on this machine, and Hugging Face did not give it"):
        load("someone/else")


def test_a_missing_tokenizer_preset_or_size_says_what_to_give(golden_folder):
    for settings, cause in (
        ({}, "needs a preset: a YAML file, or one of: pi05_aloha, pi05_base"),
        ({"preset": "droid"}, "neither a file nor one of: pi05_aloha"),
        ({"preset": "pi05_droid"}, "does not record vision_heads"),
        ({"preset": "pi05_droid", "vision_heads": 2}, "has no tokenizer.model. Download .* gs://big_vision"),
        ({"preset": "pi05_base_ur5e"}, "asset is ur5e, but .* has: droid, physical-intelligence/libero, trossen"),
    ):
        with pytest.raises(Pi05Error, match=cause):
            Policy.load(golden_folder / "openpi_pytorch", **settings)


def test_a_user_s_own_preset(golden_folder, load, tmp_path):
    text = resource("config", "presets", "pi05_aloha.yaml").read_text()
    (tmp_path / "mine.yaml").write_text(text.replace("relative", "position"), "utf-8-sig")
    inputs, expected = openpi_case(golden_folder, "pi05_aloha")
    offsets = load(golden_folder / "openpi_jax" / "params", preset=tmp_path / "mine.yaml").act(*inputs)
    np.testing.assert_allclose(offsets[:, :6] + inputs[0].state[:6], expected[:, :6], atol=3e-4)
    (tmp_path / "mine.yaml").write_text(text.replace("horizon", "horizn"))
    with pytest.raises(Pi05Error, match=r"mine\.yaml: .*'horizn' is not one of: horizon"):
        load(golden_folder / "openpi_jax", preset=tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda stats: stats.pop("actions"), "lacks 'actions'"),
        (lambda stats: stats["state"].update(q01=None), "state has no q01"),
        (lambda stats: stats["state"].update(q01=[0] * 9, q99=[1] * 9), "9 wide, but the preset has 14"),
        (lambda stats: stats["actions"].update(q01=[0] * 19, q99=[1] * 19), "19 wide, but the preset has 14"),
        (lambda stats: stats["actions"].update(q99=[float("nan")] * 14), "finite"),
    ],
)
def test_unfit_statistics_are_named(copy, load, change, cause):
    folder = copy("openpi_pytorch")
    edit(folder / "assets" / "trossen" / "norm_stats.json", lambda content: change(content["norm_stats"]))
    with pytest.raises(Pi05Error, match=f"norm_stats.json.*{cause}"):
        load(folder, preset="pi05_aloha")


def test_a_dimension_that_never_moved_is_named_and_stays_put(golden_folder, copy, load, caplog):
    def narrow(content):
        for key in ("state", "actions"):
            content["norm_stats"][key]["q01"][7] = content["norm_stats"][key]["q99"][7] = 0.3
        content["norm_stats"]["state"]["q01"][2], content["norm_stats"]["state"]["q99"][2] = 1.5686, 1.5696

    folder = copy("openpi_pytorch")
    edit(folder / "assets" / "droid" / "norm_stats.json", narrow)
    policy, ((seen, *rest), _) = load(folder, preset="pi05_droid"), openpi_case(golden_folder, "pi05_droid")
    assert policy.warning.endswith(": state joint_3, state gripper, action gripper")
    assert policy.warning in caplog.text
    assert (policy.spec.state_range.q01[7], policy.spec.state_range.q99[2]) == (0.3, 1.5696)
    seen.state[[2, 7]] = 1.5666, 0.302
    assert policy.spec.prompt_bins(seen.state)[[2, 7]].tolist() == [-1, 255]
    chunk = policy.act(seen, *rest)
    continued = policy.act(seen, *rest, Continuation(chunk + 0.002 * np.eye(8)[7], 3))
    np.testing.assert_allclose([chunk[:, 7], continued[:, 7]], 0.3, atol=1e-4)
    assert np.abs(continued - chunk).max() < np.ptp(chunk)


def test_weights_with_only_the_output_embedding_are_tied(golden_folder, copy, load):
    folder = copy("lerobot")
    tensors = {name: it.clone() for name, it in load_file(folder / "model.safetensors").items() if name != EMBEDDING}
    save_file({name.removeprefix("model."): it for name, it in tensors.items()}, folder / "model.safetensors")
    inputs, expected = lerobot_case(golden_folder, "lerobot")
    np.testing.assert_allclose(load(folder).act(*inputs), expected, atol=3e-4)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda it: it.update(renamed=it.pop(f"{LAYER}mlp.up_proj.weight")),
            r"0\.mlp\.up_proj.*unknown tensor renamed",
        ),
        (
            lambda it: it.update({f"{LAYER}mlp.up_proj.weight": torch.ones(9, 64)}),
            r"0\.mlp\.up_proj\.weight has shape \[9",
        ),
        (lambda it: it[EMBEDDING][3].fill_(np.inf), r"embed_tokens\.weight is not finite"),
        (None, r"model\.safetensors"),
    ],
)
def test_damaged_weights_name_the_key_or_the_file(copy, load, damage, cause):
    path = copy("lerobot") / "model.safetensors"
    if damage:
        damage(tensors := {name: tensor.clone() for name, tensor in load_file(path).items()})
        save_file(tensors, path)
    else:
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(Pi05Error, match=cause):
        load(path.parent)


def test_an_orbax_folder_that_was_not_wholly_copied_is_refused(copy, load):
    folder = copy("openpi_jax")
    largest = max((folder / "params").rglob("d/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:100_000])
    with pytest.raises(Pi05Error, match="params"):
        load(folder, preset="pi05_droid")


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("config", lambda it: it.update(type="act"), "type is 'act'"),
        ("config", lambda it: it.update(use_visual_memory=True), "use_visual_memory"),
        ("config", lambda it: it["output_features"]["action"].update(shape=[19]), r"action\.q01 has shape \[6\]"),
        ("policy_preprocessor", lambda it: it["steps"][0].update(registry_name="crop"), "the step crop"),
        ("policy_preprocessor", lambda it: it["steps"][3].pop("state_file"), "no statistics for observation.state"),
        ("policy_preprocessor", lambda it: it["steps"].pop(2), "give the preset lerobot_0_4 or lerobot_0_5"),
    ],
)
def test_a_lerobot_folder_that_would_act_otherwise_here_is_refused(copy, load, file, change, cause):
    folder = copy("lerobot")
    edit(folder / f"{file}.json", change)
    with pytest.raises(Pi05Error, match=cause):
        load(folder)


def test_lerobot_0_4_pads_the_state_in_its_prompt(copy):
    folder = copy("lerobot")
    edit(folder / "policy_preprocessor.json", lambda it: it["steps"].pop(2))
    old, new = (open_checkpoint(folder, f"lerobot_0_{it}", vision_heads=2).spec.prompt_bins(np.zeros(6)) for it in "45")
    assert old.tolist() == [*new, *[128] * 26]


def add_arrays(params, arrays):
    metadata = json.loads((params / "_METADATA").read_text())
    for name, array in arrays.items():
        keys = ["params", "PaliGemma", "llm", "layers", *name.split("/")]
        store = {"driver": "ocdbt", "base": f"file://{params}/", "path": ".".join(keys)}
        spec = {"driver": "zarr", "kvstore": store, "metadata": {"chunks": [2, *array.shape[1:]]}}
        tensorstore.open(spec, create=True, dtype=array.dtype, shape=array.shape).result().write(array).result()
        metadata["tree_metadata"][name] = {"key_metadata": [{"key": key} for key in keys], "value_metadata": {}}
    (params / "_METADATA").write_text(json.dumps(metadata))


def test_lora_is_merged_as_openpi_applies_it(golden_folder, copy):
    rng, params = np.random.default_rng(0), copy("openpi_jax") / "params"
    # The sums by which each pair of factors changes its layer's output, and the tensors that this output is for.
    pairs = {
        "attn/q_einsum/": ((4, 64, 2), (4, 2, 16), "ndl,nlh->nhd", ["self_attn.q_proj"]),
        "attn/kv_einsum/": ((2, 1, 64, 2), (2, 1, 2, 16), "ckdl,cklh->ckhd", ["self_attn.k_proj", "self_attn.v_proj"]),
        "attn/attn_vec_einsum/": ((4, 16, 2), (4, 2, 64), "nhl,mld->dnh", ["self_attn.o_proj"]),
        "mlp/gating_einsum_": ((2, 64, 2), (2, 2, 96), "cdl,clf->cfd", ["mlp.gate_proj", "mlp.up_proj"]),
        "mlp/linear_": ((96, 2), (2, 64), "fl,ld->df", ["mlp.down_proj"]),
    }
    factors = {
        f"{stem}lora_{end}": rng.standard_normal((3, *shape), np.float32)
        for stem, shapes in pairs.items()
        for end, shape in zip("ab", shapes, strict=False)
    }
    add_arrays(params, factors)
    stores = [OrbaxFolder(path, lora_scale=0.5) for path in (params, golden_folder / "openpi_jax" / "params")]
    merged, plain = (dict(store.stream(set(store.shapes), torch.float32)) for store in stores)
    for stem, (*_, sums, names) in pairs.items():
        keys = [f"{LAYER.removeprefix('model.').replace('.0.', '.2.')}{name}.weight" for name in names]
        change = np.einsum(sums, factors[f"{stem}lora_a"][2], factors[f"{stem}lora_b"][2]) / (
            2 if "attn" in stem else 1
        )
        np.testing.assert_allclose(
            torch.cat([merged[key] - plain[key] for key in keys]).flatten(), change.flatten(), atol=1e-5
        )
    add_arrays(params, {"mlp_1/linear_lora_a": np.ones((3, 48, 2), np.float32)})
    with pytest.raises(Pi05Error, match=r"unknown array .*mlp_1/linear_lora_a"):
        OrbaxFolder(params, 1.0)


def test_no_framework_is_imported(golden_folder):
    code = f"""
import sys, pi05_ros
pi05_ros.Policy.load("{golden_folder}/openpi_jax", preset="pi05_base", tokenizer="{golden_folder}", engine="torch")
sys.exit(bool({{"jax", "lerobot", "transformers", "orbax"}} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
