"""A process that stands in for the drivers of a robot file, and its controllers with their rules.

Arguments: the file, and a JSON object of options. It prints each command that a real controller would reject.
"""

import array
import io
import json
import sys
from functools import partial

import numpy as np
import PIL.Image
import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.action import ActionServer
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Bool, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from pi05_ros.nodes import ros
from pi05_ros.nodes.grippers import action_type
from pi05_ros.robot.description import load_robot
from pi05_ros.robot.messages import stamp_seconds

DEFAULTS = {"size": [64, 48], "frame_hz": 15, "clock_offset_s": 0, "position": 0.2, "missing": []}


class StandIn(ros.Pi05Node):
    def __init__(self, robot, options):
        super().__init__("stand_in", "/")
        self.robot, self.options, self.odometry = robot, options, Odometry()
        self.positions = {joint.command_name: options["position"] for joint in robot.joints}
        self.joints = {topic: self.create_publisher(JointState, topic, 10) for topic in robot.joint_topics}
        self.cameras = [self.camera(camera) for name, camera in robot.cameras.items() if name not in options["missing"]]
        for switch in robot.switches.values():
            self.create_publisher(Bool, switch.topic, ros.LATCHED).publish(Bool(data=not switch.stop_when))
        for part, columns in robot.outputs:
            if part is robot.base:
                self.wheels = self.create_publisher(Odometry, part.odometry, 10)
                self.create_subscription(Twist if part.type == "twist" else TwistStamped, part.topic, self.on_twist, 1)
                continue
            names = [robot.joint(robot.action_names[column]).command_name for column in columns]
            if part.type.endswith("gripper_command"):
                self.server = ActionServer(self, action_type(part), part.topic, partial(self.on_goal, part, names))
            else:
                kind = {"joint_trajectory": JointTrajectory, "joint_state": JointState}.get(
                    part.type, Float64MultiArray
                )
                self.create_subscription(kind, part.topic, partial(self.on_joints, names), ros.qos(part.qos, 1))
        self.every(0.02, self.send_state)
        self.every(1 / options["frame_hz"], self.send_frames)

    def camera(self, camera):
        picture = PIL.Image.new("RGB", self.options["size"], "red")
        if camera.compressed:
            picture.save(file := io.BytesIO(), "JPEG")
            message = CompressedImage(format="rgb8; jpeg compressed bgr8", data=array.array("B", file.getvalue()))
        else:
            message = Image(width=picture.width, height=picture.height, step=3 * picture.width, encoding="rgb8")
            message.data = array.array("B", picture.tobytes())
        return self.create_publisher(type(message), camera.topic, qos_profile_sensor_data), message

    def send(self, publisher, message):
        message.header.stamp = ros.to_stamp(stamp_seconds(self.stamp()) + self.options["clock_offset_s"])
        publisher.publish(message)

    def send_frames(self):
        for camera in self.cameras:
            self.send(*camera)

    def send_state(self):
        for topic, publisher in self.joints.items():
            mine = [it for it, on in zip(self.robot.joints, self.robot.state_topics, strict=True) if on == topic]
            mine = [joint for joint in reversed(mine) if joint.name not in self.options["missing"]]
            names, positions = [it.reading_name for it in mine], [self.positions[it.command_name] for it in mine]
            self.send(
                publisher,
                JointState(name=["wheel", *names], position=[9.0, *positions], velocity=[np.nan] * (1 + len(mine))),
            )
        if self.robot.base:
            self.send(self.wheels, self.odometry)

    def on_twist(self, message):
        self.odometry.twist.twist = twist = getattr(message, "twist", message)
        if twist.linear.y and not self.robot.base.y:
            print("rejected: a differential base was sent sideways", flush=True)

    def on_goal(self, part, names, goal):
        self.positions[names[0]] = float(np.ravel(goal.request.command.position)[0])
        goal.succeed()
        return action_type(part).Result()

    def on_joints(self, names, message):
        if isinstance(message, JointTrajectory):
            given, point = message.joint_names, message.points[-1]
            times = [0, *(stamp_seconds(it.time_from_start) for it in message.points)]
            values, fit = (
                point.positions,
                min(np.diff(times)) > 0 and not any(point.velocities) and not message.header.stamp.sec,
            )
        else:
            given, values, fit = (
                getattr(message, "name", names),
                getattr(message, "position", None) or message.data,
                True,
            )
        if fit and sorted(given) == sorted(names) and len(values) == len(names) and np.isfinite(values).all():
            self.positions.update(zip(given, values, strict=True))
        else:
            print(f"rejected: {message}", flush=True)


with ros.ros_process([]) as ending:
    node = StandIn(load_robot(sys.argv[1]), DEFAULTS | json.loads(sys.argv[2]))
    print("ready", flush=True)
    while not ending.is_set():
        rclpy.spin_once(node, timeout_sec=0.1)
