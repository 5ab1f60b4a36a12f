"""Trouble in front of the lens: a knock to the tripod, a passer-by, and a hand on the rig."""

import math

import mujoco
import numpy as np

from pc3.sim.disturbances import Disturbances
from pc3.sim.task import Camera

KNOCK_TIMES = 0.5, 8  # seconds: during the swing-up or the hold
BEHIND = 1.1  # the passer-by's distance from the camera, over the rig's
CROSSING_TIMES = 3, 6  # seconds
SKIN = np.array([0.87, 0.66, 0.54, 1], np.float32)


class Scenery:
    def __init__(self, model: mujoco.MjModel, settings: Camera, faults: Disturbances) -> None:
        self._model, self._faults = model, faults
        self._camera = model.camera(settings.name)
        self._aimed = self._camera.quat.copy()
        height = 2 * math.tan(math.radians(self._camera.fovy[0]) / 2)
        self._extent = np.array([height * settings.width / settings.height, height])  # at 1 m

    def reset(self, rng: np.random.Generator) -> None:
        self._camera.quat = self._aimed
        self._knock_time = rng.uniform(*KNOCK_TIMES)
        bearing, angle = rng.uniform(0, math.tau), self._faults.camera_knock * self._extent[0]
        self._turn = angle * np.array([math.cos(bearing), math.sin(bearing), rng.uniform(-1, 1)])
        self._colour = np.append(rng.random(3), 1).astype(np.float32)
        self._speeds = math.pi / rng.uniform(*CROSSING_TIMES, 2)
        self._phases = rng.uniform(0, math.tau, 2)

    def aim(self, seconds: float) -> None:
        """Pan, tilt and roll the camera once its time has come."""
        if self._faults.camera_knock and seconds >= self._knock_time:
            mujoco.mju_quatIntegrate(self._camera.quat, self._turn, 1)
            self._knock_time = math.inf

    def add_passer_by(self, scene: mujoco.MjvScene, data: mujoco.MjData, seconds: float) -> None:
        if not self._faults.passer_by:
            return
        place, axes = data.cam_xpos[self._camera.id], data.cam_xmat[self._camera.id]
        moving = data.xpos[self._model.body_weldid > 0]
        depth = BEHIND * max((place - moving) @ axes[2::3])
        across = self._extent * [0.5, 0.15] * np.sin(self._speeds * seconds + self._phases)
        centre = place + axes.reshape(3, 3) @ (depth * np.append(across, -1))
        size = depth * self._extent[1] * self._faults.passer_by / 2 * np.array([0.5, 1, 0.15])
        shape = mujoco.mjtGeom.mjGEOM_ELLIPSOID
        mujoco.mjv_initGeom(scene.geoms[scene.ngeom], shape, size, centre, axes, self._colour)
        scene.ngeom += 1

    def add_hand(self, scene: mujoco.MjvScene, data: mujoco.MjData, body: int) -> None:
        """A fist round the body, past its centre of mass, on an arm from the right."""
        axes = data.cam_xmat[self._camera.id]
        right, up, _ = axes.reshape(3, 3).T
        grip = data.xpos[body] + 1.15 * (data.xipos[body] - data.xpos[body])
        wrist, capsule = grip + 0.06 * right, mujoco.mjtGeom.mjGEOM_CAPSULE
        for radius, ends in (0.035, (grip, wrist)), (0.028, (wrist, grip + right + 0.2 * up)):
            mujoco.mjv_initGeom(scene.geoms[scene.ngeom], capsule, np.zeros(3), grip, axes, SKIN)
            mujoco.mjv_connector(scene.geoms[scene.ngeom], capsule, radius, *ends)
            scene.ngeom += 1
