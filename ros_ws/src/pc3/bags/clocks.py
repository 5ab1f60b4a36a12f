"""When things really happened, from when a recorder logged them and how they were stamped.

A stamp is even, but may be off by any amount, be on a simulator's clock, or be nonsense. A time of
logging is never early, but may be late or bunched. Either clock may step. Times are in seconds.
"""

import logging
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.control.camera_clock import Stamps
from pc3.support.arrays import Floats
from pc3.support.errors import InputError

UNEVEN = 0.3  # of a period, by which a frame may be early or late
SET_BACK = 0.06  # a time that is earlier than the last by less is only out of order
BETWEEN = 10  # is put between stretches of a recording, and a longer pause is cut to it
STALL = 3  # the longest that a recorder falls behind; an age that lasts longer is a clock's offset
SAME_SPEED = 0.02  # the share by which two clocks that both keep real time can seem to differ
SPEEDS = 0.01, 100  # of a simulator; beyond them, stamps are in the wrong unit
CROWDED = 1.4  # times the usual rate

log = logging.getLogger("pc3")


class Times(NamedTuple):
    """Of one topic's messages, in the order in which they were written."""

    logged: Floats
    stamps: Floats  # NaN if a message has none

    @property
    def age(self) -> float:
        """How long after their stamps the promptest were logged; 0 if they have none."""
        ages = (self.logged - self.stamps)[np.isfinite(self.stamps)]
        return float(np.quantile(ages, 0.1)) if len(ages) else 0.0


def on_one_clock(
    frames: Times, commands: Times, ticks: Times, trust: Stamps = "auto"
) -> tuple[Floats, Floats]:
    """When each frame reached the recorder's host and each command left it; NaN if not known.

    `ticks` are those of a simulator's clock, if any. `trust` says whose seconds are the true
    ones, if the camera's and the log's differ.
    """
    arrived, sent, ticked = unstepped([frames.logged, commands.logged, ticks.logged])
    speed = _speed(_unbunched(arrived), frames.stamps)
    if trust == "arrival":
        frames = frames._replace(stamps=np.full(len(arrived), np.nan))
    elif len(ticked) > 1 and not abs(_speed(ticked, ticks.stamps) - 1) < SAME_SPEED / 4:
        arrived, sent = (_retimed(times, ticked, ticks.stamps) for times in (arrived, sent))
        log.info("times are those of the simulator's /clock")
    elif trust == "camera":
        if np.isnan(speed):
            raise InputError("the frames' stamps do not advance: leave out --stamps camera")
        clock = _unbunched(arrived), frames.stamps
        arrived, sent = (_retimed(times, *clock) for times in (clock[0], sent))
    elif SPEEDS[0] < speed < SPEEDS[1] and abs(speed - 1) > SAME_SPEED:
        raise InputError(
            f"the frames' stamps run at {speed:.2f} times the speed of the log's clock, and there "
            "is no /clock: give --stamps camera if they are a simulator's, or else --stamps arrival"
        )
    taken = max([*_by_stamps(arrived, frames.stamps), _unbunched(arrived)], key=_evenness)
    given = [*_by_stamps(sent, commands.stamps), _unbunched(sent)][0]
    return _without_doubles(taken, given), given


def unstepped(topics: list[Floats]) -> list[Floats]:
    """Each topic's times, with the stretches between a clock's steps back put one after another.

    If a step does not show in every topic, the times that came twice are unknown instead.
    """
    runs = [np.split(t, np.flatnonzero(np.diff(t) < -SET_BACK) + 1) for t in topics if len(t)]
    if len({len(own) for own in runs}) == 1:
        spans = np.array([np.concatenate(same).min() for same in zip(*runs, strict=True)])
        ends = np.array([np.concatenate(same).max() for same in zip(*runs, strict=True)])
        shifts = np.append(0, np.cumsum(ends[:-1] - spans[1:] + BETWEEN))
        fixed = [np.concatenate(own) + shifts.repeat([*map(len, own)]) for own in runs]
    else:
        edges = [np.sort([(run.min(), run.max()) for run in own], 0).T for own in runs]
        fixed = [np.concatenate(own) for own in runs]
        for times in fixed:
            passes = [a.searchsorted(times, "right") - b.searchsorted(times) for a, b in edges]
            times[np.max(passes, 0) > 1] = np.nan
    if steps := max(map(len, runs)) - 1:
        log.warning("the clock was set back %d time(s) while this was recorded", steps)
    return [fixed.pop(0) if len(times) else times for times in topics]


def without_pauses(frames: Floats, commands: Floats) -> tuple[Floats, Floats]:
    """From the first of them, and with no long pause, such as a clock's step forward makes."""
    events = np.unique(np.append(frames, commands))
    events = events[np.isfinite(events)]
    if not len(events):
        return frames, commands
    gaps = np.diff(events)
    starts = np.append(0, np.flatnonzero(gaps > BETWEEN) + 1)
    moved = np.append(0, np.cumsum(np.minimum(gaps, BETWEEN)))[starts]

    def move(times: Floats) -> Floats:
        stretch = events[starts].searchsorted(times, "right") - 1
        return np.asarray(times - events[starts][stretch] + moved[stretch])

    return move(frames), move(commands)


def usual_period(frames: Floats) -> float:
    """The time between frames that the camera kept for longest; NaN if they do not advance."""
    gaps = np.diff(frames)
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return np.nan
    # Over a few frames, so that lost ones do not pass for a slower camera.
    local = np.sort([np.median(some) for some in np.array_split(gaps, len(gaps) // 15 + 1)])
    usual = local[local.cumsum().searchsorted(local.sum() / 2)]
    near = gaps[abs(gaps / usual - 1) < 0.4]
    return float(near.mean() if len(near) else usual)


def steady(stamps: Floats) -> bool:
    """Whether nearly all are later than the one before."""
    return len(stamps) > 1 and bool((np.diff(stamps) > 0).mean() > 0.9)


def _speed(logged: Floats, stamps: Floats) -> float:
    """The stamps' seconds in each of the log's; NaN if they are no clock."""
    lag = len(logged) // 8 + 1
    spans, own = logged[lag:] - logged[:-lag], stamps[lag:] - stamps[:-lag]
    known = (spans > 0) & np.isfinite(own)
    return float(np.median(own[known] / spans[known])) if steady(stamps) and known.any() else np.nan


def _retimed(times: Floats, logged: Floats, ticks: Floats) -> Floats:
    """On the clock whose `ticks` were `logged`, which stands still where it is started again."""
    known = np.isfinite(logged + ticks)
    if not known.any():
        return times * np.nan
    order = logged[known].argsort(kind="stable")
    elapsed = np.append(0, np.maximum(np.diff(ticks[known][order]), 0).cumsum())
    return np.asarray(np.interp(times, logged[known][order], elapsed, np.nan, np.nan))


def _by_stamps(logged: Floats, stamps: Floats) -> list[Floats]:
    """When each would have been logged, had none been held up; nothing if stamps cannot say."""
    if not abs(_speed(_unbunched(logged), stamps) - 1) <= SAME_SPEED:
        return []
    ages, times = logged - stamps, logged.copy()
    known = np.isfinite(ages)
    window = np.ones((2 * round(min(STALL / usual_period(stamps), len(ages)) / 2) + 3, 1), np.uint8)
    # An opening: it takes off every rise that is briefer than the window, and keeps every step.
    offsets = cv2.morphologyEx(ages[known, None], cv2.MORPH_OPEN, window)[:, 0]
    times[known] -= ages[known] - offsets
    return [times]


def _unbunched(logged: Floats) -> Floats:
    """Messages that were logged together, spread over the wait before them if they fill it."""
    gaps = np.diff(logged)
    if not (forward := gaps[(gaps >= 0) & (gaps < STALL)]).any():
        return logged
    firsts = np.append(0, np.flatnonzero(~(abs(gaps) < 0.25 * forward.mean())) + 1)
    counts = np.diff(firsts, append=len(logged))
    spacings = np.diff(logged[firsts], prepend=np.nan) / counts
    if np.isnan(spacings).all():
        return logged
    usual = np.nanmedian(spacings.repeat(counts))
    fills = abs(spacings - usual) < (UNEVEN + 0.5 / counts) * usual
    if (counts > 1).any() and fills[counts > 1].mean() < 0.8:  # it has no rate of its own
        return logged
    waited = (firsts + counts - 1).repeat(counts) - np.arange(len(logged))
    spread = logged[firsts].repeat(counts) - waited * spacings.repeat(counts)
    return np.where(fills.repeat(counts), spread, logged)


def _evenness(times: Floats) -> float:
    """The share of gaps that are like the one before, to the nearest twentieth."""
    gaps = np.diff(times)
    return round(20 * float((abs(np.diff(gaps)) < UNEVEN * gaps[1:]).mean())) / 20


def _without_doubles(frames: Floats, commands: Floats) -> Floats:
    """A bag that was sorted after its clock was set back has two stretches shuffled together."""

    def near(times: Floats, span: float) -> NDArray[np.int64]:
        times = np.sort(times)
        return times.searchsorted(frames + span) - times.searchsorted(frames - span)

    counts = np.array([near(frames, 0.25), near(commands, 0.25)])
    crowded = (counts > CROWDED * np.median(counts, 1, keepdims=True) + 1).all(0)
    if not (doubled := near(frames[crowded], 0.5) > 0).any():
        return frames
    log.warning(
        "%d frames are left out: they and their commands come at twice the usual rate, as in a bag "
        "that was sorted after its clock was set back",
        doubled.sum(),
    )
    return np.where(doubled, np.nan, frames)
