"""The physics of one robot in one home."""

import math

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.robot import SIMULATED
from pi05_ros.robot.description import Robot, load_robot
from pi05_ros.scenes import Scene
from pi05_ros.sim import kinematics as k
from pi05_ros.sim.bedroom import Bedroom
from pi05_ros.sim.gl import mujoco
from pi05_ros.sim.homes import Looks, generate_home
from pi05_ros.sim.mjcf import BASE_JOINTS, TIMESTEP_S, scene_xml
from pi05_ros.sim.things import BLANKET, HANDLE


class World:
    """Servos follow `command`; things move only by contact and gravity."""

    def __init__(self, robot: Robot, seed: int, scene: Scene | None = None) -> None:
        if robot.name not in SIMULATED or robot.action_names != load_robot(robot.name).action_names:
            raise Pi05Error(f"the simulator has only the robots {' and '.join(SIMULATED)}, with their own joints")
        self.robot, self.scene = robot, scene or Scene()
        self.home, looks = generate_home(self.scene, seed)
        self.shadows = self.scene.shadows
        self.model = mujoco.MjModel.from_xml_string(scene_xml(self.home, looks.colours, robot))
        self.data = mujoco.MjData(self.model)
        self._state_slots = self._slots(robot.state_names)
        self._base_slots = self._slots(BASE_JOINTS)
        self._base_freedoms = [self.model.joint(name).dofadr[0] for name in BASE_JOINTS]
        self._base_columns = robot.columns("base")
        self._bodies = [self.model.body(f"thing{index}").id for index in range(len(self.home.things))]
        self._drawer_slots = self._slots(("drawer",) * ("drawer" in self.home.places))
        self._fingers = {
            side: {self.model.body(f"{side}_gripper{mirror}").id for mirror in ("", "_mirror")} for side in k.SIDES
        }
        self.paint(looks)
        self.data.qpos[self._slots((*BASE_JOINTS, "lift"))] = self.home.start
        for side in k.SIDES:
            names = tuple(f"{side}_{name}" for name in (*k.ARM_JOINTS, "gripper", "gripper_mirror"))
            self.data.qpos[self._slots(names)] = (*k.arm_angles(side, k.rest_point(side)), k.OPEN, k.OPEN)
        mujoco.mj_forward(self.model, self.data)
        self.command = robot.standing_at(self.state)

    def _slots(self, joints: tuple[str, ...]) -> np.ndarray:
        return np.array([self.model.joint(name).qposadr[0] for name in joints], int)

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
    def positions(self) -> np.ndarray:
        """Of the middle of each of the home's things."""
        return self.data.xpos[self._bodies]

    @property
    def drawer_opening(self) -> float:
        return float(self.data.qpos[self._drawer_slots].sum())

    @property
    def blanket_shortfall(self) -> float:
        """How much farther toward the head its edge belongs."""
        home = self.home
        assert isinstance(home, Bedroom)
        return home.headward * float(home.places["hem"].y - self.positions[home.indices(BLANKET)[0], 1])

    def step(self) -> None:
        """Advances one control period."""
        forward, left, turn = self.command[self._base_columns]
        heading = self.data.qpos[self._base_slots[2]]
        cos, sin = math.cos(heading), math.sin(heading)
        self.data.ctrl[:] = self.command
        self.data.ctrl[self._base_columns] = (cos * forward - sin * left, sin * forward + cos * left, turn)
        mujoco.mj_step(self.model, self.data, round(self.robot.period_s / TIMESTEP_S))

    def park(self, x: float, y: float) -> None:
        """Puts the base there at once, square to the work and at its height."""
        self.data.qpos[self._slots((*BASE_JOINTS, "lift"))] = (x, y, 0.0, k.working_lift(self.home.surface))
        mujoco.mj_forward(self.model, self.data)
        self.command = self.robot.standing_at(self.state)

    def paint(self, looks: Looks) -> None:
        for name, colour in looks.colours.items():
            self.model.material(name).rgba[:3] = colour
        direction, direct, ambient = looks.light
        self.model.light_dir[0] = np.array(direction) / np.linalg.norm(direction)
        self.model.light_pos[0] = (0, self.home.lookout[1], 1) - 2.5 * self.model.light_dir[0]
        self.model.light_diffuse[0], self.model.vis.headlight.ambient[:] = direct, ambient
        mujoco.mj_camlight(self.model, self.data)

    def held(self) -> dict[str, int]:
        """For each hand whose two fingers both touch a thing, that thing's index."""
        touching: dict[int, set[int]] = {body: set() for body in self._bodies}
        for first, second in self.model.geom_bodyid[self.data.contact.geom].tolist():
            if first in touching:
                touching[first].add(second)
            if second in touching:
                touching[second].add(first)
        return {
            side: index
            for side, fingers in self._fingers.items()
            for index, body in enumerate(self._bodies)
            if fingers <= touching[body]
        }

    def over(self, name: str) -> np.ndarray:
        """Which things are in a place or above it. The drawer's reaches back under the counter."""
        place, positions = self.home.places[name], self.positions
        if name != "drawer":
            return place.covers(positions)
        inside = place._replace(x=0.17 - self.drawer_opening, half=(0.18, place.half[1])).covers(positions)
        return inside & (positions[:, 2] < self.home.surface) & (positions[:, 2] > place.z - 0.2)

    def put_away(self) -> np.ndarray:
        """Which of the loose things are in or above any place for them."""
        loose = [thing.kind not in (HANDLE, BLANKET) for thing in self.home.things]
        return np.any([self.over(name) for name in self.home.places if name != "hem"], 0) & loose
