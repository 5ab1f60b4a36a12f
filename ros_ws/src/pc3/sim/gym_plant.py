"""A Gymnasium environment as a `Plant`."""

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pc3.sim.plant import Truth
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError, Pc3Error

if TYPE_CHECKING:
    from pc3.sim.gym_task import GymTask

MIN_SIDE = 16  # pixels


def picture_shape(shape: tuple[int, ...]) -> tuple[int, int, int] | None:
    """Height, width and colours, if `shape` is a grey or RGB picture's, colours last or first."""
    if len(shape) == 2:
        shape = (*shape, 1)
    if len(shape) != 3:
        return None
    height, width, colours = (*shape[1:], shape[0]) if shape[0] in (1, 3) else shape
    return (
        (height, width, colours) if colours in (1, 3) and min(height, width) >= MIN_SIDE else None
    )


class Session:
    """An environment with the last things that it said, which outlive any one plant."""

    def __init__(self, env: Any, label: str, rendered: bool) -> None:
        self.env, self.label, self.rendered = env, label, rendered
        self.started = self.terminated = self.truncated = False
        self.has_ended = False  # ever
        self.info: dict[str, Any] = {}
        self._seen: Any = None  # the observation, or the rendering once it has been asked for

    def reset(self, seed: int) -> None:
        observation, self.info = self.env.reset(seed=seed)
        self.started, self.terminated, self.truncated = True, False, False
        self._seen = None if self.rendered else observation

    def step(self, action: Floats) -> float:
        """Apply a flat action in the space's own shape and type. Returns the reward."""
        space = self.env.action_space
        action = np.clip(np.reshape(action, space.shape), space.low, space.high)
        action = np.asarray(action if space.dtype.kind == "f" else np.rint(action), space.dtype)
        observation, reward, terminated, truncated, self.info = self.env.step(action)
        self.terminated, self.truncated = bool(terminated), bool(truncated)
        self.has_ended |= self.terminated or self.truncated
        self._seen = None if self.rendered else observation
        return float(reward)

    def picture(self) -> Image:
        """The newest frame, laid out as the environment has it."""
        if self._seen is None and self.rendered:
            self._seen = self.env.render()
        picture = np.asarray(self._seen)
        if picture.dtype != np.uint8 or not picture_shape(picture.shape):
            got = "None" if self._seen is None else f"{picture.dtype} of shape {picture.shape}"
            raise InputError(
                f"{self.label} gave {got} as a frame; a uint8 RGB or grey image "
                f"of {MIN_SIDE} pixels a side or more is needed"
            )
        return picture


class GymPlant:
    """Steps an environment, one step a frame."""

    def __init__(self, task: "GymTask", session: Session) -> None:
        self._task, self._session, self.name = task, session, task.name
        self.period = self.frame_period = 1 / task.rate
        self.frame_size = task.camera.width, task.camera.height
        self.actuators = task.loop().actuators
        self.episode = task.time_limit / task.rate if task.time_limit else math.inf
        self._resets, self._reward, self._hit_stop, self._knows_goal = 0, 0.0, False, False

    @property
    def ended(self) -> bool:
        return self._session.terminated or self._session.truncated

    @property
    def info(self) -> dict[str, Any]:
        """The environment's, from its last step or reset."""
        return self._running().info

    def reset(self, seed: int, to: Literal["start", "explore", "goal"] = "start") -> None:
        """An environment that never ends may be a real rig, so it goes on from where it is.

        Only one that we made is ever reset again, for a plant's second episode and later ones.
        """
        if to != "start":
            raise ValueError(f"{self.name} cannot be reset to {to}")
        session, task = self._session, self._task
        ends = task.time_limit or session.has_ended
        if ends or not session.started or (self._resets and not task.borrowed):
            session.reset(int(seed))
        self._resets += 1
        self._reward, self._hit_stop = 0.0, False

    def advance(self, action: Floats, seconds: float) -> None:
        """It stops short if the episode ends."""
        session = self._running()
        if self.ended:
            raise Pc3Error(f"the episode of {self.name} has ended, so it must be reset")
        for _ in range(round(seconds / self.frame_period)):
            self._reward += session.step(action)
            self._hit_stop |= bool(session.info.get("hit_stop"))
            self._knows_goal |= "in_goal" in session.info
            if self.ended:
                break

    def render(self) -> Image:
        picture = self._running().picture()
        picture = np.moveaxis(picture, 0, 2) if len(picture) in (1, 3) else np.atleast_3d(picture)
        width, height = self.frame_size
        if picture.shape[:2] != (height, width):
            sizes = f"{picture.shape[1]}x{len(picture)}, and not {width}x{height}"
            raise InputError(f"{self._task.label} gave a frame of {sizes}")
        # Always a copy, because an environment may draw into the same array again.
        return np.array(np.broadcast_to(picture, (height, width, 3)), order="C")

    capture = render

    def held_up(self, seed: int) -> Image:
        raise InputError(
            f"{self._task.label} cannot be posed for its goal picture: "
            "give --goal, a frame of it in the goal pose"
        )

    def truth(self) -> Truth:
        session = self._running()
        knows = self._knows_goal or "in_goal" in session.info
        in_goal = bool(session.info.get("in_goal")) if knows else None
        return Truth(in_goal, self._hit_stop, self._reward, session.terminated)

    def close(self) -> None:
        if not self._task.borrowed:
            self._session.env.close()

    def _running(self) -> Session:
        if not self._session.started:
            self._session.reset(0)
        return self._session
