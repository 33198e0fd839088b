"""Joint limits from a URDF."""

import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

MAX_BYTES = 16 << 20
_UNITS = {"revolute": "rad", "continuous": "rad", "prismatic": "m"}
_KEYS = {"lower": "min", "upper": "max", "velocity": "max_velocity"}


def read_limits(path: Path) -> dict[str, dict[str, Any]]:
    """For each moving joint, its unit and those limits that the file really sets, under the robot file's keys."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is not a file of at most {MAX_BYTES} bytes")
        root = ElementTree.parse(path).getroot()
        if root.tag != "robot" or any("xacro" in element.tag for element in root.iter()):
            raise ValueError("it is not a plain URDF; if it is a xacro, expand it with `xacro` first")
        return {
            joint.attrib["name"]: _limits(joint)
            for joint in root.findall("joint[@name]")
            if joint.get("type") in _UNITS
        }
    except (OSError, ValueError, LookupError, ElementTree.ParseError) as error:
        raise ValueError(f"urdf: {path}: {error}") from None


def _limits(joint: ElementTree.Element) -> dict[str, Any]:
    limit, kind = joint.find("limit"), joint.attrib["type"]
    found = {ours: float(limit.attrib[key]) for key, ours in _KEYS.items() if limit is not None and key in limit.attrib}
    # Exporters write zeros where nobody set a limit.
    if kind == "continuous" or found.get("min", 0) == found.get("max", 0):
        found = {key: value for key, value in found.items() if key == "max_velocity"}
    usable = {
        key: value for key, value in found.items() if math.isfinite(value) and (key != "max_velocity" or value > 0)
    }
    return usable | {"unit": _UNITS[kind]}
