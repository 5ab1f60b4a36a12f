"""The forms in which users have a run of their rig: a bag, a video with a log, or arrays."""

import logging
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from pc3.bags.recording import Frame, Recording
from pc3.bags.timeline import FEWEST, MAX_FRAMES, Timeline, read_timeline
from pc3.bundle.manifest import MAX_DELAY
from pc3.control.camera_clock import Stamps
from pc3.control.settings import Settings
from pc3.control.signals import SECOND
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.progress import bar, waiting
from pc3.training.data.command_log import read_command_log
from pc3.vision.decode import BitDepth, as_frame
from pc3.vision.video import UNTIMED, Footage, Video, VideoFrame, is_video

LONGEST_LOG = 86_400  # seconds in which an offset is looked for

log = logging.getLogger("pc3")


@dataclass(frozen=True)
class Arrays:
    """A run in memory. Times are in seconds, and a command holds until the next.

    `frames` are RGB or grey, of uint8 or uint16; they are indexed one at a time, so may be on disk.
    Give their `rate` in Hz, or their `times`. `commands` is (n,) or (n, actuators): one for each
    frame, sent when it came, unless they have `command_times`. Those are on the clock of `times`;
    with a `rate` they are on their own, and the offset is found from the motion.
    """

    frames: Any
    commands: ArrayLike
    rate: float | None = None
    times: ArrayLike | None = None
    command_times: ArrayLike | None = None


class LoggedVideo(NamedTuple):
    """A video file, and the table of the commands that were sent meanwhile."""

    video: Path
    commands: Path


Given = Path | LoggedVideo | Arrays


def with_logs(sources: Sequence[Path | Arrays], logs: Sequence[Path]) -> list[Given]:
    """Give each video among the sources the next of the `logs`."""
    videos = [source for source in sources if isinstance(source, Path) and is_video(source)]
    if len(videos) != len(logs):
        raise InputError(
            f"each video needs one --commands, the CSV file of its commands, and a bag needs none; "
            f"there are {len(videos)} video(s) and {len(logs)} such file(s)"
        )
    left = iter(logs)
    return [
        LoggedVideo(s, next(left)) if isinstance(s, Path) and s in videos else s for s in sources
    ]


@dataclass(frozen=True)
class Reading:
    """How to read runs, where they do not say so themselves. docs/recordings.md describes each."""

    image_topic: str | None = None
    command_topic: str | None = None
    command_columns: Sequence[str] = ()
    time_column: str | None = None
    command_scale: Sequence[float] = ()
    stamps: Stamps = "auto"
    offset: float | None = None
    delay: float | None = None

    def __post_init__(self) -> None:
        if not all(scale and math.isfinite(scale) for scale in self.command_scale):
            raise InputError("--command-scale must be a finite number other than 0")
        if self.delay is not None and not 0 <= self.delay <= MAX_DELAY:
            raise InputError(f"--delay must be from 0 to {MAX_DELAY} seconds, not {self.delay:g}")
        if self.offset is not None and not abs(self.offset) < 1e6:
            raise InputError(f"--offset is seconds from the video's start, so not {self.offset:g}")
        if self.stamps not in get_args(Stamps):
            raise InputError(f"stamps must be {', '.join(get_args(Stamps))}, not {self.stamps!r}")


class Run(NamedTuple):
    """Frames that are read when they are wanted, with their times and the commands."""

    name: str
    footage: Footage
    timeline: Timeline
    one_clock: bool = True  # or else the commands' offset is yet to be found
    own: bool = False  # whether PC3 recorded it
    noted: Settings | None = None  # what PC3's command node was started with
    doubt: str = ""  # what to say if the commands look like a sensor's, which they may be


def open_runs(sources: Sequence[Given], reading: Reading, stack: ExitStack) -> list[Run]:
    """Read each one's times and commands. Bags stay open until `stack` is closed."""
    if not sources:
        raise InputError("there is nothing to train on")
    if all(isinstance(source, Path) for source in sources) and (
        reading.command_columns or reading.time_column or reading.offset is not None
    ):
        raise InputError("--offset and the columns' names are for a video with --commands")
    topics = reading.image_topic, reading.command_topic
    bags = {s: stack.enter_context(Recording(s, *topics)) for s in sources if isinstance(s, Path)}
    _check_total(sum(bags[s].frames for s in sources if isinstance(s, Path)))
    runs = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, Arrays):
            run = _of_arrays(source, f"run {number}")
        elif isinstance(source, LoggedVideo):
            run = _of_video(source, reading)
        else:
            run = _of_bag(bags[source], reading)
        runs.append(_placed(_scaled(run, reading.command_scale), reading.offset))
        _check_total(sum(len(run.timeline.frames) for run in runs))
    return runs


def _check_total(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"the recordings have {frames:,} frames; the limit is {MAX_FRAMES:,}")


def _scaled(run: Run, scales: Sequence[float]) -> Run:
    """PC3's own commands are in the actuators' units already."""
    if run.own or not scales:
        return run
    if len(scales) not in (1, count := run.timeline.actions.shape[1]):
        raise InputError(f"give one --command-scale, or one for each of the {count} actuators")
    return run._replace(timeline=run.timeline._replace(actions=run.timeline.actions / scales))


def _placed(run: Run, offset: float | None) -> Run:
    if run.one_clock or offset is None:
        return run
    frames, commands, actions, _ = run.timeline
    return run._replace(timeline=Timeline(frames, commands + offset, actions), one_clock=True)


def _of_bag(recording: Recording, reading: Reading) -> Run:
    def look(frame: Frame) -> None:
        advance()
        if recording.bit_depth.bits or frame.number < 3:  # so that every pass narrows alike
            frame.picture()

    with bar("read", recording.frames) as advance:
        timeline = read_timeline(recording, look, reading.stamps)
    name, topic = str(recording.bag.path), recording.command_topic
    commands = f"{topic}.{','.join(recording.command_fields)}"
    log.info("%s: frames from %s, commands from %s", name, recording.image_topic, commands)
    doubt = f"{name}: {topic} follows the motion as a sensor would; name the drive's with "
    doubt = (doubt + "--command-topic, even if it is this one") * recording.unconfirmed
    noted = recording.settings().get("command")
    return Run(name, recording, timeline, own=recording.stamped, noted=noted, doubt=doubt)


def _of_video(source: LoggedVideo, reading: Reading) -> Run:
    if source.video.suffix.lower() in UNTIMED:
        fix = f"ffmpeg -r RATE -i {source.video.name} -c copy run.mp4"
        raise InputError(f"{source.video} is a bare stream, with no times: add them, as by `{fix}`")
    video = Video(source.video, square=True)
    table = read_command_log(source.commands, reading.command_columns, reading.time_column)
    _check_total(video.claimed_frames)
    with waiting("reading the video"):
        times = (video.stamps - video.stamps[0]) / SECOND
    columns = ", ".join(table.columns)
    log.info("%s: commands from %s in %s", source.video, columns, source.commands)
    doubt = f"{source.commands}: {columns} follows the motion as a sensor would; name the drive's "
    doubt = (doubt + "with --command-column, even if it is this one") * table.unconfirmed
    timeline = _timeline(os.fspath(source.video), times, table.times, table.actions, False)
    return Run(os.fspath(source.video), video, timeline, one_clock=False, doubt=doubt)


def _of_arrays(given: Arrays, name: str) -> Run:
    if (given.rate is None) == (given.times is None):
        raise InputError(f"{name}: give either the frames' rate or their times")
    if not hasattr(given.frames, "__getitem__") or not hasattr(given.frames, "__len__"):
        raise InputError(f"{name}: frames must be an array or a list of pictures")
    _check_total(count := len(given.frames))
    if given.rate is None:
        times = _numbers(given.times, f"{name}: times", count, 1)
    elif 1 <= given.rate <= 1e4:
        times = np.arange(count) / given.rate
    else:
        raise InputError(f"{name}: the rate must be from 1 to 10,000 Hz, not {given.rate}")
    actions = _numbers(given.commands, f"{name}: commands", None, 2)
    if given.command_times is not None:
        sent = _numbers(given.command_times, f"{name}: command_times", len(actions), 1)
    elif len(actions) in (count, count - 1):  # an episode's last frame has no action
        sent = times[: len(actions)]
    else:
        raise InputError(f"{name}: {len(actions)} commands for {count} frames need command_times")
    if (np.diff(times) < 0).any() or (np.diff(sent) < 0).any():
        raise InputError(f"{name}: times must not go back; give each episode as its own Arrays")
    one_clock = given.rate is None or given.command_times is None
    timeline = _timeline(name, times, sent, actions.reshape(len(actions), -1), one_clock)
    return Run(name, _Frames(given.frames, timeline.frames, name), timeline, one_clock)


def _timeline(name: str, frames: Floats, sent: Floats, actions: Floats, one: bool) -> Timeline:
    """On two clocks, each starts from 0."""
    if len(frames) < FEWEST:
        raise InputError(f"{name} has too few frames to learn from")
    if not one and np.ptp(sent) > LONGEST_LOG:
        raise InputError(f"{name}: its commands span over a day; cut them down to this run's")
    return Timeline.of(frames - frames[0], sent - (frames if one else sent)[0], actions)


def _numbers(values: Any, what: str, count: int | None, most_axes: int) -> Floats:
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be an array of numbers") from None
    if not 1 <= numbers.ndim <= most_axes or not numbers.size or count not in (None, len(numbers)):
        wanted = f"({count},)" if count else "(n,) or (n, actuators)"
        raise InputError(f"{what} must have the shape {wanted}, not {numbers.shape}")
    if not np.isfinite(numbers).all():
        raise InputError(f"{what} must be finite")
    return numbers


class _Frames:
    """A `Footage` of pictures in memory."""

    def __init__(self, pictures: Any, times: Floats, name: str) -> None:
        self._pictures, self._times, self._name, self.frames = pictures, times, name, len(times)
        self._narrow = BitDepth()
        self._picture(0)
        for number in range(self.frames) if self._narrow.bits else ():
            self._picture(number)

    def only_frames(self) -> Iterator[VideoFrame]:
        for number, time in enumerate(self._times.tolist()):
            yield VideoFrame(number, round(time * SECOND), partial(self._picture, number))

    def _picture(self, number: int) -> Image:
        return as_frame(self._pictures[number], f"{self._name}: frame {number}", self._narrow)
