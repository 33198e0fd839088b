import json
import subprocess
import sys

import pytest

from pi05_ros import Pi05Error
from pi05_ros.cli import COMMANDS, main
from pi05_ros.nodes.bringup import Settings, make_plan

USER_ENVIRONMENT = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_STATIC_PEERS": "robot", "ROS_DOMAIN_ID": "7"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"pi05 {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["up", "promt:=x"], "'promt' is not one of: prompt"),
        (["up", "clean the kitchen"], "name:=value"),
        (["up", "seed:=-1"], "whole number"),
        (["up", "shadow:=maybe"], "true or false"),
        (["up", "viewer:=tv"], "is not one of: none, rviz, rerun"),
        (["up", "video:=film.txt"], ".mp4 or .gif"),
        (["eval", "--model", "nowhere", "--episodes", "1"], "nowhere is not a checkpoint folder"),
        (["eval", "--high-level", "expert", "--live"], "takes no --live"),
        (["eval", "--robot", "mine.yaml", "--live"], "only a simulated robot"),
        (["train", "--dataset", "nowhere", "--steps", "1", "--out", "never"], "not a LeRobot dataset"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(words, cause, capsys):
    assert main(words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_eval_prints_one_json_object(capsys):
    assert main(["eval", "--task", "bare_kitchen", "--episodes", "2", "--seed", "90010", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert [home["seed"] for home in summary["homes"]] == [90_010, 90_011]
    assert summary["progress"] == sum(home["picked"] + home["placed"] for home in summary["homes"]) / 16


def test_bench_runs_without_the_heavy_packages():
    hide = "import sys; sys.modules.update(dict.fromkeys('pydantic av mujoco rclpy cv2 yaml pyarrow'.split()))"
    code = f"{hide}; from pi05_ros.cli import main; main(['bench', '--runs', '3', '--json'])"
    figures = json.loads(subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, check=True).stdout)
    for name in ("action_ms", "subtask_ms"):
        assert 0 < figures[name]["p50"] <= figures[name]["p99"]
    assert figures["period_error_ms"] is None


@pytest.mark.live
def test_bench_times_the_way_over_ros():
    command = [sys.executable, "-m", "pi05_ros", "bench", "--ros", "2", "--json"]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=300).stdout)
    assert 0.5 < figures["frames_delivered"] <= 1
    assert 0 < figures["beyond_the_network_ms"]["p50"] < figures["frame_to_chunk_ms"]["p50"]


def test_bench_sweeps_shapes_and_checks_variants(capsys):
    assert main(["bench", "--device", "cpu", "--engine", "torch", "--runs", "1", "--sweep", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["sweep"]
    assert [sorted({row[key] for row in rows}) for key in ("cameras", "horizon")] == [[1, 2, 3, 4], [10, 15, 50]]
    assert main(["bench", "--device", "cpu", "--runs", "1", "--variants", "--json"]) == 0
    assert [row["passed"] for row in json.loads(capsys.readouterr().out)["variants"]] == [True] * 4


def test_the_executor_s_process_never_loads_torch():
    code = "import sys, pi05_ros.cli, pi05_ros.nodes.executor; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_simulated_robot_stays_on_this_machine():
    plan = make_plan(Settings(), USER_ENVIRONMENT)
    assert list(plan.processes) == ["executor", "guard", "policy", "simulator"]
    assert plan.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert "ROS_STATIC_PEERS" not in plan.environment


def test_a_real_robot_keeps_the_user_s_network_settings():
    plan = make_plan(Settings(robot="mine.yaml"), USER_ENVIRONMENT)
    assert list(plan.processes) == ["executor", "guard", "policy"]
    assert USER_ENVIRONMENT.items() <= plan.environment.items()
    with pytest.raises(Pi05Error, match="come from the simulator"):
        Settings.parse({"robot": "mine.yaml", "report": "score.json"})


@pytest.mark.parametrize("text", ["no", "123", "a: [b", "$(id) 'x' \"y\"", "café:=1\n"])
def test_a_prompt_stays_text(text):
    encoded = make_plan(Settings.parse({"prompt": text}), {}).processes["policy"][-1]
    assert json.loads(encoded)["prompt"] == text
