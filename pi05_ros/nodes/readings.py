"""The types and subscriptions of a robot's sensors, for the processes that decode no images too."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image, JointState

from pi05_ros.nodes import ros
from pi05_ros.robot.description import Camera, Robot

PutJoints = Callable[[Sequence[str], Sequence[float], float, float, str], None]
PutOdometry = Callable[[tuple[float, float, float], float, float], None]


def image_type(camera: Camera) -> Any:
    return CompressedImage if camera.compressed else Image


def listen_to_joints(node: ros.Pi05Node, robot: Robot, put: PutJoints) -> None:
    def on_joints(topic: str, message: JointState) -> None:
        put(message.name, message.position, *node.reading_times(message.header.stamp), topic)

    for topic in robot.joint_topics:
        node.create_subscription(JointState, topic, partial(on_joints, topic), qos_profile_sensor_data)


def listen_to_odometry(node: ros.Pi05Node, robot: Robot, put: PutOdometry) -> None:
    def on_odometry(message: Odometry) -> None:
        twist = message.twist.twist
        put((twist.linear.x, twist.linear.y, twist.angular.z), *node.reading_times(message.header.stamp))

    if robot.base and robot.base.odometry:
        node.create_subscription(Odometry, robot.base.odometry, on_odometry, ros.NEWEST)
