import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from sets import DATA, set_column, texts, write_captions

from pi05_ros import Pi05Error
from pi05_ros.cli import main
from pi05_ros.data.captions import Captions
from pi05_ros.data.pictures import Fit
from pi05_ros.data.reader import Frames
from pi05_ros.data.simulated.demonstrations import FPS, Plan, demonstrate, features
from pi05_ros.data.simulated.rearranging import hands_are_clear, rearrange
from pi05_ros.data.videos import VideoReader
from pi05_ros.data.writer import write_dataset
from pi05_ros.scenes import Scene
from pi05_ros.sim.expert import Expert
from pi05_ros.sim.things import UNSEEN_ITEMS
from pi05_ros.sim.world import World

VIDEO = "videos/observation.images.wrist/chunk-000/file-000.mp4"
MOMENTS = [(episode, frame) for episode, length in enumerate((40, 25, 33)) for frame in range(length)]


@pytest.fixture
def theirs(golden_folder, tmp_path):
    return shutil.copytree(golden_folder / "lerobot_dataset", tmp_path / "theirs")


def test_lerobot_s_own_dataset_gives_each_frame_its_pictures_and_the_following_actions(theirs):
    frames = Frames(theirs, Fit(64))
    assert (frames.cameras, frames.rate_hz, frames.action_names[-1]) == (("top", "wrist"), 30, "gripper.pos")
    chunks = frames.chunks(np.arange(len(frames)), 50)
    for row, (episode, frame) in enumerate(MOMENTS):
        for index, camera in enumerate(frames.cameras):
            image = frames.image(row, camera)
            np.testing.assert_allclose(image[32, 32], (20 + 5 * frame, 40 + 60 * episode, 30 + 80 * index), atol=4)
            assert image[0].max() < 3
        following = np.minimum(frame + np.arange(50), (40, 25, 33)[episode] - 1)
        np.testing.assert_allclose(chunks[row, :, 2], episode + following / 100 + 0.012, atol=1e-6)


def test_another_tool_s_goal_column_is_not_taken_for_ours(theirs):
    set_column(theirs, "goal", [[1.0, 2.0]] * 98, {"dtype": "float32", "shape": [2], "names": None})
    assert "goal" not in Frames(theirs).arrays


def test_video_frames_may_be_asked_for_in_any_order(theirs):
    video = VideoReader(30)
    for row in np.random.default_rng(0).integers(len(MOMENTS), size=12):
        assert video.frame(theirs / VIDEO, row / 30)[0, 0, 0] == pytest.approx(20 + 5 * MOMENTS[row][1], abs=3)
    with pytest.raises(Pi05Error, match="no frame at 9"):
        video.frame(theirs / VIDEO, 9)
    video.close()


def test_the_active_subtask_of_lerobot_s_newer_scheme_is_the_latest_begun(theirs):
    def row(style, content, timestamp):
        return {"role": "assistant", "content": content, "style": style, "timestamp": timestamp}

    assert set(texts(Frames(theirs), "subtask")) == set(texts(Frames(theirs), "task"))
    rows = [row("subtask", "let go", 1.0), row("plan", "a plan", 0.7), row("subtask", "reach", 0.5)]
    set_column(theirs, "language_persistent", [rows] * 40 + [[]] * 58, {"dtype": "language", "shape": [1]})
    frames = Frames(theirs)
    tasks = texts(frames, "task")
    assert texts(frames, "subtask") == tasks[:15] + ["reach"] * 15 + ["let go"] * 10 + tasks[40:]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("action", [0, 0, np.nan, 0, 0, 0], "action is not finite in episode 1"),
        ("observation.state", [0.0] * 5, "observation.state is 5 wide in episode 1, but info.json says 6"),
        ("observation.state", None, "observation.state is 0 wide in episode 1"),
        ("task_index", 99, "episode 1: a task or subtask is unusable"),
        ("timestamp", 99.0, "episode 1: the video .* has no frame"),
        ("episode_index", 7, "episode 7 has rows"),
    ],
)
def test_a_bad_row_names_its_episode(theirs, column, value, message):
    values = pq.read_table(theirs / DATA)[column].to_pylist()
    set_column(theirs, column, [*values[:50], value, *values[51:]])
    with pytest.raises(Pi05Error, match=message):
        Frames(theirs)


@pytest.mark.parametrize("file", [VIDEO, DATA])
@pytest.mark.parametrize("content", [None, b"junk"])
def test_a_missing_or_broken_file_names_an_episode_even_after_a_good_read(theirs, file, content):
    assert len(Frames(theirs)) == 98
    (theirs / file).write_bytes(content) if content else (theirs / file).unlink()
    with pytest.raises(Pi05Error, match="episode 0: "):
        Frames(theirs)


def test_captions_read_the_same_however_they_were_saved(tmp_path):
    path = write_captions(tmp_path)
    clean = Captions(path, Fit(32))
    assert (clean.line(0).caption, clean.line(1).answer) == ("A red square.", "1")
    np.testing.assert_allclose(clean.boxes(2)[0][1], [0, 0.25, 0.5, 0.5])
    assert clean.image(2)[[4, 12, 20], 8, 0].tolist() == [0, 255, 0]
    other = tmp_path / "other.jsonl"
    other.write_bytes(path.read_text("utf-8").replace("\n", " \r\n\r\n").strip().encode("utf-8-sig"))
    saved = Captions(other, Fit(32))
    assert [saved.line(row) for row in range(len(saved))] == [clean.line(row) for row in range(3)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"image": "gone.png", "caption": "x"}, "line 4: gone.png: No such file"),
        ({"image": "web.jsonl", "caption": "x"}, "line 4: web.jsonl: an image cannot be decoded"),
        ({"image": "tür.png", "question": "why?"}, "line 4: .* both a question and an answer"),
        ({"image": "tür.png", "boxes": [{"label": "a", "box": [0, 0, 32, 16]}]}, "line 4: .* fractions"),
        ([], "line 4: "),
    ],
)
def test_a_bad_line_of_captions_is_named(tmp_path, line, message):
    path = write_captions(tmp_path)
    path.write_bytes(path.read_bytes() + json.dumps(line).encode())
    with pytest.raises(Pi05Error, match=message):
        Captions(path, Fit(32))


def test_a_dataset_reads_back_as_the_same_seed_makes_it(dataset, robot):
    episode, frames = demonstrate(robot, Plan(), 0), Frames(dataset)
    count = len(episode.tasks)
    assert (texts(frames, "task")[:count], texts(frames, "subtask")[:count]) == (episode.tasks, episode.subtasks)
    for key in ("observation.state", "action", "action_chunk", "boxes", "goal"):
        np.testing.assert_array_equal(frames.arrays[key][:count], np.float32(episode.columns[key]))
    assert frames.image(0, "front").shape == (128, 128, 3)
    rows = pq.read_table(dataset / "meta" / "episodes").to_pydict()
    assert (rows["dataset_from_index"], rows["dataset_to_index"]) == ([0, count], [count, len(frames)])


def test_a_delayed_chunk_opens_with_what_was_executed_and_joins_within_the_limits(robot):
    columns = demonstrate(robot, Plan(contrast=0.4, delays=True), 7).columns
    chunks = np.array(columns["action_chunk"])[np.array(columns["prefix_steps"])[:, 0] > 0]
    assert np.abs(np.diff(chunks[:, :, :6], 2, axis=1)).max() * 50**2 < 15.01


def test_a_driven_episode_shows_the_model_s_states_with_the_expert_s_labels(robot):
    driven, scripted = (
        demonstrate(robot, Plan(("bare_kitchen",), delays=True, driver=model), 7) for model in ("nano", None)
    )
    assert not np.allclose(driven.columns["observation.state"][4], scripted.columns["observation.state"][4])
    assert set(driven.subtasks) >= {"pick up the cup", "put the cup in the sink", "done"}


@pytest.mark.parametrize(
    ("task", "stages"),
    [
        ("clean_kitchen", {"done", "open the drawer", "close the drawer", "pick up the cup", "pick up the plate"}),
        ("make_bed", {"done", "pick up the pillow", "straighten the blanket"}),
    ],
)
def test_rearranging_shows_each_stage_of_the_work_and_leaves_the_robot_be(robot, task, stages):
    world, rng, seen = World(robot, 3, Scene(task, "toward")), np.random.default_rng(0), set()
    world.park(*world.home.lookout)
    before = world.state, world.base_pose
    for _ in range(80):
        rearrange(world, rng)
        seen.add(Expert(world).subtask())
        assert world.positions[:, 2].min() > 0 and hands_are_clear(world)
    assert seen >= stages
    np.testing.assert_array_equal(np.hstack(before), np.hstack((world.state, world.base_pose)))


def test_a_rearranged_episode_goes_on_after_the_work_is_done(robot):
    subtasks = demonstrate(robot, Plan(rearrange=1.0), 0).subtasks
    assert any(text.startswith("pick up") for text in subtasks[subtasks.index("done") :])


@pytest.mark.parametrize(("kind", "width"), [("static", 7), ("lab", 4)])
def test_a_fixed_arm_s_episode_ends_with_its_gripper_closed(tmp_path, kind, width):
    assert main(["dataset", "--out", str(tmp_path), "--kind", kind, "--episodes", "1"]) == 0
    frames = Frames(tmp_path)
    assert (frames.robot, frames.cameras, len(frames.action_names)) == (f"{kind}_arm", ("front", "left_wrist"), width)
    assert frames.arrays["action"][[0, -1], -1] == pytest.approx([0.08, 0])


def test_only_the_simulated_web_shows_the_unseen_kinds(tmp_path, robot):
    assert main(["dataset", "--out", str(tmp_path / "web"), "--kind", "web", "--episodes", "1"]) == 0
    captions = Captions(tmp_path / "web" / "lines.jsonl", Fit(128))
    assert {label for row in range(len(captions)) for label, _ in captions.boxes(row)} > set(UNSEEN_ITEMS)
    episode = demonstrate(robot, Plan(("follow_language",), contrast=0.3), 0)
    assert not any(kind in text.lower() for text in (*episode.tasks, *episode.subtasks) for kind in UNSEEN_ITEMS)
    assert len({text for text in episode.subtasks if text.startswith("pick up the")}) >= 3


def test_an_interrupted_dataset_keeps_its_episodes(tmp_path, robot):
    episode = demonstrate(robot, Plan(contrast=0.5), 5)

    def episodes():
        yield episode
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_dataset(tmp_path, episodes(), features(robot, Plan()), FPS, robot.name)
    assert texts(Frames(tmp_path), "subtask") == episode.subtasks


def test_evaluation_homes_are_refused_and_data_is_never_overwritten(dataset, tmp_path, capsys):
    assert main(["dataset", "--out", str(tmp_path / "new"), "--seed", "99999", "--episodes", "2"]) == 1
    assert "kept for evaluation" in capsys.readouterr().err
    assert main(["dataset", "--out", str(dataset), "--episodes", "1"]) == 1
    assert "already exists" in capsys.readouterr().err
