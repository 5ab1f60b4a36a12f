"""A Gymnasium environment as a `Task`. Importing this module does not import gymnasium."""

import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import PrivateAttr

from pc3.bundle.manifest import MAX_SIDE
from pc3.control.safety.reasons import FROZEN
from pc3.sim.gym_plant import MIN_SIDE, GymPlant, Session, picture_shape
from pc3.sim.plant import Plant
from pc3.sim.task import GYM, Task
from pc3.support.errors import InputError, Pc3Error, explain_missing_extra

SCORED = 20  # seconds in an episode of an environment that has no time limit
MAX_ACTUATORS = 16


class GymTask(Task):
    """One step of the environment is one frame. Its rewards are only ever reported."""

    forgiven: ClassVar[tuple[str, ...]] = (FROZEN,)  # noiseless frames repeat while it holds still
    names_actuators: ClassVar[bool] = False

    label: str  # what `gymnasium.make` takes, unless `borrowed`
    borrowed: bool  # the environment is the caller's: it is never closed or copied
    rendered: bool  # frames come from `render`, and not from the observations
    time_limit: int | None  # steps

    _session: Session | None = PrivateAttr(None)

    @classmethod
    def named(cls, label: str) -> Self:
        """Make the environment that is registered as `ID`, or by importing `module:ID`."""
        env = _make(label, rendered=False)
        if not _observes_frames(env):
            renders = "rgb_array" in env.metadata.get("render_modes", ())
            env.close()
            if not renders:
                raise InputError(
                    f"{GYM}{label} gives no frames: its observations are not uint8 images, "
                    "and it has no render mode 'rgb_array'"
                )
            env = _make(label, rendered=True)
        with ExitStack() as stack:
            stack.callback(env.close)
            task = cls._describe(env, label, borrowed=False)
            stack.pop_all()
        return task

    @classmethod
    def of(cls, env: Any) -> Self:
        """Wrap the caller's environment. It is reset here only if it must render to be measured."""
        with explain_missing_extra():
            import gymnasium

        if not isinstance(env, gymnasium.Env):
            raise InputError(f"a gymnasium.Env is needed, not {type(env).__name__}")
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            _go_headless()
        label = env.spec.id if env.spec else type(env.unwrapped).__name__
        return cls._describe(env, label, borrowed=True)

    @property
    def name(self) -> str:
        return "gym-" + re.sub(r"[^\w.-]", "-", self.label.rpartition(":")[2])

    def open(self) -> Plant:
        """The first plant takes over the environment that was measured, with its first frame."""
        session = self._session
        if not self.borrowed:
            self._session = None
        if session is None:
            session = Session(_make(self.label, self.rendered), self.label, self.rendered)
        return GymPlant(self, session)

    def detach(self) -> bool:
        if self._session and not self.borrowed:
            self.open().close()
        return not self.borrowed

    @classmethod
    def _describe(cls, env: Any, label: str, borrowed: bool) -> Self:
        source = label if borrowed else GYM + label
        actuators, rate = _actuators(env.action_space, source), _rate(env, source)
        session = Session(env, label, rendered=not _observes_frames(env))
        if not session.rendered:
            shape = env.observation_space.shape
        elif env.render_mode != "rgb_array":
            raise InputError(
                f"{source} gives no frames: its observations are not uint8 images of "
                f"{MIN_SIDE} pixels a side or more, so make it with render_mode='rgb_array'"
            )
        else:
            with _refusing(f"{source} cannot be reset and rendered"):
                session.reset(0)
                shape = session.picture().shape
        height, width, colours = picture_shape(shape) or (0, 0, 0)
        if max(height, width) > MAX_SIDE:
            raise InputError(
                f"{source} has {width}x{height} frames; the limit is {MAX_SIDE} a side"
            )
        limit = _time_limit(env)
        seconds = min(limit / rate, 86_400) if limit else SCORED
        settings = {
            "label": label,
            "borrowed": borrowed,
            "rendered": session.rendered,
            "time_limit": limit,
            "rate": rate,
            "camera": {"name": "", "width": width, "height": height, "grey": colours == 1},
            "actuators": actuators,
            "success": {"after": seconds / 2, "until": seconds},
        }
        task = cls.parse(settings, source)
        task._session = session
        return task


def _make(label: str, rendered: bool) -> Any:
    with explain_missing_extra():
        import gymnasium

    _go_headless()
    options: dict[str, Any] = {"render_mode": "rgb_array"} if rendered else {}
    with _refusing(f"cannot make {GYM}{label}"):
        return gymnasium.make(label, disable_env_checker=True, **options)


def _go_headless() -> None:
    """Need no display or sound, keep pygame off standard output, and let SIGTERM through SDL."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except Pc3Error:
        raise
    except Exception as error:  # an environment's own code may raise anything
        cause = " ".join(str(error).split())
        raise InputError(f"{what}: {type(error).__name__}: {cause}") from error


def _observes_frames(env: Any) -> bool:
    from gymnasium.spaces import Box

    space = getattr(env, "observation_space", None)
    return isinstance(space, Box) and space.dtype == np.uint8 and bool(picture_shape(space.shape))


def _actuators(space: Any, source: str) -> dict[str, dict[str, float]]:
    """They go by number, as those of a bag of bare numbers do."""
    from gymnasium.spaces import Box

    if not isinstance(space, Box):
        raise InputError(f"{source} needs a Box action space, and has {type(space).__name__}")
    if not 1 <= space.low.size <= MAX_ACTUATORS:
        raise InputError(f"{source} has {space.low.size} actions; 1 to {MAX_ACTUATORS} can be used")
    if not space.is_bounded():
        raise InputError(f"{source} has unbounded actions; give its Box finite limits")
    actuators = {}
    for number, ends in enumerate(zip(space.low.flat, space.high.flat, strict=True)):
        # Through text, so that a float32's 0.33 stays 0.33.
        low, high = (float(str(end) if space.low.dtype.kind == "f" else end) for end in ends)
        if not low <= 0 <= high or low == high:
            raise InputError(
                f"{source}: action {number} runs from {low:g} to {high:g}, "
                "and must be a range that includes 0, the safe command"
            )
        actuators[str(number)] = {"low": low, "high": high}
    return actuators


def _rate(env: Any, source: str) -> float:
    rate = env.metadata.get("render_fps")
    if not isinstance(rate, Real) or not 1 <= float(rate) <= 1000:
        raise InputError(
            f"{source} needs metadata['render_fps'], its steps a second, "
            f"from 1 to 1000; it has {rate!r}"
        )
    return float(rate)


def _time_limit(env: Any) -> int | None:
    """The tightest `TimeLimit` round it, which has no `spec` to say so unless it is registered."""
    from gymnasium import Wrapper
    from gymnasium.wrappers import TimeLimit

    steps = math.inf
    while isinstance(env, Wrapper):
        if isinstance(env, TimeLimit):
            steps = min(steps, env._max_episode_steps)
        env = env.env
    return int(steps) if steps < math.inf else None
