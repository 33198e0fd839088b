"""Subscribes to a robot's joints and cameras, as its file describes them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pi05_ros.nodes import ros
from pi05_ros.nodes.readings import listen_to_joints, listen_to_odometry
from pi05_ros.robot.description import Robot
from pi05_ros.robot.inputs import Inputs
from pi05_ros.runtime.arrivals import Arrivals


class Sensors:
    """Feeds `inputs` from the live topics, and counts frames in `arrivals`. `on_image` gets each one and its topic."""

    def __init__(
        self,
        node: ros.Pi05Node,
        robot: Robot,
        cameras: Sequence[str],
        on_image: Callable[[str, Any], None] | None = None,
    ) -> None:
        self._robot, self._tell = robot, on_image
        self.inputs, self.arrivals, self._node = Inputs(robot, cameras), Arrivals(cameras), node
        listen_to_joints(node, robot, self.inputs.put_joints)
        listen_to_odometry(node, robot, self.inputs.put_odometry)
        depth = 30 if on_image else 1  # whoever counts every frame must lose none in its own queue
        for name in cameras:
            camera = robot.cameras[name]
            callback = ros.with_info(partial(self._on_image, name))
            node.create_subscription(
                ros.message_class(camera.message_type), camera.topic, callback, ros.qos(camera.qos, depth)
            )

    def _on_image(self, camera: str, message: Any, info: dict[str, Any]) -> None:
        self.inputs.put_image(camera, message, *self._node.reading_times(message.header.stamp))
        self.arrivals.note(camera, info.get("publication_sequence_number"))
        if self._tell:
            self._tell(self._robot.cameras[camera].topic, message)
