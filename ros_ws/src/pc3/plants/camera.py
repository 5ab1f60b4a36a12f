"""A headless MuJoCo camera with sensor noise."""

import os
import sys
from typing import Any

import cv2
import mujoco
import numpy as np

from pc3.arrays import Image
from pc3.errors import Pc3Error
from pc3.plants.rig import Camera


class NoisyCamera:
    def __init__(self, model: mujoco.MjModel, settings: Camera) -> None:
        self._model, self._grey = model, settings.grey
        model.vis.global_.offwidth, model.vis.global_.offheight = settings.width, settings.height
        self._gl = _gl_context(settings.width, settings.height)
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._options = mujoco.MjvScene(model, model.ngeom + 1000), mujoco.MjvOption()
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._view.fixedcamid = model.camera(settings.name).id
        self._area = mujoco.MjrRect(0, 0, settings.width, settings.height)
        self._pixels = np.empty((settings.height, settings.width, 3), np.uint8)
        # Drawing noise for each frame would cost more than rendering it, so each frame
        # takes a randomly placed window of one long draw.
        draw = np.random.default_rng(0).standard_normal(self._pixels.size + 2**20, np.float32)
        self._noise = np.rint(settings.noise * draw).astype(np.int16)

    def capture(self, data: mujoco.MjData, rng: np.random.Generator) -> Image:
        everything, pixels = mujoco.mjtCatBit.mjCAT_ALL, self._pixels
        mujoco.mjv_updateScene(
            self._model, data, self._options, None, self._view, everything, self._scene
        )
        self._gl.make_current()
        mujoco.mjr_render(self._area, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, self._area, self._context)
        offset = rng.integers(len(self._noise) - pixels.size)
        noise = self._noise[offset : offset + pixels.size].reshape(pixels.shape)
        frame = cv2.add(cv2.flip(pixels, 0), noise, dtype=cv2.CV_8U)
        if self._grey:
            frame = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        return np.asarray(frame, np.uint8)

    def close(self) -> None:
        self._gl.make_current()  # or another camera's textures would be freed
        self._context.free()
        self._gl.free()


def _gl_context(width: int, height: int) -> Any:
    """EGL, which needs no display, unless MUJOCO_GL asks for something else."""
    # The software rasteriser's thread pool costs more than it saves at camera resolutions.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    try:
        if sys.platform == "linux" and "MUJOCO_GL" not in os.environ:
            from mujoco.egl import GLContext
        else:
            from mujoco import GLContext
        context = GLContext(width, height)
        context.make_current()
    except Exception as error:  # each OpenGL loader raises its own type
        raise Pc3Error(
            f"cannot render headless through OpenGL ({type(error).__name__}); "
            "on Debian or Ubuntu: apt install libegl1 libgl1 libgl1-mesa-dri"
        ) from None
    return context
