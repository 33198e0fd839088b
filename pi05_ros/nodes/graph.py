"""Compares a robot file with who is on the live graph. Arming and `pi05 doctor` share these checks."""

from collections.abc import Iterator, Sequence
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from pi05_ros.nodes.controllers import MESSAGE_TYPES
from pi05_ros.nodes.grippers import action_type
from pi05_ros.nodes.ros import Pi05Node, message_class
from pi05_ros.robot.description import Robot
from pi05_ros.robot.parts import GRIPPER_ACTIONS, JointGroup

_ONLOOKERS = ("_ros2cli", "rosbag2")


def output_problems(node: Pi05Node, robot: Robot) -> Iterator[str]:
    """Whatever would keep a command from a controller, or a stop from us."""
    for part, _ in robot.outputs:
        topic = part.topic
        if isinstance(part, JointGroup) and part.type in GRIPPER_ACTIONS:
            served = {it.topic_type for it in node.get_publishers_info_by_topic(f"{topic}/_action/feedback")}
            if (wanted := _name(action_type(part).Impl.FeedbackMessage)) not in served:
                action = wanted.removesuffix("_FeedbackMessage")
                yield f"nothing serves {action} on {topic}; activate its controller, or correct the type and topic"
            continue
        wanted = _name(MESSAGE_TYPES[part.type])
        listeners = [
            it
            for it in node.get_subscriptions_info_by_topic(topic)
            if it.node_namespace != node.get_namespace() and not it.node_name.startswith(_ONLOOKERS)
        ]
        profiles = [it.qos_profile for it in listeners if it.topic_type == wanted]
        if not listeners:
            yield f"nothing listens on {topic}; activate its controller, or {_correction(node, wanted, robot)}"
        elif not profiles:
            yield f"{topic} takes {listeners[0].topic_type}, but we send {wanted}; correct the part's type"
        elif all(it.durability == DurabilityPolicy.TRANSIENT_LOCAL for it in profiles):
            yield f"{topic} takes only latched messages, which commands never are; make its subscription volatile"
        elif part.qos == "best_effort" and all(it.reliability == ReliabilityPolicy.RELIABLE for it in profiles):
            yield f"{topic} takes only reliable messages; set the part's qos to reliable"
    for name, switch in robot.switches.items():
        yield from (f"{it} (the robot's {name})" for it in _source_problems(node, robot, switch.topic, Bool))


def input_problems(node: Pi05Node, robot: Robot, cameras: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each topic that cannot reach us, and why."""
    wanted: list[tuple[Any, ...]] = [(topic, JointState) for topic in robot.joint_topics]
    wanted += [
        (it.topic, message_class(it.message_type), it.qos == "reliable")
        for it in map(robot.cameras.__getitem__, cameras)
    ]
    if robot.base and robot.base.odometry:
        wanted.append((robot.base.odometry, Odometry))
    if robot.dead_man:
        wanted.append((robot.dead_man.topic, Bool))
    return ((entry[0], problem) for entry in wanted for problem in _source_problems(node, robot, *entry))


def _source_problems(node: Pi05Node, robot: Robot, topic: str, kind: Any, reliable: bool = False) -> Iterator[str]:
    wanted, publishers = _name(kind), node.get_publishers_info_by_topic(topic)
    profiles = [it.qos_profile for it in publishers if it.topic_type == wanted]
    if not publishers:
        yield f"nothing publishes {topic}; start its driver on this ROS domain, or {_correction(node, wanted, robot)}"
    elif not profiles:
        remedy = (
            "correct the camera's `compressed`"
            if "Image" in publishers[0].topic_type and "Image" in wanted
            else "name a topic of that type"
        )
        yield f"{topic} carries {publishers[0].topic_type}, but we take {wanted}; {remedy}"
    elif reliable and all(it.reliability == ReliabilityPolicy.BEST_EFFORT for it in profiles):
        yield f"{topic} is published best effort; set the camera's qos to best_effort"


def _correction(node: Pi05Node, kind: str, robot: Robot) -> str:
    others = [
        topic
        for topic, kinds in node.get_topic_names_and_types()
        if kind in kinds and topic not in robot.topics and not topic.startswith("/pi05/")
    ]
    return "correct the topic" + (f" to one of: {', '.join(sorted(others)[:5])}" if others else "")


def _name(kind: Any) -> str:
    return "/".join([*kind.__module__.split(".")[:2], kind.__name__])
