"""Recordings from anywhere -> clips at one rate, each frame with the action that followed it."""

import itertools
import logging
import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pc3.bags.clocks import BETWEEN, UNEVEN, usual_period
from pc3.bags.timeline import Timeline
from pc3.bundle.manifest import MAX_DELAY, Loop
from pc3.collect.identification import Commands
from pc3.control.camera_clock import BELIEVABLE
from pc3.control.signals import SECOND
from pc3.control.state import reach
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.training.data.clips import Clips
from pc3.training.data.delay import FEWEST, Motion, window_size
from pc3.training.data.offset import find_offset
from pc3.training.data.runs import Run
from pc3.training.lesson import Lesson

FASTEST = 245  # frames a second; a faster camera's are thinned
SHORTEST, LONGEST = 10, 100  # frames in a clip
LEAD = 1  # seconds of rest that are kept before the first push
FEWEST_SECONDS, FEWEST_FRAMES = 30, 1000
MOSTLY = 0.8  # of the time under commands; if less of it is used, the user is told why
SEARCHED = 3  # seconds either way, in which another recorder's commands are looked for
SLACK = 0.02  # seconds by which the delay of a quick loop may come out below zero
USUAL_DELAY = 0.03  # seconds, of a USB camera and a drive
SENSOR = 0.8  # of a signal; if the rig's pose and speed explain more, it may be a sensor's

log = logging.getLogger("pc3")


class Bags:
    """A `Source` that leaves the frames where they are, and reads them when they are wanted."""

    recorded = True

    def __init__(self, runs: Sequence[Run], lesson: Lesson) -> None:
        self._runs, self._lesson, start = runs, lesson, lesson.start
        noted = next(filter(None, (run.noted for run in runs[::-1])), None)
        if not (lesson.limits or noted or start):
            raise InputError("these recordings do not say the drive's limit: give --action-limit")
        if len(sizes := {run.timeline.actions.shape[1] for run in runs}) > 1:
            raise InputError(f"the commands have {sorted(sizes)} numbers: they are two rigs'")
        pictures = (frame.picture() for run in runs for frame in run.footage.only_frames())
        if (first := next((picture for picture in pictures if picture is not None), None)) is None:
            raise InputError("none of the frames can be decoded")
        self._sent = np.vstack([run.timeline.actions for run in runs])
        actuators = lesson.actuators(noted, self._sent)
        self.goal, self.name, self.width = lesson.picture(), lesson.name, first.shape[1]
        self.region = lesson.box(noted, self.width, len(first))
        lesson.check_region(self.region)
        self._timelines = list(_one_after_another(map(self._on_one_clock, runs)))
        self.loop = Loop(
            period=start.manifest.period if start else self._period(), actuators=actuators
        )

    @property
    def fingerprint(self) -> object:
        arrays = [array for timeline in self._timelines for array in timeline[:3]]
        data = [zlib.crc32(array.tobytes()) for array in arrays]
        return self._lesson.variants, self._lesson.reading, self.loop, self.region, data

    def open(self, folder: Path) -> None:
        period, variants = self.loop.period, self._lesson.variants
        clips = [
            (bag, clip)
            for bag, timeline in enumerate(self._timelines)
            for clip in _clips(timeline, period)
        ]
        self.lengths = np.array([len(clip) for _, clip in clips], int)
        seconds, needed = self.lengths.sum() * period, max(FEWEST_SECONDS, FEWEST_FRAMES * period)
        why = self._why_so_few(seconds)
        if seconds < needed:
            raise InputError(
                f"the recordings have only {seconds:.0f} s of evenly spaced frames under commands, "
                f"and training needs {needed:.0f}: {why or 'record 2 minutes more'}"
            )
        if why:
            log.warning("only %.0f s can be used: %s", seconds, why)
        self.variants = np.array([variants[bag] if variants else 0 for bag, _ in clips])
        if empty := set(variants) - set(self.variants.tolist()):
            raise InputError(f"variant {min(empty) + 1} has no evenly spaced frames under commands")
        self._bags = np.repeat([bag for bag, _ in clips], self.lengths)
        self._numbers = np.concatenate([clip for _, clip in clips])
        self._times = np.concatenate([self._timelines[bag].frames[clip] for bag, clip in clips])
        given = np.concatenate([timeline.commands for timeline in self._timelines])
        self._commands = Commands(given, self._sent / reach(self.loop.actuators))
        self.actions = self._held(np.zeros(len(self._runs)))

    def pictures(self, index: NDArray[np.int64]) -> Iterator[Image | None]:
        for bag, run in enumerate(self._runs):
            wanted = set(self._numbers[index[self._bags[index] == bag]].tolist())
            for frame in itertools.islice(run.footage.only_frames(), max(wanted, default=-1) + 1):
                if frame.number in wanted:
                    yield frame.picture()

    def align(self, codes: Floats, clips: Clips) -> tuple[float | None, Floats]:
        """PC3's own bags share one delay. Any other run may have been logged in its own way."""
        windows, runs = clips.windows(window_size(self.loop.period)).numpy(), self._runs
        found: dict[int, tuple[float, float]] = {}  # the commands' shift, and the delay
        for bag, run in enumerate(runs) if not all(run.own for run in runs) else ():
            if len(own := windows[self._bags[windows[:, 0]] == bag]) >= FEWEST:
                motion = Motion(codes, self._times, own)
                if run.doubt and motion.follows(self._commands) > SENSOR:
                    raise InputError(run.doubt)
                if (shift := motion.shift(self._commands, -SEARCHED, SEARCHED)) is not None:
                    found[bag] = shift, self._delay_of(run, shift)
        if not found:
            delay = Motion(codes, self._times, windows).delay(self._commands)
            found = dict.fromkeys(range(len(runs)), (delay, delay))
        delay = self._loop_delay([d for bag, (_, d) in found.items() if runs[bag].one_clock])
        shifts = [found.get(bag, [delay * run.one_clock])[0] for bag, run in enumerate(runs)]
        return delay, self._held(np.array(shifts))

    def _delay_of(self, run: Run, shift: float) -> float:
        """The loop's delay, given how long after the commands the frames showed their effect."""
        if not run.one_clock or self._lesson.reading.delay is not None:
            return shift
        late = run.timeline.late
        by_stamps = [shift - late] * (abs(late) * SECOND > BELIEVABLE[1])
        if not (possible := [d for d in (shift, *by_stamps) if -SLACK <= d <= MAX_DELAY]):
            when = f"{abs(shift):.2f} s {'after' if shift > 0 else 'before'}"
            raise InputError(
                f"{run.name}: the motion comes {when} the commands, which no loop's delay "
                "explains: one of them was logged late, or --offset is wrong. If they are the "
                "drive's commands, give the true --delay"
            )
        if min(possible) != shift:
            log.warning(
                "%s: the %s were logged %.0f ms late, so the delay is counted by the stamps. If "
                "they are as late on the rig, measure it there with `pc3 doctor --pulse`",
                run.name,
                "frames" if late > 0 else "commands",
                1e3 * abs(late),
            )
        return max(0, min(possible))

    def _loop_delay(self, measured: list[float]) -> float:
        if (given := self._lesson.reading.delay) is not None:
            return given
        if measured:
            if np.ptp(measured) > SLACK:
                each = ", ".join(f"{1e3 * delay:.0f}" for delay in measured)
                log.warning("the recordings' delays differ: %s ms. The median is kept", each)
            return round(float(np.median(measured)), 3)
        if (start := self._lesson.start) and start.manifest.delay is not None:
            return start.manifest.delay
        log.warning(
            "frames and commands on two clocks cannot show the loop's delay, so %.0f ms is "
            "assumed: give --delay, or put what `pc3 doctor --pulse` measures in the hardware file",
            1e3 * USUAL_DELAY,
        )
        return USUAL_DELAY

    def _held(self, shifts: Floats) -> Floats:
        """The mean action over the period after each frame, given each run's shift."""
        starts = self._times - shifts[self._bags]
        return self._commands.mean(starts, starts + self.loop.period).astype(np.float32)

    def _on_one_clock(self, run: Run) -> Timeline:
        timeline = run.timeline
        if not run.one_clock:
            try:
                offset = find_offset(run.footage, timeline, self.region)
            except InputError as error:
                raise InputError(f"{run.name}: {error}") from None
            drift = f", and drift by {60e3 * offset.drift:.0f} ms a minute" * bool(offset.drift)
            log.info("%s: the commands act from %.3f s into it%s", run.name, offset.start, drift)
            timeline = timeline._replace(frames=offset.on_the_log(timeline.frames))
        return timeline.without_pauses()

    def _period(self) -> float:
        """The first run's usual time between frames, or a multiple if the camera is fast."""
        if np.isnan(rate := 1 / usual_period(self._timelines[0].frames)):
            raise InputError(f"the frames of {self._runs[0].name} all have one time")
        if rate < 1:
            raise InputError(f"the camera gave {rate:.2g} frames a second, which is too few")
        return float(1 / round(rate / math.ceil(rate / FASTEST), 1))

    def _why_so_few(self, used: float) -> str:
        """Why much of what was filmed cannot be used; nothing if most can."""
        filmed = commanded = 0.0
        for frames, commands, *_ in self._timelines:
            gaps = np.diff(frames)
            gaps = np.where((gaps > 0) & (gaps < 1), gaps, 0)
            filmed += float(gaps.sum())
            commanded += gaps[(frames[1:] >= commands[0]) & (frames[1:] <= commands[-1])].sum()
        if commanded < filmed / 2:
            return f"the commands span only {commanded:.0f} s of the {filmed:.0f} that were filmed"
        if used < MOSTLY * commanded - sum(map(_rest, self._timelines)):
            return (
                f"in the rest of the {commanded:.0f} s, frames do not come evenly at "
                f"{1 / self.loop.period:g} a second: they were lost, logged in bunches with no "
                "stamps, or at another rate. Fix the camera's exposure, and see `pc3 doctor`"
            )
        return ""


def _one_after_another(timelines: Iterator[Timeline]) -> Iterator[Timeline]:
    end = 0.0
    for frames, commands, actions, late in timelines:
        times = np.append(frames, commands)
        shift = end - np.nanmin(times)
        yield Timeline(frames + shift, commands + shift, actions, late)
        end = shift + np.nanmax(times) + BETWEEN


def _rest(timeline: Timeline) -> float:
    """The seconds of commands that are left out, because nothing had been pushed yet."""
    pushed = timeline.commands[timeline.actions.any(1)]
    return max(0.0, pushed.min(initial=timeline.commands[-1] + LEAD) - LEAD - timeline.commands[0])


def _clips(timeline: Timeline, period: float) -> Iterator[list[int]]:
    """The numbers of runs of evenly spaced frames, at the model's rate, under commands."""
    start = timeline.commands[0] + _rest(timeline)
    run: list[int] = []
    last = -math.inf
    for number, time in enumerate(timeline.frames.tolist()):
        if start <= time <= timeline.commands[-1] and not -period < time - last < 0.75 * period:
            if len(run) == LONGEST or abs((time - last) / period - 1) > UNEVEN:
                yield from [run] * (len(run) >= SHORTEST)
                run = []
            run.append(number)
            last = time
    yield from [run] * (len(run) >= SHORTEST)
