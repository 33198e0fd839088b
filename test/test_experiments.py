import json

import numpy as np
import pytest

from pi05_ros.cli import main
from pi05_ros.evaluation.experiments import material, runs
from pi05_ros.evaluation.experiments.arms import ARMS, HOME_COUNTS, STUDIES, trained_as
from pi05_ros.evaluation.experiments.report import compare, table
from pi05_ros.model.config import SIZES
from pi05_ros.train.recipe import Recipe
from pi05_ros.yaml_file import read_named


def taught(name):
    """Each stage's kinds of data, and whether it has FAST tokens and the flow loss."""
    data = {kind: kind for kind in ("static", "lab", "web", "verbal")} | {"mobile": list(map(str, HOME_COUNTS))}
    full = read_named("recipe", "nano_experiments", Recipe).model_copy(update={"data": Recipe(data=data).data})
    recipe = ARMS[name].recipe(full.for_network(SIZES["nano"]))
    there = {kind for kind, entries in ({"subtasks": "implied"} | recipe.data).items() if entries}
    return recipe, [(there & set(it.mixture), it.fast, it.flow_weight > 0) for it in recipe.stages]


def test_each_arm_leaves_out_what_its_name_says():
    robots = {"mobile", "static", "lab"}
    _, full = taught("full")
    assert full == [
        (robots | {"subtasks", "web"}, True, False),
        ({"mobile", "static", "subtasks", "web", "verbal"}, False, True),
    ]
    for kind in ("static", "lab", "web", "verbal"):
        assert taught(f"no {kind}")[1] == [(kinds - {kind}, *losses) for kinds, *losses in full]
    assert taught("implicit high level")[1] == full
    assert taught("no high level")[1] == [(kinds - {"subtasks", "verbal"}, *losses) for kinds, *losses in full]
    assert (taught("FAST and flow")[1], taught("flow only")[1]) == ([(robots, True, True)], [(robots, False, True)])
    assert [str(taught(name)[0].data["mobile"][-1].path) for name in STUDIES["homes"]] == list(map(str, HOME_COUNTS))
    assert [name for name in ARMS if trained_as(name) != name] == ["expert's subtasks"]


def test_the_t_test_is_paired_and_two_sided():
    full, gains = np.array([[0.1, 0.5, 0.7], [0.0, 0.2, 0.4]]), np.array([[0.1, 0.2, 0.0], [0.3, 0.1, 0.2]])
    arms = {"full": full, "better": full + gains, "same": full}
    figures = compare({name: [[{"progress": it} for it in row] for row in rows] for name, rows in arms.items()})
    assert figures["better"]["p"] == pytest.approx(0.01722, abs=1e-4)  # t = 3.503, at five degrees of freedom
    assert figures["same"]["p"] is None
    assert "| better | 47% ± 9 | 53, 40 | +15 | 0.017 |" in table(figures)


def test_the_command_trains_scores_plots_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(material, "HOME_COUNTS", (1,))
    monkeypatch.setattr(material, "_OTHER_HOMES", dict.fromkeys(("static", "lab", "web"), range(1)))
    monkeypatch.setattr(material, "_VERBAL_HOMES", range(2, 3))
    monkeypatch.setattr(runs, "_TIME_LIMIT_S", 0.2)
    words = ["experiments", f"--out={tmp_path}", "--study=high_level", "--seeds=1", "--episodes=1", "--workers=1"]
    assert main([*words, "--steps=5"]) == 0
    figures = json.loads((tmp_path / "results.json").read_text())
    assert {name: it["trials"] for name, it in figures.items()} == dict.fromkeys(STUDIES["high_level"], 5)
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")
    assert main([*words, "--steps=6"]) == 1
    assert "steps is 5, not 6" in capsys.readouterr().err
