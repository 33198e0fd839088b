"""Renders a world."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.robot.observation import Observation
from pi05_ros.sim.gl import mujoco
from pi05_ros.sim.world import World

IMAGE_SIZE = 128


@cache
def _gl_context() -> Any:
    """One context serves every world in the process."""
    try:
        context = mujoco.GLContext(IMAGE_SIZE, IMAGE_SIZE)
        context.make_current()
    except Exception as error:  # each GL backend raises its own types
        raise Pi05Error(
            f"no OpenGL with MUJOCO_GL={os.environ['MUJOCO_GL']} ({error}); install libegl1 and libgl1-mesa-dri"
        ) from error
    return context


class Renderer:
    """Draws a world into an off-screen buffer. Close it, or use it in a `with` block."""

    def __init__(self, world: World, width: int = IMAGE_SIZE, height: int = IMAGE_SIZE) -> None:
        _gl_context()
        self._world = world
        visual = world.model.vis
        visual.global_.offwidth, visual.global_.offheight = width, height
        self._context = mujoco.MjrContext(world.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._scene = mujoco.MjvScene(world.model, maxgeom=200)
        self._scene.flags[:] = 0
        self._scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = 1
        self._options = mujoco.MjvOption()
        self._viewport = mujoco.MjrRect(0, 0, width, height)

    def __enter__(self) -> "Renderer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.free()

    def image(self, camera: Any) -> np.ndarray:
        """RGB uint8 from one of the robot's cameras, by name, or from an `MjvCamera`."""
        model, data = self._world.model, self._world.data
        if isinstance(camera, str):
            name, camera = camera, mujoco.MjvCamera()
            camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera(name).id
        mujoco.mjv_updateScene(model, data, self._options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = self._world.shadows
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        mujoco.mjr_render(self._viewport, self._scene, self._context)
        pixels = np.empty((self._viewport.height, self._viewport.width, 3), np.uint8)
        mujoco.mjr_readPixels(pixels, None, self._viewport, self._context)
        return np.ascontiguousarray(pixels[::-1])

    def observe(self, cameras: Sequence[str] = ()) -> Observation:
        """What the robot's own sensors give, and nothing more. By default, from every camera."""
        return Observation({name: self.image(name) for name in cameras or self._world.robot.cameras}, self._world.state)
