"""Keeping the driven part inside a region, from nothing but how it has answered commands so far."""

import math
from collections import deque
from statistics import median

import numpy as np

from pc3.bundle.manifest import Box
from pc3.collect.identification import Commands, Response, fit_response
from pc3.support.arrays import Floats
from pc3.vision.parts.regression import robust_fit

MEMORY = 20  # seconds of motion that the response is fitted to
SPAN = 0.04  # seconds, at least, between the samples that give an acceleration
DELAYS = np.arange(0, 0.3, 0.01)
CLEAR = 0.4  # the share of the acceleration that the commands must explain
BRAKE = 0.45, 0.7  # of the strongest braking; the rest is in hand
MARGINS = 0.15, 0.4  # of the room on each side of the middle: the least, and the first
TRUSTED = 0.5  # of the margin, that a planner may use
SOON = 0.04  # seconds in which a speed is to be corrected, at least
WARY, FORGETTING = 1.6, 20  # the margin over the worst overshoot, and seconds for that to fade
GAINS = 0.5, 0.2  # the filter's, for position and velocity

RETURN = 0.5  # seconds in which a part that overshoots must be back: to let go of it is no safer
LATELY, HARD = 3, 0.3  # seconds in which the gain is measured again, and the RMS push that it takes
JOLT = 0.15  # seconds over which the part's motion is compared with what its commands should give
USUAL = 0.3, 2  # seconds that the usual miss is the median of: at least, and at most
IMPACT = 4, 6  # a shortfall that only an obstacle explains: in pixels, and times the usual one


def room(region: Box, size: Floats) -> Floats:
    """Pixels (x, y) that a part of that size can go from the middle, and stay wholly inside."""
    extent = np.array(region[2:])
    return np.asarray(np.maximum(extent - size, extent / 4) / 2)


class Geofence:
    """Times are seconds, actions are fractions of the reach, and `limits` (2, m) bound them."""

    def __init__(self, region: Box, size: Floats, period: float, limits: Floats) -> None:
        corner, extent = np.reshape(region, (2, 2))
        self._middle, self._half = corner + extent / 2, extent / 2
        self._room = room(region, size)
        self._margin = MARGINS[1] * self._room
        self._wall = self._room - self._margin  # it moves only while the part is inside it
        self._period, self._limits = period, limits
        self._seen: deque[tuple[float, Floats]] = deque(maxlen=round(MEMORY / period))
        self._sent: deque[tuple[float, Floats]] = deque(maxlen=2 * round(MEMORY / period))
        self.response: Response | None = None
        self._gains: Floats = np.zeros((2, limits.shape[1]))
        self._drag = np.zeros(2)
        self._path: Floats | None = None  # a parabola
        self._axes: list[int] = []  # along which the actuators push
        self._furthest = np.zeros((2, 2))  # the lowest position so far, and the highest
        self._misses: deque[float] = deque(maxlen=round(USUAL[1] / period))
        self.restart()

    def restart(self) -> None:
        """The rig may be anywhere now."""
        self._time: float | None = None
        self._position, self._velocity = np.zeros((2, 2))
        self._recent: deque[tuple[float, Floats, Floats]] = deque(maxlen=round(JOLT / self._period))
        self._blocked = 0  # frames in a row
        self._over = 0.0  # seconds for which some of the part has been past a side

    def applied(self, time: float, action: Floats) -> None:
        if not self._sent or time > self._sent[-1][0]:
            self._sent.append((time, action))

    def expected(self, time: float) -> Floats | None:
        return None if self._time is None else self.on_path(self._predict(time)[0] + self._middle)

    def on_path(self, position: Floats) -> Floats:
        """Moved across onto the curve that the part keeps to, if it has one."""
        position = position - self._middle
        if self._path is not None:
            along = position[self._axes[0]] / self._half.max()
            position[1 - self._axes[0]] = self._path @ along ** np.arange(3)
        return np.asarray(position + self._middle)

    def see(self, time: float, position: Floats) -> None:
        position = position - self._middle
        self._seen.append((time, position))
        if self._time is None:
            self._position = position
        else:
            guess, speed = self._predict(time)
            self._position = guess + GAINS[0] * (position - guess)
            self._velocity = speed + GAINS[1] * (position - guess) / (time - self._time)
        self._time = time
        self._over = (self._over + self._period) * (abs(position) > self._room)[self._axes].any()
        self._look_for_impact(time, position)
        self._recent.append((time, self._position, self._velocity))
        overshoot = abs(position) - self._wall
        margin = np.maximum(self._margin * (1 - self._period / FORGETTING), WARY * overshoot)
        # Where an arm turns away from the camera, it goes further than it seems to.
        bend = 0 if self._path is None else min(abs(self._path[2]) / self._half.max(), MARGINS[0])
        self._margin = np.clip(margin, (MARGINS[0] + bend) * self._room, self._room / 2)
        self._wall = np.where(overshoot < 0, self._room - self._margin, self._wall)

    @property
    def outside(self) -> bool:
        """Whether the part's middle is past a side, or some of it has stayed past one."""
        return bool((abs(self._position) > self._half).any()) or self._over > RETURN

    @property
    def struck(self) -> bool:
        """Whether it has run into something."""
        return self._blocked > max(2, JOLT / 3 / self._period)

    def fit(self, span: float = SPAN) -> bool:
        """Estimate the gains, the drag and the delay again. False if they are not clear."""
        found, positions = self._identify(MEMORY, span, DELAYS)
        if found.explained < CLEAR:
            return False
        self.response, self._gains = found, found.gains.T
        self._drag = np.clip(-found.others.diagonal(), 0, 1 / self._period)
        strongest = abs(self._gains).max(0)
        self._axes = sorted({*abs(self._gains).argmax(0)[strongest > 0.1 * strongest.max()]})
        if len(self._axes) == 1:
            along, across = positions[:, 1, self._axes[0]], positions[:, 1, 1 - self._axes[0]]
            powers = (along[:, None] / self._half.max()) ** np.arange(3)
            self._path = robust_fit(powers, across, np.ones(len(along)), np.array([0, 0.1, 0.1]), 1)
        return True

    def recent_gain(self) -> float:
        """The drive's, as a share of the last fit's; 1 if the pushes were too weak to tell."""
        assert self.response
        pushes = [action for _, action in self._sent][-round(LATELY / self._period) :]
        if np.square(pushes).mean(0).max() < HARD**2:
            return 1
        gains = self._identify(LATELY, SPAN, np.array([self.response.delay]))[0].gains.T
        return float((gains * self._gains).sum() / np.square(self._gains).sum())

    def _identify(self, seconds: float, span: float, delays: Floats) -> tuple[Response, Floats]:
        """From the last `seconds` of sightings, which are returned too, in threes."""
        seen = list(self._seen)[-round(seconds / self._period) :]
        times, positions = map(np.array, zip(*seen, strict=True))
        step = math.ceil(span / self._period)
        index = np.arange(len(times) - 2 * step)[:, None] + step * np.arange(3)
        index = index[times[index[:, 2]] - times[index[:, 0]] < 3 * step * self._period]
        times, positions = times[index], positions[index]
        speeds = (positions[:, 2] - positions[:, 0]) / (times[:, 2:] - times[:, :1])
        others = np.hstack([speeds, positions[:, 1]])  # drag, and the pull of a pole or a cable
        commands = Commands(*map(np.array, zip(*self._sent, strict=True)))
        poses = np.ones((len(times), 1))
        return fit_response(times, positions, poses, others, commands, delays), positions

    def limit(self, action: Floats, time: float, planned: bool = False) -> Floats:
        """The nearest action after which the part can still stop short of either side.

        A `planned` action brakes by itself, so less is kept in hand.
        """
        assert self.response
        if self._time is None:  # it has not been seen since a restart
            return 0 * action
        position, velocity = self._predict(time + self.response.delay)
        soon = max(SOON, 2 * self._period)
        wall = self._wall + planned * TRUSTED * (self._room - self._wall)
        for axis in self._axes:
            gains = self._gains[axis]
            for side in -1, 1:
                speed = side * velocity[axis]
                left = wall[axis] - side * position[axis] - speed * soon
                brake = BRAKE[planned] * (-side * gains * self._limits).max(0).sum()
                fastest = min(np.sqrt(2 * brake * abs(left)), abs(left) / soon) * np.sign(left)
                allowed = (fastest - speed) / soon + self._drag[axis] * speed
                excess = max(0, side * gains @ action - allowed)
                action = np.clip(action - side * excess * gains / (gains @ gains), *self._limits)
        return action

    def centring(self, time: float, rate: float, pull: bool = True) -> Floats:
        """The action of a critically damped spring to the middle, of `rate` radians a second.

        With no `pull` it only brakes.
        """
        assert self.response
        if self._time is None:
            return np.zeros(self._limits.shape[1])
        position, velocity = self._predict(time + self.response.delay)
        wanted = (
            -rate * (pull * rate * position + 2 * velocity)
            + np.minimum(self._drag, 2 * rate) * velocity
        )
        return np.asarray(np.linalg.pinv(self._gains[self._axes]) @ wanted[self._axes])

    def _look_for_impact(self, time: float, position: Floats) -> None:
        """An end stop holds the part back at the furthest place that it has ever been."""
        self._furthest = np.sort([*self._furthest, position], 0)[::2]
        if not (self.response and self._recent):
            return
        expected = self._predict(time, self._recent[0])[0][self._axes]
        miss = expected - position[self._axes]
        lately = np.array([place for _, place, _ in self._recent] + [position])[:, self._axes]
        ends = np.choose(miss > 0, self._furthest[:, self._axes])
        there = abs(lately - ends).min(0) < IMPACT[0] / 2
        there &= np.sign(miss) * (expected - ends) > IMPACT[0] / 2  # it was to go on past that
        halted = np.sign(miss) * (lately[-1] - lately[-2]) < 0.5
        known = len(self._misses) * self._period > USUAL[0]
        bound = max(IMPACT[0], IMPACT[1] * median(self._misses)) if known else math.inf
        self._blocked = (self._blocked + 1) * bool((there & halted & (abs(miss) > bound)).any())
        self._misses.append(float(abs(miss).max()))

    def _predict(
        self, time: float, state: tuple[float, Floats, Floats] | None = None
    ) -> tuple[Floats, Floats]:
        """The position and velocity at `time`, from the newest `state` or an earlier one."""
        assert self._time is not None
        start, position, velocity = state or (self._time, self._position, self._velocity)
        delay = self.response.delay if self.response else 0
        pieces, end = [], time
        for since, action in reversed(self._sent):
            if (begin := max(since + delay, start)) < end:
                pieces.append((end - begin, action))
                end = begin
            if begin == start:
                break
        for seconds, action in reversed(pieces):
            after = (velocity + seconds * self._gains @ action) / (1 + seconds * self._drag)
            position, velocity = position + seconds * (velocity + after) / 2, after
        return position, velocity
