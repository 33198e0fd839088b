import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sets import set_column, texts, train, train_words, write_captions

from pi05_ros import Observation, Pi05Error, Policy
from pi05_ros.cli import main
from pi05_ros.data.pictures import Fit
from pi05_ros.data.reader import Frames
from pi05_ros.model.config import SIZES
from pi05_ros.paths import resource
from pi05_ros.policy.sources import open_checkpoint
from pi05_ros.runtime.binding import Binding
from pi05_ros.train.contract import describe
from pi05_ros.train.examples import Examples
from pi05_ros.train.mixture import Mixture, open_sources
from pi05_ros.train.optimiser import Optimiser
from pi05_ros.train.recipe import Recipe
from pi05_ros.train.saving import STATE_FILE, RunFolder
from pi05_ros.train.start import EXPERT, open_start
from pi05_ros.yaml_file import read_named, shipped

TWO_STAGES = [{"flow_weight": 0}, {"fast": True}]
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}
OFFLINE = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture(scope="module")
def six_kinds(dataset, golden_folder, tmp_path_factory):
    """Three robots of two widths, one of which moves an end effector."""
    folder, arm = tmp_path_factory.mktemp("kinds"), golden_folder / "lerobot_dataset"
    verbal = shutil.copytree(dataset, folder / "verbal")
    set_column(verbal, "verbal", np.float32(np.arange(len(Frames(dataset))) < 5), {"dtype": "float32", "shape": [1]})
    return {
        "mobile": dataset,
        "static": {"path": arm, "robot": "arm"},
        "lab": [{"path": arm, "robot": "lab", "control_mode": "end_effector", "cameras": ["top"]}],
        "web": write_captions(folder),
        "verbal": verbal,
    }


@pytest.fixture
def theirs(golden_folder):
    """The words that fine-tune the tiny reference weights on LeRobot's dataset."""
    return "--init", golden_folder / "lerobot", "--vision-heads", 2, "--dataset", golden_folder / "lerobot_dataset"


def seen_in(frames, row=0):
    images = {name: frames.image(row, name) for name in frames.cameras}
    return Observation(images, frames.arrays["observation.state"][row])


def described(tmp_path, **settings):
    recipe = Recipe(**settings).for_network(SIZES["nano"])
    mixture = Mixture(open_sources(recipe, Fit(128)), recipe.stages[0], recipe)
    checkpoint, specs = describe(open_start(), [mixture], recipe, tmp_path)
    return mixture, specs, Examples(checkpoint, specs, recipe), checkpoint.tokenizer


def test_training_teaches_words_and_leaves_a_folder_that_loads(dataset, tmp_path):
    out, frames = tmp_path / "out", Frames(dataset)
    assert train(out, 80, "--dataset", dataset, "--size", "nano", batch_size=10, learning_rate="3e-3") == 0
    assert Policy.load(out, engine="torch").subtask(seen_in(frames), "clean the kitchen") in texts(frames, "subtask")
    assert json.loads((out / "config.json").read_text())["format_version"] == 1
    assert b"loss/flow" in next((out / "logs").glob("events.out.tfevents.*")).read_bytes()


def test_what_the_first_releases_stored_still_trains(tmp_path, golden_folder, capsys):
    data, start = golden_folder.parent / "dataset_v1", shutil.copytree(resource("models", "nano"), tmp_path / "start")
    save_file({"model.goal_head.bias": torch.full((12,), 3.0)}, start / STATE_FILE, {"run": "{}", "step": "5"})
    assert train(start, 9, "--dataset", data) == 1
    assert "give it as --init" in capsys.readouterr().err
    assert train(tmp_path / "out", 1, "--dataset", data, "--init", start) == 0
    assert load_file(tmp_path / "out" / STATE_FILE)["model.goal_head.bias"] == pytest.approx(3, abs=0.01)


def test_a_mixture_draws_each_kind_by_its_weight_and_spells_it_as_it_will_serve(six_kinds, tmp_path):
    weights = {"mobile": 8, "static": 4, "lab": 2, "subtasks": 4, "web": 1.5, "verbal": 0.5}
    mixture, _, examples, tokenizer = described(
        tmp_path, data=six_kinds, stages=[{"mixture": weights}], batch_size=5, boxes_share=0.5
    )
    picks = [pick for step in range(400) for pick in mixture.picks(step)]
    assert Counter(it.source.kind for it in picks) == pytest.approx({k: 100 * w for k, w in weights.items()}, abs=20)
    assert {it.row for it in picks if it.source.kind == "verbal"} == set(range(5))
    decode, spelled = tokenizer.decode, set()
    for pick in picks[:400]:
        example = examples.make(pick, None)
        spelled.add((pick.source.kind, decode(example.prompt + example.answer).replace("<state> ", "")))
        if pick.source.kind in ("static", "lab"):
            assert example.actions.shape == (50, 6) and np.abs(example.actions).max() < 1.5
    assert {text for kind, text in spelled if kind == "web"} == {
        "<bos> caption en <Subtask> a red square <eos>",
        "<bos> answer en how many squares <Subtask> 1 <eos>",
        "<bos> detect square <Subtask> loc0256 loc0000 loc0512 loc0512 square <eos>",
    }
    for kind, mode in (("mobile", "joint"), ("static", "joint"), ("lab", "end effector")):
        assert all(text.startswith(f"<bos> control mode {mode} control mode ") for it, text in spelled if it == kind)
    assert {"bounding boxes loc" in text for kind, text in spelled if kind == "subtasks"} == {True, False}


def test_nano_can_read_a_rare_pose_and_a_robot_with_one_more_joint_reads_it_alike(dataset, tmp_path):
    wider = tmp_path / "wider"
    assert main(["dataset", f"--out={wider}", "--robot=sim19", "--scene=laundry_in_basket", "--episodes=1"]) == 0
    _, specs, _, _ = described(tmp_path, data={"mobile": [dataset, wider]})
    states = np.array(Frames(wider).arrays["observation.state"])
    assert np.abs(specs["sim19"].state_range.normalise(states)).max() < 1.01
    for state in states:
        assert specs["sim"].prompt_bins(state[:15]).tolist() == specs["sim19"].prompt_bins(state)[:15].tolist()
    assert specs["sim"].action_range.q99 == specs["sim19"].action_range.q99[:18]


@pytest.mark.parametrize("share", [0, 1])
def test_the_low_level_reads_the_task_as_often_as_asked(dataset, tmp_path, share):
    mixture, _, examples, tokenizer = described(tmp_path, data={"mobile": dataset}, task_share=share)
    for pick in (it for it in mixture.picks(0) if it.source.kind == "mobile"):
        words = tokenizer.encode(pick.source.data.words(pick.row)[1 - share])
        assert examples.make(pick, None).prompt[16:-1] == words


def test_the_paper_s_recipe_serves_the_robots_of_its_last_stage_each_in_its_own_units(six_kinds, tmp_path, capsys):
    paper = read_named("recipe", "paper", Recipe).model_dump(mode="json", exclude_unset=True)
    out = tmp_path / "out"
    assert train(out, 5, **paper, data=six_kinds, batch_size=12, fast_vocabulary=300) == 0
    for name, frames in (("sim", Frames(six_kinds["mobile"])), ("arm", Frames(six_kinds["static"]["path"]))):
        policy = Policy.load(out, robot=name, engine="torch")
        assert policy.act(seen_in(frames), frames.texts[0]).shape == (50, len(frames.action_names))
        assert (policy.spec.rate_hz, policy.spec.writes_subtasks) == (frames.rate_hz, name == "sim")
    with pytest.raises(Pi05Error, match="'sim' and 'arm', and cannot drive 'lab'"):
        Policy.load(out, robot="lab")
    assert (
        train(
            tmp_path / "again", 1, "--init", out, data={"lab": six_kinds["static"] | {"control_mode": "end_effector"}}
        )
        == 1
    )
    assert "differ in control_mode" in capsys.readouterr().err


def test_another_tool_s_data_drives_no_robot_by_its_names_alone(dataset, tmp_path, robot):
    info = json.loads((dataset / "meta/info.json").read_text())
    del info["features"]["action_chunk"]
    (shutil.copytree(dataset, tmp_path / "set") / "meta/info.json").write_text(json.dumps(info))
    assert train(tmp_path / "out", 1, "--dataset", tmp_path / "set") == 0
    with pytest.raises(Pi05Error, match="does not record its units"):
        Binding(open_checkpoint(tmp_path / "out").spec, robot)


def test_stage_one_leaves_a_fresh_expert_untrained_and_so_cannot_serve(theirs, tmp_path, golden_network):
    for steps in (1, 2):
        assert train(tmp_path / f"one{steps}", steps, *theirs, batch_size=1, flow_weight=0, fast_vocabulary=256) == 0
    first, second = (load_file(tmp_path / name / "model.safetensors") for name in ("one1", "one2"))
    for name in (name for name in first if name.startswith(EXPERT)):
        assert first[name].equal(second[name])
        assert not torch.allclose(first[name].float(), golden_network.get_parameter(name), atol=0.01)
    with pytest.raises(Pi05Error, match="tokens alone"):
        Policy.load(tmp_path / "one1")
    assert train(tmp_path / "two", 1, *theirs[-2:], "--init", tmp_path / "one1", batch_size=1) == 0
    assert open_checkpoint(tmp_path / "two").spec.acts


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(six_kinds, tmp_path, capsys):
    recipe = {"data": six_kinds, "stages": TWO_STAGES, "ema": 0.9, "augment": True, "fast_vocabulary": 300}
    assert train(tmp_path / "whole", 12, **recipe) == 0
    words = train_words(broken := tmp_path / "broken", 12, **recipe, save_every=2)
    with subprocess.Popen([sys.executable, "-m", "pi05_ros", *words], env=ONE_THREAD) as run:
        while run.poll() is None and not (broken / STATE_FILE).exists():
            time.sleep(0.005)
        run.kill()
    capsys.readouterr()
    recipe["data"] = six_kinds | {"mobile": shutil.copytree(six_kinds["mobile"], tmp_path / "moved")}
    assert train(broken, 12, **recipe) == 0
    assert "to 12" in (said := capsys.readouterr().out) and "steps 1 to" not in said
    for file in (STATE_FILE, "model.safetensors"):
        torch.testing.assert_close(load_file(broken / file), load_file(tmp_path / "whole" / file), rtol=0, atol=0)
    assert train(broken, 13, **recipe) == 1
    assert "steps is 12, not 13" in capsys.readouterr().err


@pytest.mark.parametrize("lora", [False, True])
def test_two_processes_match_one(six_kinds, theirs, tmp_path, monkeypatch, lora):
    """The pair resumes what one began, accumulates and recomputes, and has groups too small for each to get a share."""
    if subprocess.run([*OFFLINE, "true"], check=False).returncode:
        pytest.skip("torchrun listens on every interface, and this machine allows no private network")
    recipe = {"dtype": "float32", "ema": 0.5, "fast_vocabulary": 300, "learning_rate": 1e-4, "save_every": 1}
    recipe |= {"lora_rank": 3, "batch_size": 3} if lora else {"data": six_kinds, "stages": TWO_STAGES, "batch_size": 9}
    start = theirs if lora else ()
    assert train(tmp_path / "one", 4, *start, **recipe, gradient_checkpointing=False) == 0
    words = train_words(tmp_path / "two", 4, *start, **recipe, gradient_checkpointing=True, accumulation=2)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(RunFolder, "save_checkpoint", lambda *_: 1 / 0)
        main(words)
    torchrun = ["torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    command = [*OFFLINE, sys.executable, "-m", *torchrun, "-m", "pi05_ros", *words]
    subprocess.run(command, env=ONE_THREAD | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=200)
    one, two = (load_file(tmp_path / name / STATE_FILE) for name in ("one", "two"))
    assert one.keys() == two.keys()
    for name in one:
        # Muon may orthogonalise in bfloat16, and Adam's first steps magnify the rounding of a gradient near zero.
        assert (one[name] - two[name]).norm() <= 0.01 * one[name].norm() + 1e-6, name


def test_lora_trains_only_adapters_and_the_checkpoint_has_them_merged(theirs, tmp_path, golden_network):
    out = tmp_path / "out"
    assert train(out, 2, *theirs, batch_size=1, lora_rank=2, learning_rate=0.05, dtype="float32") == 0
    state, served = load_file(out / STATE_FILE), load_file(out / "model.safetensors")
    assert "model.network.language.1.qkv.weight" not in state
    up, down = (state[f"model.network.language.1.qkv.lora_{it}"] for it in ("up", "down"))
    assert (up @ down).abs().max() > 0.01
    assert served["language.1.qkv.weight"].equal(
        torch.addmm(golden_network.language[1].qkv.weight, up, down).bfloat16()
    )
    assert served["embedding.weight"].equal(golden_network.embedding.weight.bfloat16())


@pytest.mark.parametrize("family", ["openpi_jax", "openpi_pytorch", "lerobot_v071"])
def test_a_base_model_without_statistics_can_be_a_start(golden_folder, tmp_path, family):
    ignored = shutil.ignore_patterns("assets", "policy_*")
    base = shutil.copytree(golden_folder / family, tmp_path / "base", ignore=ignored)
    start = open_start(base, tokenizer=str(golden_folder / "tokenizer.model"), vision_heads=2)
    assert (start.network.width, start.network.horizon, start.specs) == (64, 50, ())


def test_a_fine_tune_keeps_what_its_start_knew_and_learns_new_words(dataset, tmp_path, policy, observation, capsys):
    start = shutil.copytree(resource("models", "nano"), tmp_path / "start")
    assert train(start, 1, "--dataset", dataset, "--init", start) == 1
    assert "holds no run to resume" in capsys.readouterr().err
    web = {"web": write_captions(tmp_path)}
    assert train(tmp_path / "tuned", 1, "--dataset", dataset, "--init", start, data=web, learning_rate=1e-9) == 0
    tuned, noise = Policy.load(tmp_path / "tuned", engine="torch"), policy.noise(0)
    tuned.check_text("a red square")
    assert tuned.spec == policy.spec
    np.testing.assert_allclose(*(it.act(observation, "pick up the cup", noise) for it in (tuned, policy)), atol=1e-4)


def test_a_frozen_vision_tower_alone_keeps_its_weights(dataset, tmp_path):
    assert train(tmp_path / "out", 2, "--dataset", dataset, "--init", "nano", frozen_vision=True) == 0
    before, after = (load_file(it / "model.safetensors") for it in (resource("models", "nano"), tmp_path / "out"))
    changed = {name.split(".")[0] for name in before if not before[name].equal(after[name])}
    assert "vision" not in changed
    assert {"language", "expert"} <= changed


def test_muon_takes_the_same_step_without_bfloat16(monkeypatch):
    def change(has_bfloat16):
        monkeypatch.setattr("pi05_ros.train.optimiser.has_bfloat16", lambda _: has_bfloat16)
        torch.manual_seed(0)
        layer = torch.nn.Linear(32, 16, bias=False)
        before, layer.weight.grad = layer.weight.detach().clone(), torch.randn(16, 32)
        Optimiser(layer, Recipe()).step(0, 0.1)
        return layer.weight.detach() - before

    assert 0 < (change(False) - change(True)).norm() < 0.05 * change(True).norm()


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"stages": [{"mixture": {"web": 1}}]}, "no actions to learn"),
        ({"stages": [{"mixture": {"moblie": 1}}]}, "'mobile', 'static'"),
        ({"stages": TWO_STAGES[::-1]}, "cannot follow"),
        ({"data": {"lab": ""}}, "data.lab.0.path: it must be a path"),
        ({"lora_rank": 4}, "needs --init"),
        ({"frozen_vision": True}, "needs --init"),
        ({"max_delay_steps": 7}, "multiples of 5"),
        ({"subtask_only_cameras": ["back"]}, "'back' is not one of"),
        ({"learning_rate": 1e30, "optimiser": "adamw"}, "lower the recipe's learning_rate"),
    ],
)
def test_a_bad_recipe_is_named(dataset, tmp_path, capsys, recipe, message):
    assert train(tmp_path / "out", 3, "--dataset", dataset, **recipe) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out" / "config.json").exists()


def test_every_shipped_recipe_is_valid_and_its_stages_cover_the_steps():
    for name in shipped("recipes"):
        spans = read_named("recipe", name, Recipe).for_network(SIZES["full"]).stage_steps(1000)
        assert [step for span in spans for step in span] == list(range(1000))
