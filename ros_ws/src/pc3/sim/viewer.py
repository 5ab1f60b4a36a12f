"""MuJoCo's own window on a running plant."""

import copy
import os
import threading

import mujoco

from pc3.sim.mujoco_plant import MujocoPlant
from pc3.support.errors import InputError


def check_display() -> None:
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("the viewer needs a display, and DISPLAY is not set")


class Viewer:
    """Shows a copy, so that neither the window nor its settings can change what the camera sees."""

    def __init__(self, plant: MujocoPlant) -> None:
        from mujoco import viewer

        check_display()
        self._plant, self._model = plant, copy.copy(plant.model)
        self._data = mujoco.MjData(self._model)
        before = set(threading.enumerate())
        self._window = viewer.launch_passive(
            self._model, self._data, show_left_ui=False, show_right_ui=False
        )
        self._threads = set(threading.enumerate()) - before
        self._window.cam.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._window.cam.fixedcamid = self._model.camera(plant.rig.camera.name).id

    def show(self) -> None:
        if self._window.is_running():
            self._data.qpos, self._data.time = self._plant.data.qpos, self._plant.data.time
            mujoco.mj_forward(self._model, self._data)
            self._window.sync()

    def close(self) -> None:
        self._window.close()
        for thread in self._threads:
            thread.join(2)  # or GLFW is torn down under it
