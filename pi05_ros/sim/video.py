"""Films a run. Poses are kept as it goes and rendered afterwards, so that filming never slows it."""

from collections import deque
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image
from tqdm import tqdm

from pi05_ros.sim.cameras import Renderer
from pi05_ros.sim.gl import mujoco
from pi05_ros.sim.kitchen import Kitchen
from pi05_ros.sim.world import World

FPS = 12.5
_LONGEST_S = 300
_WIDTH, _HEIGHT = 512, 384
_GIF_STRIDE = 4  # a GIF shows every fourth frame, at twice the speed


class Film:
    """Keeps the last five minutes, for a .mp4 or .gif file."""

    def __init__(self, world: World, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._world = path, world
        self._shots: deque[tuple[np.ndarray, str]] = deque(maxlen=int(FPS * _LONGEST_S))
        self._due_s = 0.0

    def shoot(self, caption: str) -> None:
        if self._world.data.time >= self._due_s - 1e-6:
            self._due_s = self._world.data.time + 1 / FPS
            self._shots.append((self._world.data.qpos.copy(), caption))

    def write(self) -> None:
        """Poses the world as each shot, so the run is over once this is called."""
        if not self._shots:
            self.shoot("")
        shots = list(self._shots)[:: _GIF_STRIDE if self.path.suffix == ".gif" else 1]
        with Renderer(self._world) as onboard, Renderer(self._world, _WIDTH, _HEIGHT) as room:
            frames = (self._frame(room, onboard, *shot) for shot in tqdm(shots, "video", leave=False, disable=None))
            if self.path.suffix == ".gif":
                first, *rest = (Image.fromarray(frame).quantize(96, dither=Image.Dither.NONE) for frame in frames)
                first.save(self.path, save_all=True, append_images=rest, duration=500 * _GIF_STRIDE / FPS, loop=0)
                return
            with av.open(str(self.path), "w") as container:
                stream = container.add_stream("libx264", rate=25, options={"preset": "veryfast"})
                encoder = stream.codec_context
                encoder.width, encoder.height = _WIDTH + _HEIGHT // len(self._world.robot.cameras), _HEIGHT
                for index, pixels in enumerate(frames):
                    frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                    frame.pts = round(index * 25 / FPS)
                    container.mux(stream.encode(frame))
                container.mux(stream.encode())

    def _frame(self, room: Renderer, onboard: Renderer, pose: np.ndarray, caption: str) -> np.ndarray:
        """The room, with the robot's own cameras down the side."""
        world = self._world
        world.data.qpos[:] = pose
        mujoco.mj_forward(world.model, world.data)
        camera = mujoco.MjvCamera()
        camera.lookat[:] = (-0.1, world.home.lookout[1], world.home.surface + 0.1)
        # In a kitchen, from the end of the counter that has no fridge in the way.
        azimuth = (66 if world.home.fridge_side else -66) if isinstance(world.home, Kitchen) else 20
        camera.distance, camera.elevation, camera.azimuth = (
            2.1 if isinstance(world.home, Kitchen) else 2.9,
            -46,
            azimuth,
        )
        picture = room.image(camera)
        picture[-32:] //= 3
        cv2.putText(
            picture, caption, (10, _HEIGHT - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (255, 255, 255), 1, cv2.LINE_AA
        )
        side = _HEIGHT // len(world.robot.cameras)
        views = [
            cv2.resize(onboard.image(name), (side, side), interpolation=cv2.INTER_AREA) for name in world.robot.cameras
        ]
        return np.hstack([picture, np.vstack(views)])
