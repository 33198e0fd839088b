import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import load_file

from pi05_ros import Observation, Pi05Error, Policy
from pi05_ros.cli import main
from pi05_ros.data.demonstrations import FPS, demonstrate, features
from pi05_ros.data.reader import Frames
from pi05_ros.data.writer import write_dataset
from pi05_ros.paths import resource
from pi05_ros.train.optimiser import Optimiser
from pi05_ros.train.recipe import Recipe
from pi05_ros.train.trainer import STATE_FILE, train

SMALL = Recipe(batch_size=6, save_every=2, warm_up_steps=2)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "set"
    assert main(["dataset", "--out", str(folder), "--episodes", "2", "--workers", "2"]) == 0
    return folder


def test_a_dataset_reads_back_as_the_same_seed_makes_it(dataset, robot):
    episode, frames = demonstrate(robot, 0.0, False, None, 0), Frames([dataset])
    count = len(episode.tasks)
    assert (frames.tasks[:count], frames.subtasks[:count]) == (episode.tasks, episode.subtasks)
    for key, rows in frames.arrays.items():
        np.testing.assert_array_equal(rows[:count], np.float32(episode.columns[key]))
    assert frames.image(0, "front").shape == (128, 128, 3)
    rows = pq.read_table(dataset / "meta" / "episodes").to_pydict()
    assert (rows["dataset_from_index"], rows["dataset_to_index"]) == ([0, count], [count, len(frames)])


def test_a_stored_dataset_of_the_first_release_still_trains(tmp_path, golden_folder):
    train([golden_folder.parent / "dataset_v1"], "nano", 1, tmp_path / "out", SMALL, "cpu")
    assert Policy.load(tmp_path / "out", engine="torch").spec.robot == "sim"


def test_a_delayed_chunk_opens_with_what_was_executed_and_joins_within_the_limits(robot, tmp_path):
    episode = demonstrate(robot, 0.4, True, None, 7)
    write_dataset(tmp_path / "set", [episode], features(robot, True), FPS, robot.name)
    arrays = Frames([tmp_path / "set"]).arrays
    chunks = arrays["action_chunk"][arrays["prefix_steps"][:, 0] > 0]
    assert np.abs(np.diff(chunks[:, :, :6], 2, axis=1)).max() * 50**2 < 15.01
    train([tmp_path / "set"], "nano", 1, tmp_path / "out", SMALL, "cpu")
    assert Policy.load(tmp_path / "out", engine="torch").spec.max_pinned_steps == 20


def test_a_driven_episode_shows_the_model_s_states_with_the_expert_s_labels(robot):
    driven, scripted = (demonstrate(robot, 0.0, True, model, 7) for model in (str(resource("models", "nano")), None))
    assert not np.allclose(driven.columns["observation.state"][4], scripted.columns["observation.state"][4])
    assert set(driven.subtasks) >= {"pick up the cup", "put the cup in the sink", "done"}


def test_an_interrupted_dataset_keeps_its_episodes(tmp_path, robot):
    episode = demonstrate(robot, 0.5, False, None, 5)

    def episodes():
        yield episode
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_dataset(tmp_path, episodes(), features(robot, False), FPS, robot.name)
    assert Frames([tmp_path]).subtasks == episode.subtasks


def test_evaluation_homes_are_refused_and_data_is_never_overwritten(dataset, tmp_path, capsys):
    assert main(["dataset", "--out", str(tmp_path / "new"), "--seed", "99999", "--episodes", "2"]) == 1
    assert "kept for evaluation" in capsys.readouterr().err
    assert main(["dataset", "--out", str(dataset), "--episodes", "1"]) == 1
    assert "already exists" in capsys.readouterr().err


def test_a_nan_names_its_episode(tmp_path, robot):
    episode = demonstrate(robot, 0.0, False, None, 0)
    episode.columns["action_chunk"][3][0, 0] = np.nan
    write_dataset(tmp_path, [episode], features(robot, False), FPS, robot.name)
    with pytest.raises(Pi05Error, match="action_chunk is not finite in episode 0"):
        Frames([tmp_path])


def test_a_missing_data_file_is_named(dataset, tmp_path):
    copy = shutil.copytree(dataset, tmp_path / "copy")
    shutil.rmtree(copy / "data")
    with pytest.raises(Pi05Error, match=r"file-000\.parquet"):
        Frames([copy])


def test_training_teaches_words_and_leaves_a_folder_that_loads(dataset, tmp_path):
    (tmp_path / "recipe.yaml").write_text("batch_size: 8\nwarm_up_steps: 5\nlearning_rate: 3e-3\n")
    out = tmp_path / "out"
    command = ["train", "--dataset", dataset, "--size", "nano", "--steps", 80, "--out", out]
    assert main(list(map(str, [*command, "--recipe", tmp_path / "recipe.yaml"]))) == 0
    frames, policy = Frames([dataset]), Policy.load(out, engine="torch")
    seen = Observation({name: frames.image(0, name) for name in frames.cameras}, frames.arrays["observation.state"][0])
    assert policy.subtask(seen, "clean the kitchen") in frames.subtasks
    assert json.loads((out / "config.json").read_text())["format_version"] == 1


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(dataset, tmp_path, monkeypatch):
    train([dataset], "nano", 5, tmp_path / "whole", SMALL, "cpu")
    step = Optimiser.step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Optimiser, "step", lambda self, number: 1 / 0 if number == 3 else step(self, number))
        train([dataset], "nano", 5, tmp_path / "broken", SMALL, "cpu")
    train([dataset], "nano", 5, tmp_path / "broken", SMALL, "cpu")
    whole, resumed = (load_file(tmp_path / name / STATE_FILE) for name in ("whole", "broken"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
    with pytest.raises(Pi05Error, match="steps is 5, not 6"):
        train([dataset], "nano", 6, tmp_path / "whole", SMALL, "cpu")


def test_training_from_a_checkpoint_keeps_its_statistics_and_never_overwrites_it(dataset, tmp_path, policy):
    start = shutil.copytree(resource("models", "nano"), tmp_path / "start")
    with pytest.raises(Pi05Error, match="holds no run to resume"):
        train([dataset], "nano", 1, start, SMALL, "cpu", init=start)
    train([dataset], "nano", 1, tmp_path / "tuned", SMALL, "cpu", init=start)
    assert Policy.load(tmp_path / "tuned", engine="torch").spec == replace(policy.spec, max_pinned_steps=0)
