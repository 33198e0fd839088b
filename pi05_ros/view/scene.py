"""Where a chunk would take the base and the grippers."""

import numpy as np

from pi05_ros.robot import SIMULATED
from pi05_ros.robot.description import Robot
from pi05_ros.robot.parts import BASE_AXES
from pi05_ros.view.body import Body

_PATH_POINTS = 12


class Scene:
    """Attributes:
    urdf, body: the robot's model. Without one, only the base's path can be drawn.
    frame: the one that all points are in.
    """

    def __init__(self, robot: Robot) -> None:
        self.robot, self.urdf = robot, _urdf(robot)
        self.body = Body(self.urdf) if self.urdf else None
        self.frame = self.body.root if self.body else robot.base.frame if robot.base else "base_link"

    def positions(self, state: np.ndarray) -> dict[str, float]:
        return {joint.command_name: float(value) for joint, value in zip(self.robot.joints, state, strict=True)}

    def paths(self, targets: np.ndarray, step_s: float) -> dict[str, np.ndarray]:
        """Points (count, 3) for the base and each gripper, from where the base is at the chunk's first row."""
        robot, velocity = self.robot, np.zeros((len(targets), 3))
        if robot.base:
            velocity[:, [BASE_AXES.index(axis) for axis in robot.base.axes]] = targets[:, ~robot.is_joint]
        steps = step_s * velocity
        turns = np.exp(1j * (steps[:, 2].cumsum() - steps[:, 2]))
        moves = turns * (steps[:, 0] + 1j * steps[:, 1])
        places = moves.cumsum() - moves
        rows = np.unique(np.linspace(0, len(targets) - 1, _PATH_POINTS).round().astype(int))
        offsets = {"base": np.zeros((len(rows), 3))} if robot.base else {}
        for joint in robot.joints:
            if joint.gripper and self.body and (link := self.body.link_of(joint.command_name)):
                poses = (self.body.pose(link, self.positions(targets[row, robot.is_joint])) for row in rows)
                offsets[joint.name] = np.array([pose[:3, 3] for pose in poses])
        flat = {name: places[rows] + turns[rows] * (it[:, 0] + 1j * it[:, 1]) for name, it in offsets.items()}
        return {name: np.column_stack([it.real, it.imag, offsets[name][:, 2]]) for name, it in flat.items()}


def _urdf(robot: Robot) -> str:
    if robot.name in SIMULATED:
        from pi05_ros.sim.urdf import robot_urdf

        return robot_urdf(robot)
    path = robot.urdf_path
    return path.read_text("utf-8-sig") if path and path.is_file() else ""
