"""A robot given by a file, whose drivers this test runs over DDS."""

import array
import time

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import qos_profile_sensor_data
from ros_harness import ARM, BASE, assert_halted, drive
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Bool, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from pi05_ros import topics
from pi05_ros.nodes import ros


class Stalled(ReentrantCallbackGroup):
    """For a viewer that never reads."""

    def can_execute(self, entity):
        return False


class Drivers:
    """Joints that go where they are told, and cameras that repeat one picture. Half the cameras are reliable."""

    def __init__(self, node, robot, observation):
        self.node, self.robot = node, robot
        self.positions = dict(zip(robot.state_names, observation.state.tolist(), strict=True))
        self.front, self.dead_man, self.clock_origin_s, self.ticks = "live", True, 0.0, 0
        self.odometry = Odometry()
        self.pixels = {name: array.array("B", image.tobytes()) for name, image in observation.images.items()}
        self.out = {
            name: node.create_publisher(Image, camera.topic, 1 if "wrist" in name else qos_profile_sensor_data)
            for name, camera in robot.cameras.items()
        }
        for kind, topic in (
            (JointState, robot.joint_states),
            (Odometry, "/sim/odom"),
            (Bool, "/dead_man"),
            (Clock, "/clock"),
        ):
            self.out[kind] = node.create_publisher(kind, topic, 10)
        self.hardware_stop = node.create_publisher(Bool, "/sim/hardware_stop", ros.LATCHED)
        for part in robot.parts.values():
            if part is not robot.base:
                node.create_subscription(JointTrajectory, part.topic, self.on_trajectory, 1)
        node.create_timer(0.02, self.tick)

    def connect_base(self):
        self.node.create_subscription(TwistStamped, BASE, lambda it: setattr(self.odometry.twist, "twist", it.twist), 1)

    def on_trajectory(self, message):
        self.positions.update(zip(message.joint_names, message.points[0].positions, strict=True))

    def tick(self):
        self.ticks += 1
        self.odometry.header.stamp = stamp = ros.to_stamp(time.time() - self.clock_origin_s)
        joints = JointState(name=list(self.positions), position=list(self.positions.values()))
        joints.header.stamp = stamp
        for message in (Clock(clock=stamp), joints, self.odometry, *[Bool(data=True)] * self.dead_man):
            self.out[type(message)].publish(message)
        if self.front == "live":
            self.front_stamp = stamp
        for name, pixels in self.pixels.items() if self.ticks % 3 == 0 else ():
            image = Image(height=128, width=128, step=384, encoding="rgb8", data=pixels)
            image.header.stamp = self.front_stamp if (name, self.front) == ("front", "repeats") else stamp
            if (name, self.front) == ("front", "empty"):
                image.data = array.array("B")
            if (name, self.front) != ("front", "silent"):
                self.out[name].publish(image)


@pytest.fixture
def launch(system, robot, tmp_path):
    fields = robot.model_dump(mode="json", exclude_defaults=True) | {
        "dead_man": {"topic": "/dead_man", "timeout_s": 0.5}
    }
    fields |= {"timeouts": {"joints_s": 0.5}, "tracking": {"lag_s": 0.5}}  # the drivers share a thread with the test
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump(fields, sort_keys=False))
    return lambda *arguments: system.start("up", f"robot:={tmp_path}/robot.yaml", *arguments)


def test_arming_says_what_is_missing_until_nothing_is(system, launch, robot, observation):
    launch()
    system.arm_until("dead-man")
    drivers = Drivers(system.robot_node, robot, observation)  # started late
    system.arm_until("nothing listens on /sim/cmd_vel")
    drivers.connect_base()
    rival = system.robot_node.create_publisher(JointTrajectory, robot.parts["lift"].topic, 1)
    hold = JointTrajectory(joint_names=["lift"], points=[JointTrajectoryPoint(positions=[0.1])])
    timer = system.robot_node.create_timer(0.1, lambda: rival.publish(hold))
    system.wait(0.5)
    system.arm_until("something else is commanding /sim/lift_controller")
    timer.cancel()
    assert not system.heard[ARM]
    measured = list(drivers.positions.values())[:7]
    system.rearm()
    system.until(lambda: system.heard[ARM])
    assert list(system.heard[ARM][0].points[0].positions) == measured
    drive(system)
    system.publish(topics.OVERRIDE, String(data=""))
    assert_halted(system, "the task ended")


def test_each_fault_of_the_robot_stops_it_until_it_is_mended_and_armed(system, launch, robot, observation):
    system.listen(DiagnosticArray, "/diagnostics")
    drivers = Drivers(system.robot_node, robot, observation)
    drivers.connect_base()
    drivers.clock_origin_s = time.time() - 1000
    system.node.create_subscription(Image, robot.cameras["left_wrist"].topic, print, 1, callback_group=Stalled())
    launch("use_sim_time:=true")

    def change(name, value):
        return lambda: setattr(drivers, name, value)

    def press(pressed):
        return lambda: drivers.hardware_stop.publish(Bool(data=pressed))

    for cause, mend, reason in (
        (change("front", "silent"), change("front", "live"), "/sim/camera/front/image_raw is 0."),
        (change("front", "repeats"), change("front", "live"), "/sim/camera/front/image_raw is 0."),
        (change("front", "empty"), change("front", "live"), "0 bytes"),
        (change("dead_man", False), change("dead_man", True), "dead-man"),
        (press(True), press(False), "hardware_stop"),
        (change("clock_origin_s", time.time() - 10), lambda: None, "the clock jumped back"),
    ):
        system.rearm()
        drive(system)
        cause()
        assert_halted(system, reason)
        system.until(lambda reason=reason: reason in system.diagnosis("executor"), 5)
        mend()
        assert_halted(system, reason)
    system.rearm()
    drive(system)


def test_a_base_that_takes_another_type_and_a_missing_clock_are_named(system, launch, robot, observation):
    launch("use_sim_time:=true")
    system.arm_until("nothing has arrived on /clock")
    Drivers(system.robot_node, robot, observation)
    controller = f"""
import rclpy, geometry_msgs.msg
rclpy.init()
node = rclpy.create_node("base")
node.create_subscription(geometry_msgs.msg.Twist, "{BASE}", print, 1)
rclpy.spin(node)"""
    system.run("-c", controller)
    system.arm_until("takes geometry_msgs/msg/Twist, but we send geometry_msgs/msg/TwistStamped")
    assert not system.status().armed
