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

from pi05_ros.msg import ActionChunk, ExecutorStatus, Subtask
from pi05_ros.nodes import ros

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
        self.node = rclpy.create_node("test", context=self._context)
        self._spinner = SingleThreadedExecutor(context=self._context)
        self._spinner.add_node(self.node)
        self._publishers = {}
        self.heard = defaultdict(list)
        for kind, topic, qos in (
            (ExecutorStatus, ros.STATUS, ros.LATCHED),
            (Subtask, ros.SUBTASK, ros.LATCHED),
            (ActionChunk, ros.CHUNK, 10),
            (TwistStamped, BASE, 200),
            (JointTrajectory, ARM, 200),
            (JointState, JOINTS, 10),
        ):
            self.listen(kind, topic, qos)

    def listen(self, kind, topic, qos=10):
        self.node.create_subscription(kind, topic, lambda message: self.heard[topic].append(message), qos)

    def start(self, *arguments):
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            command = [sys.executable, "-m", "pi05_ros", *arguments]
            self.processes.append(subprocess.Popen(command, env=self.environment, stdout=log, stderr=log))
        return self.processes[-1]

    def log(self, process):
        return (self.folder / f"{self.processes.index(process)}.log").read_text()

    def child(self, parent, name):
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
        return next(int(pid) for pid in children if name in Path(f"/proc/{pid}/cmdline").read_text().split("\0"))

    def until(self, condition, timeout_s=60):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline, "\n".join([str(self.last(ros.STATUS)), *map(self.log, self.processes)])
            self._spinner.spin_once(timeout_sec=0.02)

    def wait(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def last(self, topic):
        return self.heard[topic][-1] if self.heard[topic] else None

    def status(self):
        return self.last(ros.STATUS) or ExecutorStatus()

    def base_speed(self):
        twist = (self.last(BASE) or TwistStamped()).twist
        return abs(twist.linear.x) + abs(twist.linear.y) + abs(twist.angular.z)

    def publish(self, topic, message):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, 10)
            self.until(lambda: self._publishers[topic].get_subscription_count() > (topic == ros.CHUNK))
            self.wait(0.2)
        self._publishers[topic].publish(message)

    def arm(self, armed=True):
        client = self.node.create_client(SetBool, ros.ARM)
        self.until(client.service_is_ready)
        reply = client.call_async(SetBool.Request(data=armed))
        self.until(reply.done)
        self.node.destroy_client(client)
        return reply.result()

    def close(self):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.terminate()
            process.wait(60)
        self.node.destroy_node()
        self._context.shutdown()
