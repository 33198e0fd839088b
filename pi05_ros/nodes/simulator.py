"""The simulator's process. It stands in for a robot's drivers and controllers, on wall time."""

import array
import json
import math
import os
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Bool
from trajectory_msgs.msg import JointTrajectory

from pi05_ros import topics
from pi05_ros.files import write_atomically
from pi05_ros.msg import ExecutorStatus, Subtask
from pi05_ros.nodes import ros
from pi05_ros.nodes.bringup import Settings
from pi05_ros.policy.prompts import DONE
from pi05_ros.robot.description import load_robot
from pi05_ros.robot.messages import planar, stamp_seconds
from pi05_ros.robot.parts import Base
from pi05_ros.scenes import Scene
from pi05_ros.sim.cameras import Renderer
from pi05_ros.sim.rubric import Rubric
from pi05_ros.sim.video import Film
from pi05_ros.sim.world import World
from pi05_ros.timing import percentiles_ms

_TICKS_PER_FRAME = 3
_BASE_TIMEOUT_S = 0.5  # as in ros2_controllers
_MAX_BACKLOG_S = 0.1


class SimulatorNode(ros.Pi05Node):
    def __init__(self, settings: Settings) -> None:
        super().__init__("simulator", "/sim")
        robot = load_robot(settings.robot)
        self.world = World(robot, settings.seed, Scene(settings.scene, settings.facing, settings.shadows))
        self.rubric = Rubric(self.world)
        self.film = Film(self.world, Path(settings.video).expanduser()) if settings.video else None
        self.renderer = Renderer(self.world)
        self.renderer.observe()  # the first frames compile shaders
        self._ticks = 0
        self._base_columns, self._base_heard_s = robot.columns("base"), -math.inf
        self._periods_s: deque[float] = deque(maxlen=100_000)
        self._moving_stamp_s: float | None = None
        self._stopped = ""
        self._subtask = Subtask()
        self._began: tuple[float, float] | None = None  # the wall and simulated times of the first subtask
        self._joints = self.create_publisher(JointState, robot.joint_states, 10)
        assert robot.base and robot.base.odometry
        self._odometry = self.create_publisher(Odometry, robot.base.odometry, 10)
        self._motion = Odometry(child_frame_id=robot.base.frame)
        for switch in robot.switches.values():
            self.create_publisher(Bool, switch.topic, ros.LATCHED).publish(Bool(data=not switch.stop_when))
        self._cameras = {
            name: self.create_publisher(Image, camera.topic, qos_profile_sensor_data)
            for name, camera in robot.cameras.items()
        }
        for name, part in robot.parts.items():
            if isinstance(part, Base):
                self.create_subscription(TwistStamped, part.topic, self._on_twist, 50)
            else:
                self.create_subscription(JointTrajectory, part.topic, partial(self._on_trajectory, name), 1)
        self.create_subscription(Subtask, topics.SUBTASK, self._on_subtask, ros.LATCHED)
        self.create_subscription(ExecutorStatus, topics.STATUS, self._on_status, ros.LATCHED)

    def tick(self) -> None:
        world = self.world
        if time.monotonic() - self._base_heard_s > _BASE_TIMEOUT_S:
            world.command[self._base_columns] = 0
        world.step()
        self.rubric.update()
        joints = JointState(name=list(world.robot.state_names), position=world.state.tolist())
        joints.header.stamp = stamp = self.stamp()
        self._joints.publish(joints)
        if self._ticks % _TICKS_PER_FRAME == 0:
            self._publish_odometry(stamp)
            for name, publisher in self._cameras.items():
                pixels = self.renderer.image(name)
                height, width, _ = pixels.shape
                image = Image(height=height, width=width, step=3 * width, encoding="rgb8")
                image.data = array.array("B", pixels.tobytes())  # a thousand times faster than from an ndarray
                image.header.stamp, image.header.frame_id = stamp, name
                publisher.publish(image)
        self._ticks += 1
        if self.film and self._began:
            self.film.shoot(self._subtask.text)

    def _publish_odometry(self, stamp: Any) -> None:
        pose, twist = self._motion.pose.pose, self._motion.twist.twist
        pose.position.x, pose.position.y, heading = self.world.base_pose.tolist()
        pose.orientation.z, pose.orientation.w = math.sin(heading / 2), math.cos(heading / 2)
        twist.linear.x, twist.linear.y, twist.angular.z = self.world.base_velocity
        self._motion.header.stamp, self._motion.header.frame_id = stamp, "odom"
        self._odometry.publish(self._motion)

    def summary(self) -> dict[str, Any]:
        """The score, and the timing since the first subtask."""
        wall_s, simulated_s = np.subtract((time.monotonic(), self.world.data.time), self._began or np.nan).tolist()
        errors_s = np.abs(np.array(self._periods_s) - self.world.robot.period_s)
        return {
            **self.rubric.summary(),
            "said_done": self._subtask.ended and self._subtask.text == DONE,
            "seconds": round(simulated_s, 2) if self._began else 0.0,
            "stopped": self._stopped,
            "real_time_factor": simulated_s / wall_s if self._began else None,
            "period_error_ms": percentiles_ms(errors_s) if len(errors_s) else None,
        }

    def _on_twist(self, message: TwistStamped) -> None:
        velocity = planar(message.twist)
        if all(map(math.isfinite, velocity)):
            self.world.command[self._base_columns], self._base_heard_s = velocity, time.monotonic()
            # After a zero the executor may go quiet, which is no late command.
            stamp_s = stamp_seconds(message.header.stamp)
            if self._moving_stamp_s is not None:
                self._periods_s.append(stamp_s - self._moving_stamp_s)
            self._moving_stamp_s = stamp_s if any(velocity) else None

    def _on_trajectory(self, part: str, message: JointTrajectory) -> None:
        """Servos to the last point. Like a trajectory controller, it takes all of its joints or nothing."""
        columns = self.world.robot.columns(part)
        names = [self.world.robot.action_names[column] for column in columns]
        positions = message.points[-1].positions if message.points else []
        if (
            sorted(message.joint_names) != sorted(names)
            or len(positions) != len(names)
            or not np.isfinite(positions).all()
        ):
            self.get_logger().warning(f"{part} takes finite positions of: {', '.join(names)}", throttle_duration_sec=1)
            return
        self.world.command[columns] = [positions[message.joint_names.index(name)] for name in names]

    def _on_status(self, message: ExecutorStatus) -> None:
        if self._began and not self._subtask.ended:
            self._stopped = message.reason

    def _on_subtask(self, message: Subtask) -> None:
        self._subtask = message
        if message.text and not self._began:
            self._began = (time.monotonic(), self.world.data.time)


def main(settings: Settings, ros_arguments: Sequence[str]) -> None:
    os.nice(5)
    with ros.ros_process(ros_arguments) as ending:
        node = SimulatorNode(settings)
        spinner = SingleThreadedExecutor()
        spinner.add_node(node)
        due_s = time.monotonic()
        while not ending.is_set():
            spinner.spin_once(timeout_sec=max(due_s - time.monotonic(), 0.0))
            if time.monotonic() >= due_s:
                node.tick()
                # A short stall is made up for. After a long one, simulated time falls behind instead.
                due_s = max(due_s + node.world.robot.period_s, time.monotonic() - _MAX_BACKLOG_S)
        node.renderer.close()
        score = f"rubric score: {node.rubric}"
        if settings.report:
            write_atomically(Path(settings.report).expanduser(), json.dumps(node.summary()).encode())
        if node.film:
            node.film.write()
            print(f"video: {node.film.path}", flush=True)
        print(score, flush=True)
