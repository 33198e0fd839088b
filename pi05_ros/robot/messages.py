"""Reads the fields of ROS messages, whether they came from rclpy or from a bag."""

from typing import Any

import numpy as np


def stamp_seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def planar(twist: Any) -> tuple[float, float, float]:
    return twist.linear.x, twist.linear.y, twist.angular.z


def chunk_rows(values: Any, names: Any) -> np.ndarray:
    """A chunk's flat values as rows. They stay flat if they do not divide, for the caller to refuse."""
    rows = np.asarray(values)
    return rows.reshape(-1, len(names)) if len(names) and len(rows) % len(names) == 0 else rows
