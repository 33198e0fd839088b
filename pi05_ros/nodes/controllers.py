"""Sends commands to the robot's controllers, by their rules."""

import numpy as np
from geometry_msgs.msg import TwistStamped
from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from pi05_ros.msg import Pulse
from pi05_ros.nodes.grippers import GripperOutput
from pi05_ros.nodes.ros import Pi05Node, message_class, qos
from pi05_ros.robot.description import Robot
from pi05_ros.robot.parts import BASE_AXES, COMMAND_TYPES, GRIPPER_ACTIONS, Base, JointGroup, Part
from pi05_ros.topics import PULSE

ZERO_BURST = 5
MESSAGE_TYPES = {name: message_class(kind) for name, kind in COMMAND_TYPES.items()}


def command_qos(part: Part) -> QoSProfile:
    return qos(part.qos, depth=10)


class JointOutput:
    """Each tick, the positions of all the controller's joints.

    A trajectory has a zero stamp and one point, a tick ahead: a longer one would play on after its sender had died.
    """

    def __init__(self, node: Pi05Node, part: JointGroup, names: list[str], period_s: float) -> None:
        self._node, self._kind, self._names = node, MESSAGE_TYPES[part.type], names
        self._publisher = node.create_publisher(self._kind, part.topic, command_qos(part))
        self._point = JointTrajectoryPoint(time_from_start=Duration(seconds=period_s).to_msg())
        self._trajectory = JointTrajectory(joint_names=names, points=[self._point])

    def send(self, values: list[float] | None) -> None:
        if values is None:
            return
        if self._kind is JointTrajectory:
            self._point.positions, message = values, self._trajectory
        elif self._kind is JointState:
            message = JointState(name=self._names, position=values)
            message.header.stamp = self._node.stamp()
        else:
            message = Float64MultiArray(data=values)
        self._publisher.publish(message)


class TwistPublisher:
    def __init__(self, node: Pi05Node, base: Base) -> None:
        self._node, self._axes, self._stamped = node, base.axes, base.type == "twist_stamped"
        self._publisher = node.create_publisher(MESSAGE_TYPES[base.type], base.topic, command_qos(base))
        self._message = TwistStamped()
        self._message.header.frame_id = base.frame

    def publish(self, values: list[float] | None = None) -> None:
        """One value for each axis that the base has; by default, zeros."""
        given, twist = dict(zip(self._axes, values or (), strict=False)), self._message.twist
        twist.linear.x, twist.linear.y, twist.angular.z = (given.get(axis, 0.0) for axis in BASE_AXES)
        self._message.header.stamp = self._node.stamp()
        self._publisher.publish(self._message if self._stamped else twist)


class BaseOutput:
    """After moving, sends a burst of zeros and goes quiet, so as not to mask others behind a multiplexer."""

    def __init__(self, node: Pi05Node, base: Base) -> None:
        self._node, self._twists, self._zeros_left = node, TwistPublisher(node, base), 0
        self._pulses = node.create_publisher(Pulse, PULSE, 10)

    def send(self, values: list[float] | None) -> None:
        self._zeros_left = ZERO_BURST + 1 if any(values or ()) else max(self._zeros_left - 1, 0)
        # The guard hears first, and stays on watch until the whole burst is out.
        self._pulses.publish(Pulse(stamp=self._node.stamp(), base_moving=self._zeros_left > 0))
        if self._zeros_left:
            self._twists.publish(values)


class Controllers:
    def __init__(self, node: Pi05Node, robot: Robot) -> None:
        self._outputs: list[tuple[list[int], BaseOutput | JointOutput | GripperOutput]] = []
        # The base goes first: it is the one part that keeps moving if the rest cannot be sent.
        for part, columns in sorted(robot.outputs, key=lambda output: not isinstance(output[0], Base)):
            if isinstance(part, Base):
                self._outputs.append((columns, BaseOutput(node, part)))
            elif part.type in GRIPPER_ACTIONS:
                self._outputs.append((columns, GripperOutput(node, part)))
            else:
                names = [robot.joint(robot.action_names[column]).command_name for column in columns]
                self._outputs.append((columns, JointOutput(node, part, names, robot.period_s)))

    def send(self, command: np.ndarray | None) -> None:
        """None leaves the joints alone, and the base at zero."""
        for columns, output in self._outputs:
            output.send(None if command is None else command[columns].tolist())
