"""Subscribes to a robot's joints and odometry."""

from collections.abc import Callable, Sequence
from functools import partial

from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from pi05_ros.nodes import ros
from pi05_ros.robot.description import Robot
from pi05_ros.robot.messages import planar

PutJoints = Callable[[Sequence[str], Sequence[float], float, float, str], None]
PutOdometry = Callable[[tuple[float, float, float], float, float], None]


def listen_to_joints(node: ros.Pi05Node, robot: Robot, put: PutJoints) -> None:
    def on_joints(topic: str, message: JointState) -> None:
        put(message.name, message.position, *node.reading_times(message.header.stamp), topic)

    for topic in robot.joint_topics:
        node.create_subscription(JointState, topic, partial(on_joints, topic), qos_profile_sensor_data)


def listen_to_odometry(node: ros.Pi05Node, robot: Robot, put: PutOdometry) -> None:
    def on_odometry(message: Odometry) -> None:
        put(planar(message.twist.twist), *node.reading_times(message.header.stamp))

    if robot.base and robot.base.odometry:
        node.create_subscription(Odometry, robot.base.odometry, on_odometry, ros.NEWEST)
