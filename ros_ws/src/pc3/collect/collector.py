"""Frames -> the commands that make a recording worth training on, with the rig kept in bounds."""

import itertools
import math
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pc3.bundle.manifest import Box, Loop, scaled
from pc3.collect import sweeps
from pc3.collect.carrier import Carrier
from pc3.collect.excitation import pulse, shaking
from pc3.collect.exploration import Explorer
from pc3.collect.geofence import Geofence
from pc3.control.safety import reasons
from pc3.control.safety.detectors import Freeze
from pc3.control.signals import SECOND, Command
from pc3.control.state import limits, reach
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError, Pc3Error
from pc3.support.progress import bar
from pc3.vision.preprocess import in_colour, working_view
from pc3.vision.sequence import as_bytes
from pc3.vision.shading import LOWEST, Shading

SMALLEST, GROWTH = 0.04, 1.4  # the first pulse, as a share of the limit, and each one over the last
UNSTUCK = 0.2  # a pulse that overcomes any usual friction
LONGEST, PULSES = 10, 80  # times the travel of a pulse at the limit; and how many may be needed
FAR = 44, 0.22, 0.45  # a sweep that may show the part: in pixels, within these shares of the region
TRAVEL, WIDEST = 1.15, 0.65  # of its length, that shows what is behind it; of the region, at most
NEAR_SIDE = 0.2  # of the region, from its middle: where pulses go inward and stay there
BRIEF = 0.3, 0.55, 0.4, 0.25, 0.7, 0.6, 0.35, 0.3, 0.5, 0.45  # of a pulse's length
RAMP = 8  # seconds from no push to the strongest
WIND_DOWN = 3  # seconds in which the part is brought to the middle and let go
CENTRING = 4  # radians a second: the stiffness of that
STILL, PATIENCE = 1.5, 180  # seconds that make a rig at rest, and that it may take to get there
STIR = 0.002  # the share of the picture that has changed when something moves
COVERED, UNLIKE = 0.5, 30  # the share that differs, by these grey levels, when it is covered
NOTICEABLE = 0.015  # of the width: a motion that a picture cannot have missed
BLIND = 3  # frames in a row without the part, after which it is braked on the geofence's model
BRAKING, FIRM = 0.7, 8  # seconds for which that may last, and its rate in radians a second
SLACK = 5, 0.35  # pixels, and a share of its size, by which a sighting may be off
SLOW_SPAN = 0.1  # seconds over which a weak response is measured
REFIT = 3  # seconds
DEAD = 0.25  # of its earlier gain: a drive that has lost its power
HIDDEN = "the driven part is hidden, or has left the region"
STRUCK = "the driven part has hit something: make the region end short of the end stops"


class Collector:
    """Call `begin`, then `step` with each frame until it returns None. A failure raises.

    What it has found out about the rig is kept from one recording to the next. With `live`, frames
    do not wait for it, so it thinks on another thread while the rig rests.
    """

    def __init__(self, loop: Loop, region: Box | None, seed: int, live: bool = False) -> None:
        self.loop, self.region, self._live = loop, region, live
        self._reach = reach(loop.actuators)
        self._limits = limits(loop.actuators) / self._reach
        self._rest = np.zeros(len(self._reach))
        self._rng = np.random.default_rng(seed)
        self._shading: Shading | None = None
        self._carrier: Carrier | None = None
        self._fence: Geofence | None = None
        self._explorer: Explorer | None = None
        self._origin: int | None = None
        self._restarts = 0

    def prepare(self, frame: Image) -> None:
        """Look at the scene. The first step does so too, but takes longer than a period for it."""
        if self._shading:
            return
        (height, width), self._size = frame.shape[:2], frame.shape[:2]
        x, y, w, h = self.region or (0, 0, width, height)
        if min(x, y) < 0 or x + w > width or y + h > height or min(w, h) < 4:
            raise InputError(f"the region {[x, y, w, h]} does not fit a {width}x{height} frame")
        self._view = working_view(width, height)
        self._box = scaled((x, y, w, h), self._view.width / width)
        self._shading = Shading(in_colour(frame, self._view), self._view.crop)
        self._shading(in_colour(frame, self._view))
        self._usual = self._shading.seen.astype(np.float32)
        self._freeze = Freeze(frame[::4, ::4].shape, NOTICEABLE * self._view.width)

    def begin(self, seconds: float, explorer: Explorer | None = None) -> None:
        self._explorer = None
        self.restart()
        self._explorer, self._script = explorer, self._run(seconds)

    def close(self) -> None:
        self._script.close()

    def restart(self) -> None:
        """The next frame does not follow on from the last."""
        self._unseen = self._beyond = 0
        self._restarts += 1
        if self._fence:
            self._fence.restart()
        if self._explorer:
            self._explorer.restart()

    def applied(self, command: Command) -> None:
        if self._fence and self._origin is not None:
            time = (command.stamp - self._origin) / SECOND
            self._fence.applied(time, command.action / self._reach)
        if self._explorer:
            self._explorer.applied(command)

    def step(self, frame: Image, stamp: int) -> Floats | None:
        """The action in the actuators' units, or None at the end."""
        self.prepare(frame)
        if frame.shape[:2] != self._size:
            raise InputError("the camera's resolution has changed")
        self._origin = stamp if self._origin is None else self._origin
        self._time = (stamp - self._origin) / SECOND
        if self._freeze(frame[::4, ::4], self._look(frame)):
            raise Pc3Error(reasons.FROZEN)
        if self._explorer:
            self._explorer.see(frame, stamp)
        action = next(self._script, None)
        if action is not None and self._blind and self._fence:
            action = self._fence.centring(self._time, FIRM, pull=False)
        return None if action is None else np.clip(action, *self._limits) * self._reach

    @property
    def _blind(self) -> bool:
        return self._unseen > BLIND

    def _look(self, frame: Image) -> float:
        """Returns how far the part is from where it was expected."""
        shading, fence, time = self._shading, self._fence, self._time
        assert shading
        shading(in_colour(frame, self._view))
        unlike = abs(shading.seen - shading.level * self._usual).max(2) > UNLIKE
        covered = shading.level < LOWEST or unlike.mean() > COVERED
        expected = position = None
        if fence and self._carrier and not covered:
            expected = fence.expected(time)
            position = self._carrier.locate(shading.corrected, None if self._blind else expected)
            if position is not None:  # what jumps, or is off the part's path, is something else
                slack = np.maximum(SLACK[0], SLACK[1] * self._carrier.size)
                jumped = expected is not None and abs(position - expected) > slack * (
                    2 + self._unseen
                )
                position = (
                    None
                    if np.any(jumped | (abs(position - fence.on_path(position)) > slack))
                    else position
                )
        self._unseen = self._unseen + 1 if covered or (fence and position is None) else 0
        if self._blind and covered:
            raise Pc3Error("the rig is hidden, or the camera has moved")
        if (
            self._blind
            and fence
            and (not fence.response or self._unseen * self.loop.period > BRAKING)
        ):
            raise Pc3Error(HIDDEN)
        if not fence or position is None:
            return 0
        fence.see(time, position)
        self._beyond = (self._beyond + 1) * fence.outside
        if self._beyond > BLIND:  # a pole that hides it for a moment can seem to carry it off
            raise Pc3Error(reasons.OUTSIDE)
        if fence.struck:
            raise Pc3Error(STRUCK)
        return 0 if expected is None else math.dist(position, expected)

    def _run(self, seconds: float) -> Generator[Floats, None, None]:
        period, explorer, strength = self.loop.period, self._explorer, SMALLEST
        if self.region and not self._fence:
            strength = yield from self._find_part(*(yield from self._come_to_rest()))
        fence, steps = self._fence, round(seconds / period)
        actions: Iterable[Floats] = itertools.islice(
            shaking(self._limits, period, self._rng), steps
        )
        if explorer:
            actions, strength = explorer.actions(seconds, self._limits, self._rng), 1
        with bar("collect", steps) as advance:
            for step, wanted in enumerate(actions):
                strength = min(1, strength + period / RAMP)
                wanted = np.clip(wanted, *(strength * self._limits))
                if fence and not explorer and step % round(REFIT / period) == 0:
                    if step and fence.recent_gain() < DEAD:
                        raise Pc3Error(reasons.NO_ANSWER)
                    fence.fit()
                action = (
                    fence.limit(wanted, self._time, bool(explorer and explorer.planning))
                    if fence
                    else wanted
                )
                if explorer:
                    explorer.overruled(abs(action - wanted).max())
                yield action
                advance()
        # A stiff hold would leave the swinging parts' momentum to carry the cart off afterwards.
        for rate in np.geomspace(CENTRING, 1, round(WIND_DOWN / period)) if fence else ():
            assert fence
            yield fence.limit(fence.centring(self._time, rate), self._time)

    def _come_to_rest(self) -> Generator[Floats, None, tuple[Image, float]]:
        """Until the middle of the region is still.

        Returns a mask of what never is, and the share of the picture that sways elsewhere.
        """
        deadline, (x, y, w, h) = self._time + PATIENCE, self._box
        while self._time < deadline:
            frames = yield from self._filmed(
                [self._rest] * round(STILL / self.loop.period), STILL / 6
            )
            mask = yield from self._ponder(sweeps.restless, frames)
            if mask[y + h // 4 : y + h - h // 4, x + w // 4 : x + w - w // 4].mean() < 0.1:
                idle = yield from self._ponder(sweeps.Sweep, frames, self._box, mask)
                return mask, idle.elsewhere
        raise Pc3Error(f"the region was never still in {PATIENCE} s; let the rig come to rest")

    def _find_part(self, ignored: Image, sway: float) -> Generator[Floats, None, float]:
        """Larger and larger pulses, until one shows the part. Returns their strength."""
        x, y, w, h = self._box
        middle, side = np.array([x + w / 2, y + h / 2]), max(w, h)
        far, flows = np.clip(FAR[0], FAR[1] * side, FAR[2] * side), np.zeros((len(self._rest), 2))
        strength, signs, moved, astray = SMALLEST, np.ones(len(self._rest)), False, 0
        recent, unclear, aside = list[sweeps.Sweep](), 0, False
        for number in range(PULSES):
            which = number % len(signs)
            restarts = self._restarts
            actions = self._pulse(which, signs[which] * strength, not aside)
            frames = yield from self._filmed(self._unbroken(actions), 0.03)
            if restarts != self._restarts:
                recent, aside = [], False
                continue
            sweep = yield from self._ponder(sweeps.Sweep, frames, self._box, ignored)
            sent, signs[which] = signs[which], -signs[which]
            if sweep.centre is not None and not sweep.crowded:
                flows[which] += sent * (yield from self._ponder(sweep.direction))
                moved = True
            inward = middle - (middle if sweep.centre is None else sweep.centre)
            if aside := bool(np.linalg.norm(inward) > NEAR_SIDE * side and flows.any()):
                signs[which] = np.sign(flows[which] @ inward) or signs[which]
            if sweep.crowded:
                continue
            recent, widest = [*recent, sweep][-2 * len(signs) :], sweep.length > WIDEST * side
            if sweep.length >= far:
                self._carrier = yield from self._ponder(Carrier.find, recent, self._box, ignored)
            if self._carrier and self._carrier.steady and (self._carrier.travel > TRAVEL or widest):
                self._fence = Geofence(
                    self._box, self._carrier.size, self.loop.period, self._limits
                )
                if (yield from self._find_response(strength)):
                    return min(strength, 1) / 2
                self._fence = self._carrier = None  # it may have been the pole
                if (unclear := unclear + 1) > 2:
                    raise Pc3Error("what moves in the region does not follow the commands clearly")
                far = min(1.3 * sweep.length, WIDEST * side)
            if widest and (unclear := unclear + 1) > 3:
                raise Pc3Error(
                    "no one part stands out in the region: make it contrast with what is behind "
                    "it, and give it a region at least three times its length"
                )
            astray = astray + 1 if not moved and sweep.elsewhere > 1.5 * sway + STIR else 0
            if astray > 2 and strength > UNSTUCK:
                raise Pc3Error("what the pulses move is not in the region; move one to the other")
            if which == len(signs) - 1 and not (widest or (aside and sweep.length > far / 2)):
                strength *= GROWTH ** (0.6 if sweep.length > 0.65 * far else 1)
            if strength > (LONGEST if moved else GROWTH):
                raise Pc3Error(
                    "pulses up to the limit moved too little in the region; is the drive on?"
                )
        raise Pc3Error("something else keeps moving in the region; keep out of the camera's view")

    def _find_response(self, strength: float) -> Generator[Floats, None, bool]:
        """Whether the part answers brief pulses of mixed lengths clearly.

        A pole can keep time with even ones, and its pull then passes for the drive's.
        """
        fence = self._fence
        assert fence
        for turn in range(2):
            for number, share in enumerate(BRIEF):
                size = (-1) ** (number + turn) * min(1, 0.8 * strength / share)
                for which in range(len(self._rest)):
                    yield from self._unbroken(
                        pulse(self._push(which, size), self.loop.period, share, 0)
                    )
            if fence.fit() or (turn and fence.fit(SLOW_SPAN)):
                return True
        return False

    def _pulse(self, which: int, size: float, back: bool) -> Iterator[Floats]:
        """Past the limit it gets longer, which a long rail or a weak drive needs."""
        pause = int(self._rng.integers(1, 4))  # even ones would set a pole swinging
        return pulse(
            self._push(which, size), self.loop.period, max(abs(size), 1) ** 0.5, pause, back
        )

    def _unbroken(self, actions: Iterable[Floats]) -> Iterator[Floats]:
        """Until an episode ends. The rest of a pulse would not cancel, and send the part off."""
        restarts = self._restarts
        return itertools.takewhile(lambda _: restarts == self._restarts, actions)

    def _push(self, which: int, size: float) -> Floats:
        return np.asarray(np.diag(np.clip(size, -1, 1) * abs(self._limits).max(0))[which])

    def _filmed(
        self, actions: Iterable[Floats], gap: float
    ) -> Generator[Floats, None, list[Image]]:
        """Send `actions`, and return frames from about every `gap` seconds."""
        assert self._shading
        frames, every = [], max(1, round(gap / self.loop.period))
        for step, action in enumerate(actions):
            frames += [as_bytes(self._shading.corrected)] if step % every == 0 else []
            yield action
        return frames

    def _ponder[Result](
        self, work: Callable[..., Result], *inputs: object
    ) -> Generator[Floats, None, Result]:
        if not self._live:
            return work(*inputs)
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(work, *inputs)
            while not answer.done():
                yield self._rest
            return answer.result()
