"""LeRobot's own loading of these folders is checked by scripts/check_lerobot_export.py."""

import numpy as np
import pytest
from safetensors.torch import load_file
from sets import train

from pi05_ros import Observation, Policy
from pi05_ros.cli import main


def export(model, out, *words):
    return main(["export", "--format", "lerobot", "--model", str(model), "--out", str(out), *words])


def assert_same_actions(first, second):
    rng, spec = np.random.default_rng(0), first.spec
    images = {name: rng.integers(256, size=(96, 128, 3), dtype=np.uint8) for name in spec.action_cameras}
    seen = Observation(images, spec.state_range.unnormalise(rng.uniform(-1, 1, len(spec.state_names))))
    np.testing.assert_allclose(*(it.act(seen, "pick it up", first.noise(0)) for it in (first, second)), atol=1e-5)


@pytest.mark.parametrize("family", ["lerobot", "lerobot_v071"])
def test_an_export_has_lerobot_s_tensors_and_acts_as_its_source(golden_folder, tmp_path, family):
    assert export(golden_folder / family, tmp_path / "out", "--vision-heads", "2") == 0
    ours, theirs = (load_file(it / "model.safetensors") for it in (tmp_path / "out", golden_folder / "lerobot"))
    assert {name: it.shape for name, it in ours.items()} == {name: it.shape for name, it in theirs.items()}
    assert_same_actions(
        *(Policy.load(it, vision_heads=2, engine="torch") for it in (golden_folder / family, tmp_path / "out"))
    )


@pytest.mark.parametrize("mobile", [False, True])
def test_a_fine_tune_exports_by_default_even_with_more_actions_than_joints(golden_folder, dataset, tmp_path, mobile):
    start = "--init", golden_folder / "openpi_jax", "--tokenizer", golden_folder / "tokenizer.model"
    data = dataset if mobile else golden_folder / "lerobot_dataset"
    assert train(tmp_path / "tuned", 1, *start, "--dataset", data, batch_size=1, fast=False) == 0
    assert export(tmp_path / "tuned", tmp_path / "out") == 0
    tuned = Policy.load(tmp_path / "tuned", engine="torch")
    assert len(tuned.spec.relative) == (0 if mobile else 5)
    assert_same_actions(tuned, Policy.load(tmp_path / "out", vision_heads=2, engine="torch"))


def test_what_lerobot_cannot_run_is_refused_by_name(golden_folder, tmp_path, capsys):
    assert export("", tmp_path / "out") == 1
    assert "a convolutional stem, camera embeddings, several steps a token" in capsys.readouterr().err
    libero = "--preset", "pi05_libero", "--tokenizer", str(golden_folder / "tokenizer.model")
    assert export(golden_folder / "openpi_jax", tmp_path / "out", *libero) == 1
    assert "leaves out or pads the state" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
