"""Markers that rviz draws with no plugin. One with nothing to show deletes its predecessor."""

from collections.abc import Iterable, Sequence

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker


def text(frame: str, name: str, words: str, height_m: float, rgb: Sequence[float] = (1.0, 1.0, 1.0)) -> Marker:
    marker = _marker(frame, name, Marker.TEXT_VIEW_FACING, bool(words), rgb)
    marker.text, marker.pose.position.z, marker.scale.z = words, height_m, 0.12
    return marker


def line(frame: str, name: str, points: Iterable[Sequence[float]]) -> Marker:
    corners = [Point(x=float(x), y=float(y), z=float(z)) for x, y, z in points]
    marker = _marker(frame, name, Marker.LINE_STRIP, len(corners) > 1, (1.0, 0.67, 0.0))
    marker.points, marker.scale.x = corners, 0.012
    return marker


def _marker(frame: str, name: str, kind: int, shown: bool, rgb: Sequence[float]) -> Marker:
    marker = Marker(ns=name, type=kind, action=Marker.ADD if shown else Marker.DELETE, frame_locked=True)
    marker.header.frame_id, marker.color = frame, ColorRGBA(r=rgb[0], g=rgb[1], b=rgb[2], a=1.0)
    return marker
