import array

import numpy as np
import pytest
from sensor_msgs.msg import Image

from pi05_ros import Pi05Error
from pi05_ros.robot.images import image_decoder
from pi05_ros.robot.inputs import Inputs, Joints


def image(encoding, pixel, padding=0, **changes):
    row = bytes(pixel) * 4 + b"\x07" * padding
    fields = {"height": 3, "width": 4, "step": len(row), "encoding": encoding, "data": array.array("B", row * 3)}
    return Image(**fields | changes)


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "red"),
    [("rgb8", [255, 0, 0]), ("bgr8", [0, 0, 255]), ("bgra8", [0, 0, 255, 9]), ("rgba8", [255, 0, 0, 9])],
)
def test_red_is_red_in_every_encoding(encoding, red, padding):
    np.testing.assert_array_equal(image_decoder(image(encoding, red, padding))(), np.full((3, 4, 3), [255, 0, 0]))


@pytest.mark.parametrize(
    ("encoding", "grey"), [("mono8", [128]), *((name, [128, 128]) for name in ("uyvy", "yuyv", "yuv422"))]
)
def test_grey_is_grey_in_the_other_encodings(encoding, grey):
    np.testing.assert_allclose(image_decoder(image(encoding, grey, 2))(), np.full((3, 4, 3), 128), atol=3)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image("16UC1", [0, 0]), "16UC1"),
        (image("8UC3", [0, 0, 0]), "8UC3"),
        (image("rgb8", [0, 0, 0], height=4), "bytes"),
        (image("rgb8", [0, 0, 0], width=0), "0 by 3"),
    ],
)
def test_an_unusable_image_is_refused_by_name(message, cause):
    with pytest.raises(Pi05Error, match=cause):
        image_decoder(message)


def test_joints_are_gathered_by_name_and_one_silent_publisher_is_noticed(robot):
    joints, order = Joints(robot), np.random.default_rng(0).permutation(15)
    groups = [([*(robot.state_names[i] for i in part), "wheel"], [*(part / 100), 9.0]) for part in np.split(order, 3)]
    for names, positions in groups:
        joints.put(names, positions, 1.0, 1.0)
    np.testing.assert_array_equal(joints.state, np.arange(15) / 100)
    assert not joints.problem(1.05)
    for names, positions in groups[1:]:
        joints.put(names, positions, 1.2, 1.2)
    assert joints.problem(1.2).split()[0] in groups[0][0]


@pytest.mark.parametrize(("stamp", "value", "fresh"), [(1.0, 0.0, False), (2.0, np.nan, False), (0.0, 0.0, True)])
def test_a_repeated_stamp_or_a_nan_is_no_new_reading(robot, stamp, value, fresh):
    joints = Joints(robot)
    joints.put(robot.state_names, [0.0] * 15, 1.0, 1.0)
    joints.put(robot.state_names, [value] * 15, stamp, 2.0)
    assert bool(joints.problem(2.0)) != fresh


def fed(robot, front_s, rear_s):
    inputs = Inputs(robot, ["front", "rear"])
    for tick in range(51):
        inputs.put_joints(robot.state_names, [tick] * 15, 1 + tick / 50, 1 + tick / 50)
    for name, time_s in (("front", front_s), ("rear", rear_s)):
        inputs.put_frame(name, lambda: np.zeros((2, 2, 3), np.uint8), time_s, time_s)
    return inputs


def test_the_state_is_the_one_measured_with_the_frames(robot):
    observation, measured_s = fed(robot, 1.9, 1.9).observe(2.0)
    assert (observation.state[0], measured_s) == (45, 1.9)
    assert observation.stamps_s == {"front": 1.9, "rear": 1.9, "state": 1.9}


def test_skewed_frames_make_no_observation(robot):
    inputs = fed(robot, 2.0, 1.6)
    assert inputs.observe(2.0) is None
    assert "rear is 0.40 s behind front" in inputs.skew()


def test_a_stale_camera_is_named_with_its_age_and_its_last_flaw(robot):
    inputs = fed(robot, 1.4, 1.4)
    inputs.reject_frame("front", "bad encoding")
    assert inputs.observe(2.0) is None
    assert inputs.camera_problem(2.0) == "/sim/camera/front/image_raw is 0.60 s old (limit 0.5 s): bad encoding"
