"""A headless MuJoCo camera with sensor noise."""

import cv2
import mujoco
import numpy as np

from pc3.arrays import Image
from pc3.errors import Pc3Error
from pc3.plants.rig import Camera


class NoisyCamera:
    def __init__(self, model: mujoco.MjModel, settings: Camera) -> None:
        self._id = model.camera(settings.name).id
        self._grey = settings.grey
        self._shape = (settings.height, settings.width, 3)
        model.vis.global_.offheight, model.vis.global_.offwidth = self._shape[:2]
        try:
            self._renderer = mujoco.Renderer(model, *self._shape[:2])
        except Exception as error:  # each OpenGL loader raises its own type
            raise Pc3Error(
                f"cannot render headless ({' '.join(str(error).split())}); "
                "on Debian or Ubuntu: apt install libegl1 libgl1 libgl1-mesa-dri"
            ) from None
        # Drawing noise for each frame would cost more than rendering it, so each frame
        # takes a randomly placed window of one long draw.
        self._size = int(np.prod(self._shape))
        draw = np.random.default_rng(0).standard_normal(self._size + 2**20, np.float32)
        self._noise = np.rint(settings.noise * draw).astype(np.int16)

    def capture(self, data: mujoco.MjData, rng: np.random.Generator) -> Image:
        self._renderer.update_scene(data, self._id)
        offset = rng.integers(len(self._noise) - self._size)
        noise = self._noise[offset : offset + self._size].reshape(self._shape)
        frame = cv2.add(self._renderer.render(), noise, dtype=cv2.CV_8U)
        if self._grey:
            frame = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        return np.asarray(frame, np.uint8)

    def close(self) -> None:
        self._renderer.close()
