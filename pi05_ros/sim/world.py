"""The physics of one robot in one kitchen."""

import math

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.robot import SIMULATED
from pi05_ros.robot.description import Robot, load_robot
from pi05_ros.sim import kinematics as k
from pi05_ros.sim.gl import mujoco
from pi05_ros.sim.kitchen import SINK_HALF, SINK_X, generate_kitchen
from pi05_ros.sim.mjcf import BASE_JOINTS, TIMESTEP_S, scene_xml


class World:
    """Servos follow `command`; dishes move only by contact and gravity."""

    def __init__(self, robot: Robot, seed: int) -> None:
        if robot.name not in SIMULATED or robot.action_names != load_robot(robot.name).action_names:
            raise Pi05Error(f"the simulator has only the robots {' and '.join(SIMULATED)}, with their own joints")
        self.robot = robot
        self.kitchen = generate_kitchen(seed)
        self.model = mujoco.MjModel.from_xml_string(scene_xml(self.kitchen, robot))
        self.data = mujoco.MjData(self.model)
        self._state_slots = self._slots(robot.state_names)
        self._base_slots = self._slots(BASE_JOINTS)
        self._base_freedoms = [self.model.joint(name).dofadr[0] for name in BASE_JOINTS]
        self._base_columns = robot.columns("base")
        self.dish_bodies = [self.model.body(f"dish{index}").id for index in range(len(self.kitchen.dishes))]
        self._fingers = {
            side: {self.model.body(f"{side}_gripper{mirror}").id for mirror in ("", "_mirror")} for side in k.SIDES
        }
        self.paint(self.kitchen.colours)
        self.data.qpos[self._slots((*BASE_JOINTS, "lift"))] = self.kitchen.start
        for side in k.SIDES:
            names = tuple(f"{side}_{name}" for name in (*k.ARM_JOINTS, "gripper", "gripper_mirror"))
            self.data.qpos[self._slots(names)] = (*k.arm_angles(side, k.rest_point(side)), k.OPEN, k.OPEN)
        mujoco.mj_forward(self.model, self.data)
        self.command = robot.standing_at(self.state)

    def _slots(self, joints: tuple[str, ...]) -> np.ndarray:
        return np.array([self.model.joint(name).qposadr[0] for name in joints])

    @property
    def state(self) -> np.ndarray:
        """Joint positions, in the order of `robot.state_names`."""
        return self.data.qpos[self._state_slots]

    @property
    def base_pose(self) -> np.ndarray:
        """The base's x, y and heading."""
        return self.data.qpos[self._base_slots]

    @property
    def base_velocity(self) -> tuple[float, float, float]:
        """Forward, leftward and turning, as odometry would give them."""
        x, y, turn = self.data.qvel[self._base_freedoms].tolist()
        cos, sin = math.cos(self.base_pose[2]), math.sin(self.base_pose[2])
        return cos * x + sin * y, cos * y - sin * x, turn

    @property
    def dish_positions(self) -> np.ndarray:
        return self.data.xpos[self.dish_bodies]

    def step(self) -> None:
        """Advances one control period."""
        forward, left, turn = self.command[self._base_columns]
        heading = self.data.qpos[self._base_slots[2]]
        cos, sin = math.cos(heading), math.sin(heading)
        self.data.ctrl[:] = self.command
        self.data.ctrl[self._base_columns] = (cos * forward - sin * left, sin * forward + cos * left, turn)
        mujoco.mj_step(self.model, self.data, round(self.robot.period_s / TIMESTEP_S))

    def paint(self, colours: dict[str, np.ndarray]) -> None:
        for name, colour in colours.items():
            self.model.material(name).rgba[:3] = colour

    def held(self) -> dict[str, int]:
        """For each hand whose two fingers both touch a dish, that dish's index."""
        touching: dict[int, set[int]] = {body: set() for body in self.dish_bodies}
        for first, second in self.model.geom_bodyid[self.data.contact.geom].tolist():
            if first in touching:
                touching[first].add(second)
            if second in touching:
                touching[second].add(first)
        return {
            side: index
            for side, fingers in self._fingers.items()
            for index, body in enumerate(self.dish_bodies)
            if fingers <= touching[body]
        }

    def over_sink(self) -> np.ndarray:
        """Which dishes are in the basin or above it."""
        offsets = np.abs(self.dish_positions[:, :2] - (SINK_X, self.kitchen.sink_y))
        return np.all(offsets < SINK_HALF, axis=1)
