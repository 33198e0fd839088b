"""A simulated robot as URDF, read off the model that MuJoCo runs."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from pi05_ros.robot.description import Robot
from pi05_ros.sim.gl import mujoco
from pi05_ros.sim.world import World

_SHAPES = mujoco.mjtGeom


def robot_urdf(robot: Robot) -> str:
    """Its root is the base's frame. A body with several joints becomes a chain of empty links."""
    assert robot.base
    model, root = World(robot, 0).model, Element("robot", name=robot.name)
    links = {model.body("base").id: SubElement(root, "link", name=robot.base.frame)}
    for body in map(model.body, range(model.nbody)):
        if (parent := links.get(int(body.parentid[0]))) is None:
            continue
        for step, joint in enumerate(map(model.joint, body.jntadr[0] + np.arange(body.jntnum[0]))):
            source = joint.name.removesuffix("_mirror")
            limits = robot.joint(source)
            element = SubElement(root, "joint", name=joint.name, type="prismatic" if limits.unit == "m" else "revolute")
            SubElement(element, "parent", link=parent.attrib["name"])
            parent = links[body.id] = SubElement(root, "link", name=f"{joint.name}_link")
            SubElement(element, "child", link=parent.attrib["name"])
            if step == 0:
                _origin(element, body.pos, body.quat)
            SubElement(element, "axis", xyz=_words(joint.axis))
            numbers = {"lower": limits.min, "upper": limits.max, "velocity": limits.max_velocity}
            SubElement(element, "limit", {key: str(value) for key, value in numbers.items()}, effort="0")
            if source != joint.name:
                SubElement(element, "mimic", joint=source)
    for geom in map(model.geom, range(model.ngeom)):
        if (link := links.get(int(geom.bodyid[0]))) is not None:
            visual = SubElement(link, "visual")
            _origin(visual, geom.pos, geom.quat)
            if geom.type[0] == _SHAPES.mjGEOM_BOX:
                SubElement(SubElement(visual, "geometry"), "box", size=_words(2 * geom.size))
            else:  # URDF has no capsule
                SubElement(
                    SubElement(visual, "geometry"),
                    "cylinder",
                    radius=_words(geom.size[:1]),
                    length=_words(2 * geom.size[1:2]),
                )
            SubElement(SubElement(visual, "material", name=f"paint_{geom.id}"), "color", rgba=_words(geom.rgba))
    return tostring(root, "unicode")


def _origin(parent: Element, position: np.ndarray, quaternion: np.ndarray) -> None:
    mujoco.mju_quat2Mat(turn := np.zeros(9), quaternion)
    # Yaw is taken first, and roll from what remains, which also holds when the pitch is a right angle.
    yaw = np.arctan2(turn[3], turn[0])
    cos, sin = np.cos(yaw), np.sin(yaw)
    roll, pitch = (
        np.arctan2(sin * turn[2] - cos * turn[5], cos * turn[4] - sin * turn[1]),
        np.arctan2(-turn[6], cos * turn[0] + sin * turn[3]),
    )
    SubElement(parent, "origin", xyz=_words(position), rpy=_words(np.array([roll, pitch, yaw])))


def _words(values: np.ndarray) -> str:
    return " ".join(f"{value:.6g}" for value in values)
