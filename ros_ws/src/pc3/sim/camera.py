"""A headless MuJoCo camera, with motion blur and a rolling shutter."""

import math
import os
import sys
from typing import Any

import cv2
import mujoco
import numpy as np

from pc3.sim.disturbances import Disturbances
from pc3.sim.scenery import Scenery
from pc3.sim.sensor import Sensor
from pc3.sim.task import Camera
from pc3.support.arrays import Floats, Image
from pc3.support.errors import Pc3Error

STILL = 0.02  # metres or radians that a joint may move from one rendering of a frame to the next
MAX_RENDERINGS = 8


class SimulatedCamera:
    def __init__(self, model: mujoco.MjModel, settings: Camera, faults: Disturbances) -> None:
        self._model, self._faults = model, faults
        self.sensor, self._scenery = Sensor(settings, faults), Scenery(model, settings, faults)
        model.vis.global_.offwidth, model.vis.global_.offheight = settings.width, settings.height
        self._gl = _gl_context(settings.width, settings.height)
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._options = mujoco.MjvScene(model, model.ngeom + 1000), mujoco.MjvOption()
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._view.fixedcamid = model.camera(settings.name).id
        self._area = mujoco.MjrRect(0, 0, settings.width, settings.height)
        self._shape = settings.height, settings.width, 3
        self.layered, self._backdrop_aim = _has_fixed_backdrop(model, settings.name), b""
        self._posed, self._hand = mujoco.MjData(model), 0

    def reset(self, rng: np.random.Generator) -> None:
        self.sensor.reset(rng)
        self._scenery.reset(rng)

    def capture(self, data: mujoco.MjData, rng: np.random.Generator, hand: int = 0) -> Image:
        """The frame whose middle row is half way through its exposure now.

        `hand` is the body that someone holds, if any.
        """
        self._hand = hand
        self._scenery.aim(data.time)
        span = self._faults.exposure + self._faults.readout
        count = min(math.ceil(span * max(abs(data.qvel)) / STILL), MAX_RENDERINGS)
        picture = self._render(data, 0) if count < 2 else self._smear(data, span, count)
        return self.sensor.develop(picture, data.time, rng)

    def _smear(self, data: mujoco.MjData, span: float, count: int) -> Image:
        """Each row is a mean of the renderings whose slices of time overlap its exposure."""
        times = span * ((np.arange(count) + 0.5) / count - 0.5)
        reach = max(self._faults.exposure, span / count) / 2 + span / count / 2
        overlap = np.clip(reach - abs(times[:, None] - self.sensor.row_times), 0, span / count)
        weights = (overlap / overlap.sum(0)).astype(np.float32)
        total = np.zeros(self._shape, np.float32)
        for time, weight in zip(times, weights, strict=True):
            total += weight[:, None, None] * self._render(data, time)
        return np.asarray(cv2.convertScaleAbs(total), np.uint8)

    def _render(self, data: mujoco.MjData, ahead: float) -> Image:
        """What stands still takes nine tenths of the time, so it is drawn once if it can be."""
        model, posed, kinds = self._model, self._posed, mujoco.mjtCatBit
        posed.qpos = data.qpos
        mujoco.mj_integratePos(model, posed.qpos, data.qvel, ahead)
        mujoco.mj_fwdPosition(model, posed)
        if not self.layered:
            picture = self._draw(kinds.mjCAT_ALL, data.time + ahead)[0]
        else:
            if (aim := model.cam_quat.tobytes()) != self._backdrop_aim:
                self._backdrop, self._backdrop_aim = self._draw(kinds.mjCAT_STATIC, None), aim
            moving, depth = self._draw(kinds.mjCAT_DYNAMIC, data.time + ahead)
            picture = self._backdrop[0].copy()
            cv2.copyTo(moving, (depth < self._backdrop[1]).view(np.uint8), picture)
        return np.asarray(cv2.flip(picture, 0), np.uint8)

    def _draw(self, kinds: int, seconds: float | None) -> tuple[Image, Floats]:
        """Colour and depth, bottom row first; with the passer-by if given a time."""
        mujoco.mjv_updateScene(
            self._model, self._posed, self._options, None, self._view, kinds, self._scene
        )
        if seconds is not None:
            self._scenery.add_passer_by(self._scene, self._posed, seconds)
            if self._hand:
                self._scenery.add_hand(self._scene, self._posed, self._hand)
        colour, depth = np.empty(self._shape, np.uint8), np.empty(self._shape[:2], np.float32)
        self._gl.make_current()
        mujoco.mjr_render(self._area, self._scene, self._context)
        mujoco.mjr_readPixels(colour, depth if self.layered else None, self._area, self._context)
        return colour, depth

    def close(self) -> None:
        self._gl.make_current()  # or another camera's textures would be freed
        self._context.free()
        self._gl.free()


def _has_fixed_backdrop(model: mujoco.MjModel, camera: str) -> bool:
    """Whether what moves changes only the pixels that it covers."""
    quality, lens = model.vis.quality, model.camera(camera)
    mounts = np.append(model.light_bodyid, lens.bodyid)
    return not (
        quality.offsamples
        or (quality.shadowsize and model.light_castshadow.any())
        or model.mat_reflectance.any()
        or (np.append(model.geom_rgba[:, 3], model.mat_rgba[:, 3]) < 1).any()
        or model.body_weldid[mounts].any()
        or np.append(model.light_mode, lens.mode).any()
        or model.nsite + model.ntendon + model.nskin + model.nflex
    )


def _gl_context(width: int, height: int) -> Any:
    """EGL, which needs no display, unless MUJOCO_GL asks for something else."""
    # The software rasteriser's thread pool costs more than it saves at camera resolutions.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    try:
        if sys.platform == "linux" and os.environ.get("MUJOCO_GL", "egl") == "egl":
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
