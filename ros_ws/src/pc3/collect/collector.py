"""Frames -> the commands that make a recording worth training on, with the rig kept in bounds."""

import math
from collections.abc import Generator, Iterator

import cv2
import numpy as np

from pc3.bundle.manifest import Box, Loop
from pc3.collect.excitation import pulse, pushes, shaking
from pc3.collect.exploration import Explorer
from pc3.collect.follower import SIDE, Follower, changes
from pc3.collect.geofence import Geofence
from pc3.control.safety import reasons
from pc3.control.safety.detectors import Freeze
from pc3.control.signals import SECOND, Command
from pc3.control.state import limits, reach
from pc3.support.arrays import Floats, Image
from pc3.support.errors import Pc3Error
from pc3.support.progress import track

SMALLEST, GROWTH = 0.04, 1.4  # the first pulse, as a share of the limit, and each one over the last
LONGEST = 10  # times the travel of a pulse at the limit
RAMP = 12  # seconds from no push to the strongest
WIND_DOWN = 5  # seconds in which the part is brought to the middle and let go
STILL, PATIENCE = 1.5, 180  # seconds that make a rig at rest, and that it may take to get there
STIR = 0.001  # the share of the picture that has changed when something moves
COVERED = 0.3  # and when the rig cannot be seen
NOTICEABLE = 0.015  # of the width: a motion that a picture cannot have missed
BLIND = 3  # frames in a row without the part
REFIT = 3  # seconds


class Collector:
    """Call `begin`, then `step` with each frame until it returns None. A failure raises.

    What it has found out about the rig is kept from one recording to the next.
    """

    def __init__(self, loop: Loop, region: Box | None, seed: int) -> None:
        self.loop, self.region = loop, region
        self._reach = reach(loop.actuators)
        self._limits = limits(loop.actuators) / self._reach
        self._rest = np.zeros(len(self._reach))
        self._rng = np.random.default_rng(seed)
        self._follower: Follower | None = None
        self._fence: Geofence | None = None
        self._explorer: Explorer | None = None
        self._freeze: Freeze | None = None
        self._origin: int | None = None
        self._sign = 1  # of the pulses

    def begin(self, seconds: float, explorer: Explorer | None = None) -> None:
        self._explorer, self._script = explorer, self._run(seconds)
        self._strength = SMALLEST
        self.restart()

    def close(self) -> None:
        self._script.close()

    def restart(self) -> None:
        """The next frame does not follow on from the last."""
        self._unseen = 0
        if self._fence:
            self._fence.restart()

    def applied(self, command: Command) -> None:
        if self._fence and self._origin is not None:
            self._fence.applied(
                (command.stamp - self._origin) / SECOND, command.action / self._reach
            )
        if self._explorer:
            self._explorer.applied(command)

    def step(self, frame: Image, stamp: int) -> Floats | None:
        """The action in the actuators' units, or None at the end."""
        self._origin = stamp if self._origin is None else self._origin
        self._frame, self._time = frame, (stamp - self._origin) / SECOND
        if self._follower:
            self._cut: Image = self._follower.cut(frame)
        missed = self._follow() if self._fence else 0
        self._freeze = self._freeze or Freeze(frame[::4, ::4].shape, NOTICEABLE * frame.shape[1])
        if self._freeze(frame[::4, ::4], missed):
            raise Pc3Error(reasons.FROZEN)
        if self._explorer:
            self._explorer.see(frame, stamp)
        action = next(self._script, None)
        return None if action is None else np.clip(action, *self._limits) * self._reach

    def _run(self, seconds: float) -> Generator[Floats, None, None]:
        period = self.loop.period
        if self.region and not self._fence:
            yield from self._come_to_rest(self.region)
            yield from self._find_part(self.region)
            yield from self._find_response()
        fence, actions = self._fence, shaking(self._limits, period, self._rng)
        if self._explorer:
            knocks = pushes(self._limits, period, self._rng)
            actions, self._strength = self._explorer.actions(knocks, self._rng), 1
        steps = round(seconds / period)
        for step in track(range(steps), "collect", steps):
            self._strength = min(1, self._strength + period / RAMP)
            action = np.clip(next(actions), *(self._strength * self._limits))
            if fence and not self._explorer and step % round(REFIT / period) == 0:
                fence.fit()
            yield fence.limit(action, self._time) if fence else action
        # A stiff hold would leave the swinging parts' momentum to carry the cart off afterwards.
        for rate in np.geomspace(3, 0.5, round(WIND_DOWN / period)) if fence else ():
            assert fence
            yield fence.limit(fence.centring(self._time, rate), self._time)

    def _come_to_rest(self, region: Box) -> Iterator[Floats]:
        """Until the region is still. What sways elsewhere is noted, to tell it from a response."""
        deadline, since = self._time + PATIENCE, -np.inf
        while self._time < deadline:
            if not self._follower or self._follower.has_moved(self._cut):
                self._follower, since = Follower(region, self._frame), self._time
                self._still, self._sway = _small(self._frame), 0.0
            elif self._time > since + STILL:
                return
            self._sway = max(self._sway, self._stir())
            yield self._rest
        raise Pc3Error(f"the region was never still in {PATIENCE} s; let the rig come to rest")

    def _stir(self) -> float:
        return float(changes(_small(self._frame), self._still).mean())

    def _find_part(self, region: Box) -> Iterator[Floats]:
        """Larger and larger pulses, until one moves something in the region far enough."""
        follower, furthest, most = self._follower, self._cut, 0
        assert follower
        while self._strength <= (LONGEST if most else 1):
            stirred = 0.0
            for action in self._pulses(self._sign):
                yield action
                if (stirred := max(stirred, self._stir())) > COVERED:
                    raise Pc3Error("the driven part is hidden, or the camera has moved")
                if (moved := int(follower.motion(self._cut).sum())) > most:
                    furthest, most = self._cut, moved
            if stirred > 1.5 * self._sway + STIR and not most:
                raise Pc3Error("what the pulses move is not in the region; move one to the other")
            known = follower.learn(furthest)
            if follower.went_outward:
                self._sign = -1
            if known:
                self._fence = Geofence(region, follower.size, self.loop.period, self._limits)
                return
            self._strength *= GROWTH
        raise Pc3Error("pulses up to the limit moved too little in the region; is the drive on?")

    def _find_response(self) -> Iterator[Floats]:
        assert self._fence and self._follower
        for _ in range(4):
            for sign in (self._sign,) * 2 if self._follower.near_side else (-1, 1):
                yield from self._pulses(sign)
            if self._fence.fit():
                return
            self._strength = self._strength * GROWTH**0.5
        raise Pc3Error("what moves in the region does not follow the commands clearly enough")

    def _pulses(self, sign: int) -> Iterator[Floats]:
        """Past the limit they get longer, which a long rail or a weak drive needs."""
        for action in np.diag(sign * min(self._strength, 1) * abs(self._limits).max(0)):
            yield from pulse(action, self.loop.period, max(self._strength, 1) ** 0.5)

    def _follow(self) -> float:
        """Returns how far the part is from where it was expected."""
        fence, follower, time = self._fence, self._follower, self._time
        assert fence and follower
        expected = fence.expected(time)
        position = follower.locate(self._cut, expected)
        self._unseen = self._unseen + 1 if position is None else 0
        if self._unseen > BLIND or (position is None and expected is None):
            raise Pc3Error("the driven part is hidden, or has left the region")
        if position is None:
            return 0
        fence.see(time, position)
        if fence.outside:
            raise Pc3Error(reasons.OUTSIDE)
        return 0 if expected is None else math.dist(position, expected)


def _small(frame: Image) -> Image:
    scale = min(1, SIDE / max(frame.shape[:2]))
    small = cv2.resize(frame, None, None, scale, scale, cv2.INTER_AREA)
    return np.asarray(small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB))
