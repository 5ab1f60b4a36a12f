"""When a recording's frames were taken and its commands given, on one clock."""

import logging
from array import array
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from pc3.bags.clocks import Times, on_one_clock, steady, unstepped, without_pauses
from pc3.bags.recording import Frame, Recording, listed
from pc3.control.camera_clock import Stamps
from pc3.control.signals import SECOND
from pc3.messages import read_stamp
from pc3.support.arrays import Floats
from pc3.support.errors import InputError

MAX_FRAMES = 2_000_000  # in all: 11 hours at 50 a second
MAX_COMMANDS = 20_000_000  # of one recording: 5 hours at 1,000 a second
FEWEST = 20  # frames


class Timeline(NamedTuple):
    """Times are in seconds."""

    frames: Floats  # by their number; not always increasing, and NaN where it is not known
    commands: Floats  # increasing
    actions: Floats  # (commands, m)
    late: float = 0  # how much longer after their stamps frames were logged than commands were

    @classmethod
    def of(cls, frames: Floats, commands: Floats, actions: Floats, late: float = 0) -> Self:
        """Without the commands that a drive would skip, or that a later one overtook."""
        known = np.flatnonzero(np.isfinite(commands) & np.isfinite(actions).all(1))
        known = known[commands[known].argsort(kind="stable")]
        stands = known[np.diff(commands[known], append=np.inf) > 0]
        if not len(stands):
            raise InputError("no command has both a time and finite numbers")
        return cls(frames, commands[stands], actions[stands], late)

    def without_pauses(self) -> Self:
        """For frames and commands that are on one clock."""
        frames, commands = without_pauses(self.frames, self.commands)
        return self._replace(frames=frames, commands=commands)


def read_timeline(
    recording: Recording, each: Callable[[Frame], None], trust: Stamps = "auto"
) -> Timeline:
    """Shows `each` frame on the way. It keeps a few numbers of each message."""
    path = recording.bag.path
    commands, actions = _read_commands(recording)
    frames = array("q")
    for time, frame in recording.logged_frames():
        frames.extend([time, read_stamp(frame.message)])
        each(frame)
    ticks = array("q", (time for tick in recording.logged_ticks() for time in tick))
    for damage in recording.bag.damage:
        logging.getLogger("pc3").warning("%s", damage)
    if len(frames) < 2 * FEWEST:
        raise InputError(f"{path} has too few frames to learn from")
    seen, sent, ticked = (_seconds(pairs, frames[0]) for pairs in (frames, commands, ticks))
    # PC3 stamps a command with its frame's time, which holds even in a simulator's own time.
    if recording.stamped and steady(seen.stamps) and np.isin(sent.stamps, seen.stamps).mean() > 0.5:
        named = np.isin(sent.stamps, seen.stamps)  # a stop has the node's time instead
        stamps = sent.stamps[np.maximum.accumulate(np.where(named, range(len(named)), 0))]
        taken, given = unstepped([seen.stamps, stamps])
        given += np.fmax(sent.stamps - stamps, 0)
        return Timeline.of(taken, np.minimum(given, np.fmin.accumulate(given[::-1])[::-1]), actions)
    try:
        return Timeline.of(*on_one_clock(seen, sent, ticked, trust), actions, seen.age - sent.age)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_commands(recording: Recording) -> tuple["array[int]", Floats]:
    path, topic = recording.bag.path, recording.command_topic
    if topic is None and not recording.others:
        raise InputError(f"{path} has no commands; record the drive's topic beside the camera's")
    if topic is None:
        raise InputError(
            f"{path} has no topic that is clearly the commands: name the drive's with "
            f"--command-topic, from {listed(recording.others)}"
        )
    if (count := recording.bag.counts[topic]) > MAX_COMMANDS:
        raise InputError(f"{path} has {count:,} commands; the limit is {MAX_COMMANDS:,}")
    times, actions, size = array("q"), array("d"), 0
    for time, stamp, action in recording.logged_commands():
        if len(action) != (size := size or len(action)):
            raise InputError(f"{path}: commands have {size} and {len(action)} numbers")
        times.extend([time, stamp])
        actions.extend(action)
    if not size:
        raise InputError(f"{path}: no message of {topic} has {', '.join(recording.command_fields)}")
    return times, np.reshape(actions, (-1, size))


def _seconds(pairs: "array[int]", origin: int) -> Times:
    logged, stamps = np.reshape(np.array(pairs, np.int64), (-1, 2)).T
    since = np.where(stamps, (stamps - origin) / SECOND, np.nan)
    return Times((logged - origin) / SECOND, since)
