"""Recording live processes, `pi05 say`, and replaying."""

import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from ros_harness import ARM, BASE
from safetensors.torch import load_file, save_file
from std_msgs.msg import Bool, Float64MultiArray
from templates import set_up
from test_templates import stand_in, without_actions

from pi05_ros import paths, topics
from pi05_ros.cli import main
from pi05_ros.data.bags.bag import Bag
from pi05_ros.data.bags.storage import bag_files, stream
from pi05_ros.data.bags.timeline import Timeline
from pi05_ros.nodes import ros
from pi05_ros.robot.inputs import Inputs
from pi05_ros.srv import Mark

STORED = Path(__file__).parent / "data" / "bag_nano"


def replay(capsys, bag, *words):
    status = main(["replay", str(bag), "--json", *map(str, words)])
    out, error = capsys.readouterr()
    return status, json.loads(out or "{}"), error


def say(system, *words, lines=None):
    command = [sys.executable, "-m", "pi05_ros", "say", *words]
    done = subprocess.run(command, input=lines, env=system.environment, capture_output=True, text=True, timeout=60)
    return done.returncode, done.stdout + done.stderr


def test_the_stored_bag_replays_as_it_was_recorded(capsys, tmp_path):
    status, figures, _ = replay(capsys, STORED, "--plot", tmp_path / "plot.png")
    assert (status, figures["changed_subtasks"], figures["largest_difference"] < 1e-3) == (0, 0, True)
    assert figures["chunks"] >= 15
    assert figures["subtasks"] >= 2
    assert replay(capsys, STORED)[1] == figures
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_other_weights_fail_the_replay(capsys, tmp_path):
    model = shutil.copytree(paths.resource("models", "nano"), tmp_path / "model")
    tensors = {name: tensor.clone() for name, tensor in load_file(model / "model.safetensors").items()}
    tensors["action_out.weight"] *= torch.tensor(1.05)
    save_file(tensors, model / "model.safetensors")
    for words in (("--model", model), ("--against", model)):
        status, _, error = replay(capsys, STORED, *words)
        assert (status, "differs by" in error) == (1, True)
    assert replay(capsys, STORED, "--against", paths.resource("models", "nano"))[1]["largest_difference"] == 0


def test_other_preprocessing_fails_the_replay(capsys, monkeypatch):
    monkeypatch.setattr(
        "pi05_ros.policy.spec.state_bins", lambda values: np.ceil(128 * (values + 1)).clip(-1, 255).astype(int)
    )
    assert replay(capsys, STORED)[0] == 1


def test_comparing_nothing_is_a_failure(capsys, monkeypatch):
    monkeypatch.setattr(Inputs, "picture", lambda *_: None)
    status, _, error = replay(capsys, STORED)
    assert (status, "lacks the inputs of all" in error) == (1, True)


@pytest.mark.live
def test_the_stored_bag_goes_through_the_real_nodes():
    command = [sys.executable, "-m", "pi05_ros", "replay", str(STORED), "--live", "--json"]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout)
    recorded = [heard.message.text for heard in Bag(STORED).read([topics.SUBTASK]) if heard.message.text]
    assert figures["chunks"] >= 10
    assert figures["subtasks"][0] == recorded[0]
    assert "move left" in figures["subtasks"]


def test_a_bag_published_topic_for_topic_commands_and_steers_nothing(system, robot):
    for topic in (topics.PROMPT, topics.OVERRIDE):
        system.listen(ros.message_class("std_msgs/msg/String"), topic)
    system.listen(Bool, topics.ESTOP)
    messages = list(stream(bag_files(STORED), None))
    publishers = {it.topic: it.kind for it in messages}
    publishers = {
        topic: system.robot_node.create_publisher(ros.message_class(kind), topic, 10)
        for topic, kind in publishers.items()
    }
    assert {f"/pi05/recorded{ARM}", f"/pi05/recorded{BASE}", "/pi05/recorded/action_chunk"} <= publishers.keys()
    assert not publishers.keys() & {part.topic for part in robot.parts.values()}
    system.wait(0.5)
    for stored in messages:
        publishers[stored.topic].publish(stored.data)
    system.wait(0.5)
    assert [topic for topic, heard in system.heard.items() if heard] == [robot.joint_states]


def test_a_live_run_is_steered_by_say_and_its_bag_gives_the_very_same_chunks(system, tmp_path, capsys):
    assert say(system, "move left") == (
        1,
        "pi05 say: nothing serves /pi05/say; is pi05_ros running on this ROS_DOMAIN_ID?\n",
    )
    launch = system.start("up", "prompt:=clean the kitchen", "seed:=90003", f"record:={tmp_path}/bag")
    system.until(lambda: len(system.heard[topics.CHUNK]) > 5)
    for topic in (topics.ESTOP, topics.PROMPT, topics.OVERRIDE):  # or `ros2 topic pub --once` might reach only it
        assert "recorder" not in {it.node_name for it in system.node.get_subscriptions_info_by_topic(topic)}
    assert say(system, "pick", "up", "the", "cup") == (0, "subtask: pick up the cup\n")
    status, answers = say(system, lines="back away\n\njuggle\nstop\n")
    assert (status, [line.split()[0] for line in answers.splitlines()]) == (
        1,
        ["subtask:", "refused", "stopping;", "pi05"],
    )
    system.until(lambda: system.status().reason == "told to stop")
    launch.terminate()
    launch.wait(60)
    status, figures, _ = replay(capsys, tmp_path / "bag", "--tolerance", "1e-6")
    assert (status, figures["chunks"] > 5 * figures["skipped"]) == (0, True)
    again = system.start("up", f"record:={tmp_path}/bag")
    assert (again.wait(60), "never overwritten" in system.log(again)) == (1, True)


@pytest.mark.parametrize("ending", ["a kill", "a full disk"])
def test_teleoperation_is_marked_by_keys_and_service_and_kept_up_to_a_sudden_end(system, tmp_path, ending):
    robot, _ = set_up("franka_droid", tmp_path, without_actions)
    stand_in(system, robot)
    command = [
        sys.executable,
        "-m",
        "pi05_ros",
        "record",
        str(tmp_path / "bag"),
        "--robot",
        str(robot),
        "--task",
        "wave",
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=system.environment, text=True, **pipes) as recorder:
        try:
            assert recorder.stdout.readline().startswith("recording to")
            system.publish("/gripper_position_controller/commands", Float64MultiArray(data=[0.1]))
            print("y\ns", file=recorder.stdin, flush=True)
            assert [recorder.stdout.readline()[:16] for _ in "ys"] == ["start an episode", "episode 0: start"]
            assert system.call(Mark, "/pi05/mark", Mark.Request(kind="subtask", text="close")).accepted
            system.publish("/gripper_position_controller/commands", Float64MultiArray(data=[0.7]))
            system.wait(1.5)
            ended_s = time.time()
            if ending == "a full disk":
                size = (tmp_path / "bag" / "recording_0.mcap").stat().st_size + 1000
                resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (size, size))
                assert (recorder.wait(30), "up to when writing failed" in recorder.stderr.read()) == (1, True)
        finally:
            recorder.kill()
    bag = Bag(tmp_path / "bag")
    assert list(bag.read(["/joint_states"]))[-1].time_s > ended_s - 1
    timeline = Timeline(bag)
    assert timeline.words(ended_s) == ("wave", "close", False)
    assert timeline.commands.at(np.array([ended_s]), 0, np.zeros(8))[0, 7] == 0.7
    assert timeline.stretches[0].end_s > ended_s - 1
