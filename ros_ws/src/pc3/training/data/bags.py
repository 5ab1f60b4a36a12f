"""Bags from any recorder -> clips at one rate, each frame with the action that followed it."""

import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pc3.bags.recording import Frame, Recording
from pc3.bags.timeline import MAX_FRAMES, Timeline, read_timeline
from pc3.bundle.manifest import Loop
from pc3.collect.identification import Commands
from pc3.control.state import reach
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.progress import bar
from pc3.training.data.clips import Clips
from pc3.training.data.delay import estimate_delay
from pc3.training.lesson import Lesson

FASTEST = 245  # frames a second; a faster camera's are thinned
UNEVEN = 0.3  # of a period, by which a frame may be early or late within a clip
SHORTEST, LONGEST = 10, 100  # frames in a clip
BETWEEN = 10  # seconds that are put between one bag and the next
LEAD = 1  # seconds of rest that are kept before the first push
FEWEST_SECONDS, FEWEST_FRAMES = 30, 1000


class Bags:
    """A `Source` that leaves the frames in the bags, and reads them each time they are wanted."""

    recorded = True

    def __init__(self, recordings: Sequence[Recording], lesson: Lesson) -> None:
        self._recordings, self._lesson, start = recordings, lesson, lesson.start
        if (goal := start.goal if start and lesson.goal is None else lesson.goal) is None:
            raise InputError("training on bags needs --goal: a picture of the pose to hold")
        noted = next(filter(None, (r.settings().get("command") for r in recordings[::-1])), None)
        if not (lesson.limits or noted or start):
            raise InputError("these bags do not say the drive's limit: give --action-limit")
        if (total := sum(recording.frames for recording in recordings)) > MAX_FRAMES:
            raise InputError(f"the bags have {total:,} frames; the limit is {MAX_FRAMES:,}")
        shapes: list[tuple[int, ...]] = []

        def look(frame: Frame) -> None:
            advance()
            if not shapes and (picture := frame.picture()) is not None:
                shapes.append(picture.shape)

        with bar("read", total) as advance:
            timelines = [read_timeline(recording, look) for recording in recordings]
        if len(sizes := {timeline.actions.shape[1] for timeline in timelines}) > 1:
            raise InputError(f"the bags' commands have {sorted(sizes)} numbers: they are two rigs'")
        if not shapes:
            raise InputError("none of the bags' frames can be decoded")
        self._timelines = list(_one_after_another(timelines))
        self._sent = np.vstack([timeline.actions for timeline in timelines])
        actuators = lesson.actuators(noted, self._sent)
        self.loop = Loop(
            period=start.manifest.period if start else self._period(), actuators=actuators
        )
        self.goal, self.name, self.width = goal, lesson.name, shapes[0][1]
        self.region = lesson.box(noted, self.width, shapes[0][0])
        lesson.check_region(self.region)

    @property
    def fingerprint(self) -> object:
        return self._lesson.variants, self.loop, self.region, zlib.crc32(self._sent.tobytes())

    def open(self, folder: Path) -> None:
        period, variants = self.loop.period, self._lesson.variants
        clips = [
            (bag, clip)
            for bag, timeline in enumerate(self._timelines)
            for clip in _clips(timeline, period)
        ]
        self.lengths = np.array([len(clip) for _, clip in clips], int)
        if (frames := self.lengths.sum()) < (needed := max(FEWEST_SECONDS / period, FEWEST_FRAMES)):
            raise InputError(
                f"the bags have only {frames * period:.0f} s of evenly spaced frames under "
                f"commands, and training needs {needed * period:.0f}: record 2 minutes more with "
                "`pc3 collect`"
            )
        self.variants = np.array([variants[bag] if variants else 0 for bag, _ in clips])
        if empty := set(variants) - set(self.variants.tolist()):
            raise InputError(f"variant {min(empty) + 1} has no evenly spaced frames under commands")
        self._bags = np.repeat([bag for bag, _ in clips], self.lengths)
        self._numbers = np.concatenate([clip for _, clip in clips])
        self._times = np.concatenate([self._timelines[bag].frames[clip] for bag, clip in clips])
        given = np.concatenate([timeline.commands for timeline in self._timelines])
        self._commands = Commands(given, self._sent / reach(self.loop.actuators))
        self.actions = self._held(0)

    def pictures(self, index: NDArray[np.int64]) -> Iterator[Image | None]:
        for bag, recording in enumerate(self._recordings):
            wanted = set(self._numbers[index[self._bags[index] == bag]].tolist())
            for frame in recording.only_frames() if wanted else ():
                if frame.number in wanted:
                    yield frame.picture()

    def align(self, codes: Floats, clips: Clips) -> tuple[float | None, Floats]:
        delay = estimate_delay(codes, self._times, clips, self._commands, self.loop.period)
        return delay, self._held(delay)

    def _held(self, delay: float) -> Floats:
        """The mean action over the period after each frame."""
        starts = self._times - delay
        return self._commands.mean(starts, starts + self.loop.period).astype(np.float32)

    def _period(self) -> float:
        """The first bag's usual time between frames, or a multiple if the camera is fast."""
        gaps = np.diff(self._timelines[0].frames)
        if not (usual := np.median(gaps)) > 0:
            raise InputError(f"the frames of {self._recordings[0].bag.path} all have one time")
        rate = 1 / gaps[abs(gaps / usual - 1) < 0.5].mean()
        if rate < 1:
            raise InputError(f"the camera gave {rate:.2g} frames a second, which is too few")
        return float(1 / round(rate / math.ceil(rate / FASTEST), 1))


def _one_after_another(timelines: list[Timeline]) -> Iterator[Timeline]:
    end = 0.0
    for frames, commands, actions in timelines:
        shift = end - min(frames.min(), commands[0])
        yield Timeline(frames + shift, commands + shift, actions)
        end = shift + max(frames.max(), commands[-1]) + BETWEEN


def _clips(timeline: Timeline, period: float) -> Iterator[list[int]]:
    """The numbers of runs of evenly spaced frames, at the model's rate, under commands."""
    pushed = timeline.commands[timeline.actions.any(1)]
    start = max(timeline.commands[0], pushed.min(initial=np.inf) - LEAD)
    run: list[int] = []
    last = -math.inf
    for number, time in enumerate(timeline.frames.tolist()):
        if max(start, last + 0.75 * period) <= time <= timeline.commands[-1]:
            if len(run) == LONGEST or abs((time - last) / period - 1) > UNEVEN:
                yield from [run] * (len(run) >= SHORTEST)
                run = []
            run.append(number)
            last = time
    yield from [run] * (len(run) >= SHORTEST)
