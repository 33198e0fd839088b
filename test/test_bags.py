"""Reading bags, and turning them into datasets."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from bags import START_S, header, make, mark, write_foreign, write_ours
from rosbags.rosbag2 import CompressionMode, Reader, StoragePlugin
from sets import texts

from pi05_ros import Pi05Error, Policy
from pi05_ros.cli import main
from pi05_ros.data.bags.bag import Bag
from pi05_ros.data.bags.commands import Commands
from pi05_ros.data.bags.timeline import Timeline
from pi05_ros.data.reader import Frames

EVENTS = {
    1.0: mark("start", "tidy up"),
    2.0: mark("subtask", "pick up the cup"),
    3.0: ("/halt", make("std_msgs/Bool", True)),
    3.5: ("/halt", make("std_msgs/Bool", False)),
    4.5: mark("success"),
    5.0: mark("start", "wipe"),
    6.0: mark("failure"),
    6.5: mark("start", "wipe again"),
    9.0: mark("success"),
}


@pytest.fixture
def bag(tmp_path):
    return write_ours(tmp_path / "bag", 10, EVENTS)


def convert(bag, *words):
    out = bag.with_name("set")
    assert main(["dataset", str(bag), "--out", str(out), "--fps", "10", *map(str, words)]) == 0
    return Frames(out), pq.read_table(out / "data").to_pydict()


def test_marks_make_episodes_without_the_stopped_the_stale_or_the_failed(bag, caplog, monkeypatch):
    monkeypatch.setattr("pi05_ros.data.bags.conversion._PIECE_BYTES", 9000)
    frames, table = convert(bag)
    at_s, episodes = frames.arrays["observation.state"][:, 0], np.array(table["episode_index"])
    spans = [(at_s[episodes == index].min(), at_s[episodes == index].max()) for index in range(episodes.max() + 1)]
    np.testing.assert_allclose(spans, [(1, 2.9), (3.5, 4.4), (6.5, 7), (8, 8.9)], atol=0.05)
    assert "/top/compressed is 0.60 s old" in caplog.text
    assert table["frame_index"][:21] == [*range(20), 0]
    assert list(dict.fromkeys(map(frames.words, range(len(frames))))) == [
        ("tidy up", "tidy up"),
        ("tidy up", "pick up the cup"),
        ("wipe again", "wipe again"),
    ]
    chunks = frames.arrays["action_chunk"]
    np.testing.assert_allclose(chunks[0, :, 0], at_s[0] + 1 + np.arange(50) / 50, atol=0.021)
    np.testing.assert_allclose(chunks[:, :, 1], 0.5)
    np.testing.assert_allclose(chunks[[0, 15], 0, 2:], [[0.2, 0.4], [0, 0]])  # the base's last command times out
    assert chunks[19, :, 0].max() == pytest.approx(4, abs=0.021)
    for index in (0, 25):
        np.testing.assert_array_equal(
            frames.image(index, "top"), np.full((8, 6, 3), [round(10 * float(at_s[index])), 0, 0])
        )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_labels_file_relabels_drops_and_keeps(bag, capsys, encoding):
    assert main(["dataset", str(bag), "--list"]) == 0
    listing = capsys.readouterr().out
    assert "# 0 1.0-2.1 pick up the cup\n" in listing
    assert "'wipe' (left out)" in listing
    (labels := bag.with_name("labels.txt")).write_text(
        f"{listing}0  0.45 - 1.45  öffne die Tür #2\r\n\n1 drop\n2 Keep\n3 drop", encoding
    )
    frames, _ = convert(bag, "--labels", labels)
    assert (
        texts(frames, "subtask")
        == ["tidy up"] * 5 + ["öffne die Tür #2"] * 10 + ["pick up the cup"] * 5 + ["wipe"] * 10
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9 drop", "no episode 9"),
        ("0 1,5-2 go", "line 1: .* is not like"),
        ("0 0-2 a\n0 1-3 b", "line 2: 1-3"),
        ("0 drop\n0 keep", "both"),
    ],
)
def test_a_mistake_in_the_labels_is_named_and_nothing_is_written(bag, capsys, text, cause):
    (labels := bag.with_name("labels.txt")).write_text(text)
    assert main(["dataset", str(bag), "--labels", str(labels), "--out", str(bag.with_name("set"))]) == 1
    with pytest.raises(Pi05Error, match=cause):
        raise Pi05Error(capsys.readouterr().err)
    assert not bag.with_name("set").exists()


@pytest.mark.parametrize(
    ("storage", "compression", "files"),
    [
        ("SQLITE3", None, 1),
        ("SQLITE3", "FILE", 2),
        ("SQLITE3", "MESSAGE", 1),
        ("MCAP", None, 12),
        ("MCAP", "STORAGE", 1),
        ("MCAP", "FILE", 1),
    ],
)
def test_anyone_s_bag_gives_the_same_frames(tmp_path, capsys, storage, compression, files):
    bag = tmp_path / "bag"
    robot = write_foreign(bag, 3, StoragePlugin[storage], compression and CompressionMode[compression], files)
    for words, cause in (([], "--robot"), (["--robot", str(robot)], "--task")):
        assert main(["dataset", str(bag), "--list", *words]) == 1
        assert cause in capsys.readouterr().err
    frames, _ = convert(bag, "--robot", robot, "--task", "wave")
    np.testing.assert_allclose(frames.arrays["observation.state"][:, 0], np.arange(29) / 10, atol=0.041)
    assert set(texts(frames, "subtask")) == {"wave"}


def test_another_reader_opens_ours(bag):
    with Reader(bag) as reader:
        assert reader.topics["/pi05/recorded/arm"].msgcount == 500
        assert sum(1 for _ in reader.messages()) == reader.message_count


def test_a_bag_cut_short_anywhere_opens_up_to_there(bag):
    (path,) = bag.glob("*.mcap")
    whole, counts = path.read_bytes(), []
    (bag / "metadata.yaml").unlink()
    for length in sorted(np.random.default_rng(0).integers(len(whole) // 5, len(whole), 20)):
        path.write_bytes(whole[:length])
        times_s = [heard.time_s - START_S for heard in Bag(bag).read(["/joint_states"])]
        np.testing.assert_allclose(times_s, np.arange(len(times_s)) / 50, atol=1e-5)
        counts.append(len(times_s))
    assert counts == sorted(counts)
    assert 0 < counts[0] < 250 < counts[-1]


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.mcap.zstd", "a.bag"])
def test_something_that_is_no_bag_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(500))
    with pytest.raises(Pi05Error, match=name):
        Bag(tmp_path / name, "sim")


def test_a_missing_split_is_named(bag):
    (bag / "recording_0.mcap").rename(bag / "recording_1.mcap")
    with pytest.raises(Pi05Error, match=r"recording_0\.mcap is missing"):
        Bag(bag)


def test_a_new_trajectory_replaces_the_rest_of_the_last(bag):
    commands, heard = Commands(Bag(bag).robot), next(Bag(bag).read(["/arm"]))
    (point,) = heard.message.points
    points = [
        type(point)(np.array([at]), *[point.effort] * 3, make("builtin_interfaces/Duration", at, 0)) for at in (1, 2, 3)
    ]
    commands.put(heard._replace(time_s=10, message=type(heard.message)(heard.message.header, ["a"], points)))
    commands.put(heard._replace(time_s=11.5, message=type(heard.message)(heard.message.header, ["a"], points[:1])))
    assert commands.at(np.array([9, 10.5, 11.2, 12.5]), 0, np.zeros(2))[:, 0].tolist() == [0, 1, 2, 1]


def test_a_policy_s_recording_trains_with_its_overrides_marked(tmp_path, golden_folder):
    out = tmp_path / "set"
    assert main(["dataset", str(golden_folder.parent / "bag_v1"), "--out", str(out), "--fps", "10"]) == 0
    frames, verbal = Frames(out), pq.read_table(out / "data")["verbal"].to_pylist()
    assert set(texts(frames, "task")) == {"clean the kitchen"}
    assert verbal == [subtask == "move left" for subtask in texts(frames, "subtask")]
    assert 0 < sum(verbal) < len(verbal)
    assert json.loads((out / "meta" / "info.json").read_text())["total_episodes"] == 1
    (tmp_path / "recipe.yaml").write_text("batch_size: 4")
    assert (
        main(
            [
                "train",
                "--dataset",
                str(out),
                "--steps",
                "1",
                "--recipe",
                str(tmp_path / "recipe.yaml"),
                "--out",
                str(tmp_path / "model"),
            ]
        )
        == 0
    )
    assert Policy.load(tmp_path / "model", engine="torch").spec.robot == "sim"


@pytest.mark.parametrize(("text", "source"), [("done", "model"), ("i cannot do that", "model"), ("", "time_limit")])
def test_only_a_task_that_ends_in_done_is_a_success(tmp_path, text, source):
    idle = False, 0, 0, header(0).stamp, 0.0, 0.0
    events = {
        0.2: ("/pi05/status", make("pi05_ros/ExecutorStatus", header(0), "small", True, False, False, "", "", *idle)),
        0.4: ("/pi05/subtask", make("pi05_ros/Subtask", header(0), "wave", "model", "greet", False)),
        1.6: ("/pi05/subtask", make("pi05_ros/Subtask", header(0), text, source, "greet", True)),
    }
    (stretch,) = Timeline(Bag(write_ours(tmp_path / "bag", 2, events))).stretches
    assert stretch.failed == (text != "done")
