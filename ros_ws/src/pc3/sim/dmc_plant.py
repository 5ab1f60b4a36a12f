"""A task of the dm_control package, unchanged, as a `Plant`."""

import os
import sys
from typing import Literal

import numpy as np

from pc3.sim.mujoco_plant import in_goal
from pc3.sim.plant import Truth
from pc3.sim.tasks import DmcTask
from pc3.support.arrays import Floats, Image


class DmcPlant:
    def __init__(self, task: DmcTask) -> None:
        os.environ.setdefault("LP_NUM_THREADS", "0")
        if sys.platform == "linux":
            os.environ.setdefault("MUJOCO_GL", "egl")  # which needs no display
        from dm_control import suite  # it reads that as it is imported

        self._task, self.name = task, task.name
        self.period = self.frame_period = 1 / task.rate
        self.frame_size = task.camera.width, task.camera.height
        self.actuators, self.episode = task.loop().actuators, task.success.until
        self._environment = suite.load(task.domain, task.task)
        self.physics = self._environment.physics
        self.reset(0)

    def reset(self, seed: int, to: Literal["start", "explore", "goal"] = "start") -> None:
        """The task's own start; it has no others."""
        if to != "start":
            raise ValueError(f"{self.name} cannot be reset to {to}")
        self._environment.task.random.seed(seed % 2**32)
        self._environment.reset()
        self._reward, self._hit_stop, self.ended = 0.0, False, False

    def advance(self, action: Floats, seconds: float) -> None:
        for _ in range(round(seconds / self._environment.control_timestep())):
            step = self._environment.step(action)
            self._reward += step.reward
            self._hit_stop |= self.physics.data.nl > 0
            if step.last():
                self.ended = True
                break

    def render(self) -> Image:
        width, height = self.frame_size
        return np.ascontiguousarray(self.physics.render(height, width, self._task.camera.name))

    capture = render

    def held_up(self, seed: int) -> Image:
        positions = self.physics.data.qpos.copy()
        for joint, position in self._task.goal.items():
            self.physics.named.data.qpos[joint] = position
        self.physics.forward()
        picture = self.render()
        self.physics.data.qpos[:] = positions
        self.physics.forward()
        return picture

    def truth(self) -> Truth:
        inside = in_goal(self._task, self.physics.model.ptr, self.physics.data.ptr)
        return Truth(inside, self._hit_stop, float(self._reward))

    def close(self) -> None:
        self.physics.free()
