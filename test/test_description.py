import pytest

from pi05_ros import Pi05Error
from pi05_ros.paths import resource
from pi05_ros.robot.description import load_robot

TEXT = resource("config", "robots", "sim.yaml").read_text()


def load_bytes(tmp_path, content):
    (tmp_path / "robot.yaml").write_bytes(content)
    return load_robot(tmp_path / "robot.yaml")


@pytest.mark.parametrize(("name", "width"), [("sim", 18), ("sim19", 19)])
def test_the_base_is_in_the_action_but_not_the_state(name, width):
    robot = load_robot(name)
    assert (len(robot.action_names), len(robot.state_names)) == (width, width - 3)
    assert robot.action_names[14:18] == ("base_x", "base_y", "base_yaw", "lift")


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("max: 0.08", "max: 8e-2").encode(),
        f"---\n{TEXT}\n\n".encode(),
    ],
    ids=["bom", "utf-16", "crlf", "exponent", "marker"],
)
def test_a_file_as_people_save_it_means_the_same(tmp_path, robot, content):
    assert load_bytes(tmp_path, content).model_dump() == robot.model_dump()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_velocity: 0.4", "max_velocty: 0.4", "max_velocty"),
        ("min: 0.0, max: 0.4", "min: 0.4, max: 0.0", "lift: min .* below max"),
        ("min: 0.0, max: 0.4,", "", "min: Field required"),
        ("max: 0.4,", "max: inf,", "finite"),
        ("max: 0.4,", "max: on,", "valid number"),
        ("max: 0.4,", "max: 0,4,", "lift"),
        ("max_velocity: 0.2,", "max_velocity: -1,", "greater than 0"),
        ("rate_hz: 50", "rate_hz: 50\nrate_hz: 20", "line 5: the key 'rate_hz' appears twice"),
        ("name: right_elbow", "name: left_elbow", "left_elbow appears twice"),
        ("/sim/cmd_vel", "/cmd_vel", "/cmd_vel is not under /sim"),
        ("format_version: 2", "format_version: 3", "format_version"),
        ("name: sim", "name: !!python/object/apply:os.getpid []", "valid string"),
        (TEXT, "", "top level"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(Pi05Error, match=rf"robot\.yaml: .*{message}"):
        load_bytes(tmp_path, TEXT.replace(old, new).encode())


def test_a_leading_zero_does_not_make_a_number_octal(tmp_path):
    assert load_bytes(tmp_path, TEXT.replace("rate_hz: 50", "rate_hz: 050").encode()).rate_hz == 50


def test_an_unknown_robot_lists_the_shipped_ones():
    with pytest.raises(Pi05Error, match="sim, sim19"):
        load_robot("simm")
