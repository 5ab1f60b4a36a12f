"""Any task of ours as a Gymnasium environment."""

import math
from typing import Any

import numpy as np

from pc3.bundle.manifest import Box
from pc3.sim.task import Task
from pc3.sim.tasks import load_task
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError, explain_missing_extra

with explain_missing_extra():
    import gymnasium


class TaskEnv(gymnasium.Env[Image, Floats]):
    """RGB frames out, actions in the actuators' units in, one step a frame.

    The reward is the task's own if it has one, and otherwise 1 for a step in the goal.
    Only a task with a time limit of its own ends.
    """

    def __init__(self, task: Task) -> None:
        self.task, self._plant = task, task.open()
        rate = task.camera.rate or task.rate
        self.metadata = {
            "render_modes": ["rgb_array"],
            "render_fps": round(rate) if math.isclose(rate, round(rate)) else rate,
        }
        self.render_mode = "rgb_array"
        width, height = self._plant.frame_size
        self.observation_space = gymnasium.spaces.Box(0, 255, (height, width, 3), np.uint8)
        low, high = np.array([(a.low, a.high) for a in self._plant.actuators], np.float32).T
        self.action_space = gymnasium.spaces.Box(low, high)
        self._frame: Image | None = None
        self._seed, self._return, self._closed = 0, 0.0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Image, dict[str, Any]]:
        """A seed starts the episode that `pc3 eval` runs under that seed."""
        super().reset(seed=seed)
        self._seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self._plant.reset(self._seed)
        self._frame, self._return = None, 0.0
        return self._observe()

    def step(self, action: Floats) -> tuple[Image, float, bool, bool, dict[str, Any]]:
        plant = self._plant
        if self._frame is None or plant.ended:
            raise gymnasium.error.ResetNeeded(f"{plant.name} must be reset before this step")
        action, count = np.asarray(action, float).ravel(), len(plant.actuators)
        if len(action) != count or not np.isfinite(action).all():
            raise InputError(f"{plant.name} takes {count} finite action(s), not {action.tolist()}")
        plant.advance(action, plant.frame_period)
        truth = plant.truth()
        reward = float(bool(truth.in_goal))
        if truth.reward is not None:
            reward, self._return = truth.reward - self._return, truth.reward
        frame, info = self._observe()
        return frame, reward, truth.terminated, plant.ended and not truth.terminated, info

    def render(self) -> Any:
        """The last observation."""
        if self._frame is None:
            raise gymnasium.error.ResetNeeded(f"{self._plant.name} must be reset before it renders")
        return self._frame.copy()

    def goal_picture(self) -> Image:
        """The rig held in this episode's goal pose, as a user would photograph it."""
        return self._plant.held_up(self._seed)

    def region(self) -> Box | None:
        """Left, top, width and height of the pixels that the driven part must keep to, if any."""
        return self.task.region

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._plant.close()

    def _observe(self) -> tuple[Image, dict[str, Any]]:
        """In place of a lost frame, the last one comes again."""
        if (frame := self._plant.capture()) is not None:
            self._frame = frame
        elif self._frame is None:
            self._frame = self._plant.render()
        truth = self._plant.truth()
        known = {} if truth.in_goal is None else {"in_goal": bool(truth.in_goal)}
        return self._frame.copy(), known | {"hit_stop": bool(truth.hit_stop)}


def make_env(name: str) -> TaskEnv:
    """A shipped rig's name, a rig file's path, paper/<task> or dmc/<domain>-<task>."""
    with explain_missing_extra():
        return TaskEnv(load_task(str(name)))
