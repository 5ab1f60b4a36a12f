"""Putting a video on the clock of a log that was started apart from it, by the motion itself."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pc3.analysis.tracking import Tracker
from pc3.bags.clocks import usual_period
from pc3.bags.timeline import Timeline
from pc3.bundle.manifest import Box
from pc3.collect.identification import Commands
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.support.progress import waiting
from pc3.training.data.delay import FEWEST, Motion, window_size
from pc3.vision import survey
from pc3.vision.video import Footage

BLOCK, BLOCKS = 20, 12  # seconds of video that give one offset, and how many are taken at most
AGREE = 0.015  # seconds within which they must lie on one line


class Offset(NamedTuple):
    """A command acts at `start` + its time in the log, which drifts by `drift` a video's second."""

    start: float
    drift: float = 0

    def on_the_log(self, times: Floats) -> Floats:
        """The log's times of the commands that were acting at these of the video."""
        return np.asarray(times - self.start - self.drift * times)


def find_offset(footage: Footage, timeline: Timeline, region: Box | None = None) -> Offset:
    """Track the rig through some blocks of the video, and find each one's place in the log."""
    blocks = choose_blocks(timeline.frames)
    wanted = set(np.concatenate(blocks).tolist())
    with waiting("finding the commands in the video"):
        tracker = Tracker.surveyed(footage, region, survey.FRAMES)
        poses = tracker.follow(frame for frame in footage.only_frames() if frame.number in wanted)
        if poses.explained.mean() < 0.5:
            raise InputError(
                f"the rig's parts can be followed in only {poses.explained.mean():.0%} of the "
                "frames, too few to find the commands in them: see them with `pc3 track`"
            )
        codes = np.full((len(timeline.frames), poses.code.shape[1]), np.nan)
        codes[poses.numbers[poses.explained]] = poses.code[poses.explained]
        return offset_of(codes, timeline, blocks)


def choose_blocks(times: Floats) -> list[NDArray[np.int64]]:
    """The frames' numbers in each, spread from the first to the last."""
    blocks = np.array_split(np.arange(len(times)), max(1, int(np.ptp(times) // BLOCK)))
    return [
        blocks[i] for i in np.unique(np.linspace(0, len(blocks) - 1, BLOCKS).round().astype(int))
    ]


def offset_of(codes: Floats, timeline: Timeline, blocks: list[NDArray[np.int64]]) -> Offset:
    """`codes` (frames, size) are NaN where the rig was not seen."""
    times, sent = timeline.frames, timeline.commands
    commands, size = Commands(sent, timeline.actions), window_size(usual_period(times))
    found = []
    for block in blocks:
        windows = block[: max(0, len(block) + 1 - size), None] + np.arange(size)
        if len(windows := windows[np.isfinite(codes[windows]).all((1, 2))]) >= FEWEST:
            first, last = times[block[[0, -1]]]
            shift = Motion(codes, times, windows).shift(commands, first - sent[-1], last - sent[0])
            found += [] if shift is None else [((first + last) / 2, shift)]
    if not found:
        raise InputError(
            "the commands match the motion at no one offset: check that they are the drive's, and "
            "that the video keeps real time; if they repeat or only hold a pose, give --offset"
        )
    middles, shifts = np.transpose(found)
    lines = [Offset(float(np.median(shifts)))]
    for i, j in zip(*np.triu_indices(len(found), 1), strict=True):
        drift = (shifts[j] - shifts[i]) / (middles[j] - middles[i])
        lines += [Offset(shifts[i] - drift * middles[i], drift)] * int(abs(drift) < 0.01)
    agree = max((abs(a + b * middles - shifts) < AGREE for a, b in lines), key=sum)
    # A block far off the line matched by chance. One a little off has slipped by some frames.
    line = _line(middles[agree], shifts[agree])
    slips = abs(line.start + line.drift * middles - shifts)[~agree]
    if agree.sum() < math.ceil(0.6 * len(found)) or (slips < 2).any():
        raise InputError(
            f"the video and the log do not keep in step: their offset goes from {shifts.min():.2f} "
            f"to {shifts.max():.2f} s. Save the video with each frame's true time, losing none"
        )
    return line


def _line(middles: Floats, shifts: Floats) -> Offset:
    if np.ptp(shifts) < AGREE / 2:
        return Offset(float(np.median(shifts)))
    drift, start = np.polyfit(middles, shifts, 1).tolist()
    return Offset(start, drift)
