"""Sends commands to the robot's controllers, by their rules."""

import numpy as np
from geometry_msgs.msg import TwistStamped
from rclpy.duration import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from pi05_ros.msg import Pulse
from pi05_ros.nodes.ros import PULSE, Pi05Node
from pi05_ros.robot.description import Base, JointGroup, Robot

ZERO_BURST = 5


class TrajectoryOutput:
    """Each tick: all the controller's joints, stamp zero, positions only, and one point a tick ahead.

    A controller would go on playing a longer trajectory after its sender had died.
    """

    def __init__(self, node: Pi05Node, part: JointGroup, period_s: float) -> None:
        self._publisher = node.create_publisher(JointTrajectory, part.topic, 10)
        self._point = JointTrajectoryPoint(time_from_start=Duration(seconds=period_s).to_msg())
        self._message = JointTrajectory(joint_names=[joint.name for joint in part.joints], points=[self._point])

    def send(self, values: list[float] | None) -> None:
        if values is not None:
            self._point.positions = values
            self._publisher.publish(self._message)


class BaseOutput:
    """After moving, sends a burst of zeros and goes quiet, so as not to mask others behind a multiplexer."""

    def __init__(self, node: Pi05Node, part: Base) -> None:
        self._node = node
        self._publisher = node.create_publisher(TwistStamped, part.topic, 10)
        self._message = TwistStamped()
        self._message.header.frame_id = part.frame
        self._zeros_left = 0
        self._pulses = node.create_publisher(Pulse, PULSE, 10)

    def send(self, values: list[float] | None) -> None:
        values = values or [0.0, 0.0, 0.0]
        self._zeros_left = ZERO_BURST + 1 if any(values) else max(self._zeros_left - 1, 0)
        # The guard hears first, and stays on watch until the whole burst is out.
        self._message.header.stamp = self._node.stamp()
        self._pulses.publish(Pulse(stamp=self._message.header.stamp, base_moving=self._zeros_left > 0))
        if not self._zeros_left:
            return
        twist = self._message.twist
        twist.linear.x, twist.linear.y, twist.angular.z = values
        self._publisher.publish(self._message)


class Controllers:
    def __init__(self, node: Pi05Node, robot: Robot) -> None:
        self._outputs = [
            (
                robot.columns(name),
                BaseOutput(node, part) if isinstance(part, Base) else TrajectoryOutput(node, part, robot.period_s),
            )
            # The base goes first: it is the one part that keeps moving if the rest cannot be sent.
            for name, part in sorted(robot.parts.items(), key=lambda item: not isinstance(item[1], Base))
        ]

    def send(self, command: np.ndarray | None) -> None:
        """None leaves the joints alone, and the base at zero."""
        for columns, output in self._outputs:
            output.send(None if command is None else command[columns].tolist())
