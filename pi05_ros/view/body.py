"""A URDF's shapes and forward kinematics, for drawing only."""

from collections.abc import Mapping
from typing import NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np


class Shape(NamedTuple):
    """A box, cylinder or sphere, with its extent along each axis."""

    link: str
    kind: str
    pose: np.ndarray
    size: np.ndarray
    colour: np.ndarray


class _Joint(NamedTuple):
    name: str
    kind: str
    parent: str
    origin: np.ndarray
    axis: np.ndarray
    mimic: tuple[str, float, float]


class Body:
    """Poses are 4 by 4, in the root link's frame."""

    def __init__(self, urdf: str) -> None:
        root = ElementTree.fromstring(urdf)
        self._joints = {_attribute(it, "child", "link"): _joint(it) for it in root.findall("joint")}
        self.links = [link.attrib["name"] for link in root.findall("link")]
        self.root = next(link for link in self.links if link not in self._joints)
        self.parents = {link: joint.parent for link, joint in self._joints.items()}
        self.shapes = [
            Shape(
                link.attrib["name"],
                shape.tag,
                _origin(visual),
                _size(shape),
                _numbers(visual, "material/color", "rgba", "0.8 0.8 0.8 1"),
            )
            for link in root.findall("link")
            for visual in link.findall("visual")
            for shape in visual.findall("geometry/*")
            if shape.tag in ("box", "cylinder", "sphere")
        ]

    def link_of(self, joint: str) -> str | None:
        return next((link for link, it in self._joints.items() if it.name == joint), None)

    def pose(self, link: str, positions: Mapping[str, float]) -> np.ndarray:
        """A joint that is not in `positions` is at zero."""
        if link not in self._joints:
            return np.eye(4)
        joint, motion = self._joints[link], np.eye(4)
        source, multiplier, offset = joint.mimic
        position = multiplier * positions.get(source, 0.0) + offset
        if joint.kind == "prismatic":
            motion[:3, 3] = position * joint.axis
        elif joint.kind in ("revolute", "continuous"):
            motion[:3, :3] = _turn(position * joint.axis)
        return self.pose(joint.parent, positions) @ joint.origin @ motion


def _turn(vector: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.Rodrigues(vector)[0])


def _attribute(element: ElementTree.Element, child: str, key: str, default: str = "") -> str:
    return default if (found := element.find(child)) is None else found.get(key, default)


def _numbers(element: ElementTree.Element, child: str, key: str, default: str = "0 0 0") -> np.ndarray:
    return np.array(_attribute(element, child, key, default).split(), float)


def _origin(element: ElementTree.Element) -> np.ndarray:
    pose, (roll, pitch, yaw) = np.eye(4), map(_turn, np.diag(_numbers(element, "origin", "rpy")))
    pose[:3, :3], pose[:3, 3] = yaw @ pitch @ roll, _numbers(element, "origin", "xyz")
    return pose


def _joint(element: ElementTree.Element) -> _Joint:
    name = element.attrib["name"]
    mimic = (
        _attribute(element, "mimic", "joint", name),
        *(float(_attribute(element, "mimic", *it)) for it in (("multiplier", "1"), ("offset", "0"))),
    )
    parent, axis = _attribute(element, "parent", "link"), _numbers(element, "axis", "xyz", "1 0 0")
    return _Joint(name, element.attrib["type"], parent, _origin(element), axis, mimic)  # type: ignore[arg-type]


def _size(shape: ElementTree.Element) -> np.ndarray:
    if shape.tag == "box":
        return np.array(shape.attrib["size"].split(), float)
    across = 2 * float(shape.attrib["radius"])
    return np.array([across, across, float(shape.get("length", across))])
