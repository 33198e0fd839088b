"""Draws the robot, its cameras, its plans and its words in Rerun."""

from typing import Any

import numpy as np
import rerun as rr
import rerun.blueprint as layout

from pi05_ros.view.scene import Scene

_SERIES = {"planned": (255, 170, 0), "commanded": (80, 160, 255), "measured": (230, 230, 230)}
_HISTORY_S = 10.0


class RerunView:
    """Times are seconds since the viewer began."""

    def __init__(self, scene: Scene, stream: Any) -> None:
        self._scene, self._stream = scene, stream
        self._lines = {"task": "", "subtask": "", "executor": ""}
        stream.send_blueprint(self._blueprint())
        stream.log("robot", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        for index, shape in enumerate(scene.body.shapes if scene.body else ()):
            paint: dict[str, Any] = {"colors": [shape.colour], "fill_mode": "solid"}
            form: Any = rr.Ellipsoids3D(half_sizes=[shape.size / 2], **paint)
            if shape.kind == "box":
                form = rr.Boxes3D(sizes=[shape.size], **paint)
            elif shape.kind == "cylinder":
                form = rr.Cylinders3D(lengths=[shape.size[2]], radii=[shape.size[0] / 2], **paint)
            stream.log(["robot", "links", shape.link, str(index)], form, _transform(shape.pose), static=True)
        for name in scene.robot.action_names:
            for series, colour in _SERIES.items():
                stream.log(["joints", name, series], rr.SeriesLines(colors=[colour], names=[series]), static=True)

    def at(self, time_s: float) -> "RerunView":
        self._stream.set_time("time", duration=time_s)
        return self

    def image(self, camera: str, rgb: np.ndarray) -> None:
        self._stream.log(["cameras", camera], rr.Image(rgb).compress(jpeg_quality=85))

    def values(self, series: str, action: np.ndarray) -> None:
        """One value for each action dimension; NaN where there is none."""
        for name, value in zip(self._scene.robot.action_names, action, strict=True):
            if np.isfinite(value):
                self._stream.log(["joints", name, series], rr.Scalars(value))

    def pose(self, state: np.ndarray) -> None:
        if body := self._scene.body:
            positions = self._scene.positions(state)
            poses = {link: body.pose(link, positions) for link in body.links}
            for link in {shape.link for shape in body.shapes}:
                self._stream.log(["robot", "links", link], _transform(poses[link]))
            if not body.shapes:  # meshes are not loaded, so such a robot is a stick figure
                bones = [[poses[link][:3, 3], poses[parent][:3, 3]] for link, parent in body.parents.items()]
                self._stream.log("robot/bones", rr.LineStrips3D(bones, radii=0.015))

    def paths(self, paths: dict[str, np.ndarray]) -> None:
        self._stream.log("robot/plan", rr.LineStrips3D(list(paths.values()), colors=[_SERIES["planned"]], radii=0.008))

    def words(self, **lines: str) -> None:
        if changed := {key: text for key, text in lines.items() if text != self._lines[key]}:
            self._lines |= changed
            self._stream.log("state", rr.TextDocument("\n".join(f"{key}: {text}" for key, text in self._lines.items())))
            for key, text in changed.items():
                self._stream.log("timeline", rr.TextLog(f"{key}: {text}")) if text else None

    def _blueprint(self) -> Any:
        robot = self._scene.robot
        recent = layout.VisibleTimeRange(
            "time",
            start=layout.TimeRangeBoundary.cursor_relative(seconds=-_HISTORY_S),
            end=layout.TimeRangeBoundary.cursor_relative(),
        )

        def plot(name: str) -> Any:
            origin = rr.new_entity_path(["joints", name])
            return layout.TimeSeriesView(
                origin=origin, name=name, time_ranges=recent, plot_legend=layout.PlotLegend(visible=False)
            )

        parts = [
            layout.Grid(*(plot(robot.action_names[it]) for it in robot.columns(name)), name=name)
            for name in robot.parts
        ]
        cameras = (
            layout.Spatial2DView(origin=rr.new_entity_path(["cameras", name]), name=name) for name in robot.cameras
        )
        eye = layout.EyeControls3D(position=(1.7, -1.5, 1.6), look_target=(0.1, 0, 0.8))
        return layout.Blueprint(
            layout.Horizontal(
                layout.Vertical(
                    layout.TextDocumentView(origin="state", name="now"),
                    layout.Spatial3DView(origin="robot", name="robot and plan", eye_controls=eye),
                    row_shares=[1, 6],
                ),
                layout.Vertical(
                    layout.Grid(*cameras), layout.TextLogView(origin="timeline", name="timeline"), row_shares=[3, 2]
                ),
                layout.Tabs(*parts, name="planned (orange), commanded (blue), measured (white)"),
            ),
            collapse_panels=True,
        )


def _transform(pose: np.ndarray) -> Any:
    return rr.Transform3D(translation=pose[:3, 3], mat3x3=pose[:3, :3])
