import array

import cv2
import numpy as np
import pytest
from bench_robot import edited
from rclpy.serialization import serialize_message
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CompressedImage, Image

from pi05_ros import Pi05Error
from pi05_ros.robot import images
from pi05_ros.robot.description import Camera
from pi05_ros.robot.inputs import Inputs
from pi05_ros.robot.joints import Joints


def image_decoder(message, **settings):
    return images.image_decoder(message, Camera(topic="/a", compressed=hasattr(message, "format"), **settings))


def compressed(pixels, suffix=".jpg", format="jpeg"):
    """As image_transport does it: OpenCV's encoder takes whatever it is given for BGR."""
    return CompressedImage(format=format, data=array.array("B", cv2.imencode(suffix, pixels)[1].tobytes()))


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
        (CompressedImage(format="jpeg"), "0 bytes are not a whole"),
        (compressed(np.zeros((4, 4), np.uint16), ".png", "16UC1; compressedDepth png"), "compressedDepth"),
        (compressed(np.zeros((4, 4), np.uint16), ".png", "png"), "I;16"),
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
        inputs.put_image(name, image("rgb8", [0, 0, 0]), time_s, time_s)
    return inputs


def test_the_state_is_the_one_measured_with_the_frames(robot):
    observation, measured_s = fed(robot, 1.9, 1.9).observe(["front"], 2.0)
    assert (observation.state[0], measured_s) == (45, 1.9)
    assert observation.stamps_s == {"front": 1.9, "state": 1.9}


def test_skewed_frames_make_no_observation(robot):
    inputs = fed(robot, 2.0, 1.6)
    assert inputs.observe(["front"], 2.0) is None
    assert "rear is 0.40 s behind front" in inputs.skew()


def test_a_stale_camera_is_named_with_its_age_and_its_last_flaw(robot):
    inputs = fed(robot, 1.4, 1.4)
    inputs.put_image("front", image("16UC1", [0, 0]), 2.0, 2.0)
    assert inputs.observe(["front"], 2.0) is None
    assert inputs.camera_problem(2.0).startswith(
        "/sim/camera/front/image_raw is 0.60 s old (limit 0.5 s): the encoding"
    )


@pytest.mark.parametrize(
    "message",
    [
        image("bgr8", [0, 0, 255], 5),
        compressed(np.full((3, 4, 3), [0, 0, 255], np.uint8)),
        compressed(np.full((3, 4, 3), [0, 0, 255], np.uint8), format="rgb8; jpeg compressed bgr8"),
        compressed(np.full((3, 4, 3), [255, 0, 0], np.uint8), format="rgb8; jpeg compressed rgb8"),
        compressed(np.full((3, 4, 4), [0, 0, 255, 255], np.uint8), ".png", "bgra8; png compressed bgra8"),
    ],
)
def test_red_is_red_live_and_as_a_bag_stores_it(message):
    name = f"sensor_msgs/msg/{type(message).__name__}"
    stored = get_typestore(Stores.LATEST).deserialize_cdr(serialize_message(message), name)
    for each in (message, stored):
        np.testing.assert_allclose(image_decoder(each)(), np.full((3, 4, 3), [255, 0, 0]), atol=2)


def test_rotation_is_clockwise():
    pixels = np.zeros((2, 4, 3), np.uint8)
    pixels[0, 0] = 255
    for degrees, corner in ((0, (0, 0)), (90, (0, 1)), (180, (1, 3)), (270, (3, 0))):
        turned = image_decoder(compressed(pixels, ".png"), rotate_deg=degrees)()
        assert np.argwhere(turned[..., 0]).tolist() == [list(corner)]


def test_jpegs_that_are_cut_short_end_as_a_stale_camera_and_whole_ones_mend_it(robot):
    cameras = {"front": {"topic": "/sim/front", "compressed": True}, "rear": {"topic": "/sim/rear", "optional": True}}
    inputs = Inputs(edited(robot, cameras=cameras), ["front", "rear"])
    whole = compressed(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8))

    def see(message, now_s):
        inputs.put_joints(robot.state_names, [0.0] * 15, now_s, now_s)
        inputs.put_image("front", message, now_s, now_s)
        return inputs.observe(["front", "rear"], now_s)

    for now_s in (1.0, 1.3, 1.6):
        assert see(CompressedImage(format="jpeg", data=whole.data[:2000]), now_s) is None
    assert "truncated" in inputs.camera_problem(1.6)
    inputs.put_image("rear", image("rgb8", [0, 0, 0]), 1.7, 1.7)
    assert list(see(whole, 1.7)[0].images) == ["front", "rear"]
    assert list(see(whole, 2.7)[0].images) == ["front"]  # the optional camera has fallen silent
    assert not inputs.camera_problem(2.7)


def test_joints_of_one_name_are_told_apart_by_their_topics(robot):
    parts = robot.model_dump()["parts"]
    parts["right_arm"]["joint_states"] = "/sim/right"
    parts["left_arm"]["joints"][2]["ros_name"] = parts["right_arm"]["joints"][2]["ros_name"] = "elbow"
    joints = Joints(edited(robot, parts=parts))
    joints.put(["elbow"], [1.0], 1.0, 1.0, "/sim/joint_states")
    joints.put(["elbow"], [2.0], 1.0, 1.0, "/sim/right")
    assert joints.state[[2, 9]].tolist() == [1.0, 2.0]
