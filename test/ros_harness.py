"""Starts real processes on a ROS domain of their own, and watches them over DDS."""

import itertools
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from pi05_ros import topics
from pi05_ros.msg import ActionChunk, ExecutorStatus, Subtask
from pi05_ros.nodes import ros
from pi05_ros.srv import Say

BASE, ARM, JOINTS = "/sim/cmd_vel", "/sim/left_arm_controller/joint_trajectory", "/sim/joint_states"
_domains = itertools.count(os.getpid())


def fresh_environment():
    return os.environ | {"ROS_DOMAIN_ID": str(1 + next(_domains) % 100), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


class System:
    def __init__(self, folder):
        self.environment, self.folder, self.processes = fresh_environment(), folder, []
        os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
        self._context = rclpy.Context()
        self._context.init(domain_id=int(self.environment["ROS_DOMAIN_ID"]))
        self.node = rclpy.create_node("rosbag2_like_onlooker", context=self._context)
        self.robot_node = rclpy.create_node("drivers", context=self._context)
        self._spinner = SingleThreadedExecutor(context=self._context)
        self._spinner.add_node(self.node)
        self._spinner.add_node(self.robot_node)
        self._publishers, self._clients = {}, {}
        self.heard = defaultdict(list)
        for kind, topic, qos in (
            (ExecutorStatus, topics.STATUS, ros.LATCHED),
            (Subtask, topics.SUBTASK, ros.LATCHED),
            (ActionChunk, topics.CHUNK, 10),
            (TwistStamped, BASE, 200),
            (JointTrajectory, ARM, 200),
            (JointState, JOINTS, 10),
        ):
            self.listen(kind, topic, qos)

    def listen(self, kind, topic, qos=10):
        self.node.create_subscription(kind, topic, lambda message: self.heard[topic].append(message), qos)

    def start(self, *arguments):
        return self.run("-m", "pi05_ros", *arguments)

    def diagnosis(self, name):
        reports = [message.status[0] for message in self.heard["/diagnostics"]]
        return next((report.message for report in reversed(reports) if report.name == f"pi05: {name}"), "")

    def run(self, *arguments):
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            command = [sys.executable, *arguments]
            self.processes.append(subprocess.Popen(command, env=self.environment, stdout=log, stderr=log))
        return self.processes[-1]

    def log(self, process):
        return (self.folder / f"{self.processes.index(process)}.log").read_text()

    def child(self, parent, name):
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
        return next(int(pid) for pid in children if name in Path(f"/proc/{pid}/cmdline").read_text().split("\0"))

    def until(self, condition, timeout_s=40):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline, "\n".join(
                [str(self.last(topics.STATUS)), *map(self.log, self.processes)]
            )
            self._spinner.spin_once(timeout_sec=0.02)

    def wait(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def last(self, topic):
        return self.heard[topic][-1] if self.heard[topic] else None

    def status(self):
        return self.last(topics.STATUS) or ExecutorStatus()

    def base_speed(self):
        twist = (self.last(BASE) or TwistStamped()).twist
        return abs(twist.linear.x) + abs(twist.linear.y) + abs(twist.angular.z)

    def publish(self, topic, message):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, 10)
            self.until(lambda: self._publishers[topic].get_subscription_count() > (topic == topics.CHUNK))
            self.wait(0.2)
        self._publishers[topic].publish(message)

    def finish(self, future, timeout_s=60):
        self.until(future.done, timeout_s)
        return future.result()

    def call(self, kind, name, request):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
            self.until(self._clients[name].service_is_ready)
            self.wait(0.2)
        return self.finish(self._clients[name].call_async(request))

    def arm(self, armed=True):
        return self.call(SetBool, topics.ARM, SetBool.Request(data=armed))

    def arm_until(self, words):
        """Asks to arm until the answer holds `words`."""
        deadline = time.monotonic() + 40
        while words not in (answer := self.arm().message):
            assert time.monotonic() < deadline, answer
            self.wait(0.1)

    def rearm(self):
        self.arm_until("armed")
        self.until(lambda: self.status().armed)

    def close(self):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.terminate()
            process.wait(60)
        self.node.destroy_node()
        self.robot_node.destroy_node()
        self._context.shutdown()


def drive(system, words="move left"):
    """On a busy machine the policy may hear of the arming late, so the words are said until it takes them."""
    system.until(lambda: system.status().armed)
    system.wait(0.3)
    system.heard[BASE].clear()
    deadline = time.monotonic() + 40
    while not (answer := system.call(Say, topics.SAY, Say.Request(text=words))).accepted:
        assert time.monotonic() < deadline, answer
        system.wait(0.1)
    system.until(lambda: system.base_speed() > 0.15)


def assert_halted(system, reason):
    system.until(lambda: reason in system.status().reason and not system.status().stopping, 5)
    system.wait(0.4)
    assert system.base_speed() == 0
    sent = len(system.heard[BASE]), len(system.heard[ARM])
    system.wait(0.3)
    assert (len(system.heard[BASE]), len(system.heard[ARM])) == sent
