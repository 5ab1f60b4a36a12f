"""When a bag's frames were taken and its commands given, on one clock."""

import logging
from array import array
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pc3.bags.recording import Frame, Recording
from pc3.control.signals import SECOND, Command
from pc3.support.arrays import Floats
from pc3.support.errors import InputError

MAX_FRAMES = 2_000_000  # in all: 11 hours at 50 a second


class Timeline(NamedTuple):
    """Seconds, from the first frame."""

    frames: Floats  # by their number; not always increasing
    commands: Floats  # increasing
    actions: Floats  # (commands, m)


def read_timeline(recording: Recording, each: Callable[[Frame], None]) -> Timeline:
    """One pass, which shows `each` frame. It keeps a few numbers of each message."""
    path = recording.bag.path
    if recording.command_topic is None:
        raise InputError(f"{path} has no commands; record the drive's topic beside the camera's")
    frames, commands, actions, size = array("q"), array("q"), array("d"), 0
    for time, signal in recording.signals():
        if isinstance(signal, Frame):
            frames.extend([time, signal.stamp])
            each(signal)
        elif isinstance(signal, Command) and np.isfinite(signal.action).all():  # drives skip those
            if len(signal.action) != (size := size or len(signal.action)):
                raise InputError(f"{path}: commands have {size} and {len(signal.action)} numbers")
            commands.extend([time, signal.stamp])
            actions.extend(signal.action)
    for damage in recording.bag.damage:
        logging.getLogger("pc3").warning("%s", damage)
    if len(frames) < 20 or not size:
        raise InputError(f"{path} has too few frames or commands to learn from")
    (logged, stamps), (sent, named) = (np.reshape(x, (-1, 2)).T for x in (frames, commands))
    # PC3 stamps a command with its frame's time, which holds even in a simulator's own time.
    if recording.stamped and _steady(stamps) and np.isin(named, stamps).mean() > 0.5:
        taken, given = stamps, named
    else:
        taken, given = _on_the_log_clock(stamps, logged), sent
    stands = given < np.append(np.minimum.accumulate(given[::-1])[-2::-1], given[-1] + 1)
    taken, given = (taken - taken[0]) / SECOND, (given - taken[0]) / SECOND
    return Timeline(taken, given[stands], np.reshape(actions, (-1, size))[stands])


def _steady(stamps: NDArray[np.int64]) -> bool:
    return bool((stamps[1:] > np.maximum.accumulate(stamps)[:-1]).mean() > 0.9)


def _on_the_log_clock(stamps: NDArray[np.int64], logged: NDArray[np.int64]) -> NDArray[np.int64]:
    """A camera's stamps are evener than arrivals, but may be off by any amount, or be nonsense."""
    ages = logged - stamps
    age = np.sort(ages)[len(ages) // 2]
    usable = _steady(stamps) and np.quantile(abs(ages - age), 0.9) < 0.03 * SECOND
    return stamps + age if usable else logged
