"""A video file, read through OpenCV in the way that a bag's frames are."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.bundle.manifest import Box
from pc3.support.arrays import Image
from pc3.support.errors import InputError

USUAL_RATE = 30  # frames a second, of a file that gives neither times nor a rate
UNTIMED = {".h264", ".h265", ".hevc", ".mjpg", ".mjpeg"}  # bare streams, all read as 25 a second
SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv"}
SUFFIXES |= {".flv", ".ogv", ".3gp", *UNTIMED}
BLACK, LIT = 20, 32  # grey levels: the brightest of a black bar, and the dimmest picture beside one


def is_video(path: Path) -> bool:
    """By its name."""
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


class VideoFrame(NamedTuple):
    number: int
    stamp: int  # nanoseconds
    picture: Callable[[], Image | None]  # upright and RGB; valid until the next frame is read


class Footage(Protocol):
    """A video, a bag or anything else whose frames can be read in order, any number of times."""

    @property
    def frames(self) -> int:
        """How many there are."""

    def only_frames(self) -> Iterator[Any]:
        """Each has the `number`, `stamp` and `picture` of a `VideoFrame`."""


class Video:
    """With `square`, pictures are stretched to the shape in which a player shows them."""

    def __init__(self, path: Path, square: bool = False) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"{path} does not exist")
        capture = self._open()
        wide, high = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
        aspect = wide / high if wide > 0 and high > 0 else 1
        on_its_side = round(capture.get(cv2.CAP_PROP_ORIENTATION_META)) % 180 == 90
        self.pixel_aspect = 1 / aspect if on_its_side else aspect  # an upright pixel's width/height
        self._stretch = self.pixel_aspect if square else 1
        self.pixel_aspect /= self._stretch
        self.claimed_frames = max(0, round(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        rate = capture.get(cv2.CAP_PROP_FPS)
        self._period = round(1e9 / (rate if 0 < rate < 1e4 else USUAL_RATE))
        readable = capture.grab()
        capture.release()
        if not readable:
            raise InputError(f"{path} is not a bag, nor a video that OpenCV can read")

    @cached_property
    def stamps(self) -> NDArray[np.int64]:
        """Every frame's. It takes a pass through the file."""
        return np.fromiter((frame.stamp for frame in self.only_frames()), np.int64)

    @property
    def frames(self) -> int:
        """Counted, because the header's `claimed_frames` may be wrong."""
        return len(self.stamps)

    def only_frames(self) -> Iterator[VideoFrame]:
        """At the file's own times, which a phone does not space evenly."""
        capture, number, stamp = self._open(), 0, -self._period
        try:
            while capture.grab():
                given = round(1e6 * capture.get(cv2.CAP_PROP_POS_MSEC))
                stamp = given if given > stamp else stamp + self._period
                yield VideoFrame(number, stamp, partial(_picture, capture, self._stretch))
                number += 1
        finally:
            capture.release()

    def _open(self) -> cv2.VideoCapture:
        # Both libraries would print their own account of a bad file.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        threads = [cv2.CAP_PROP_N_THREADS, max(1, cv2.getNumThreads())]
        capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG, threads)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        cv2.utils.logging.setLogLevel(level)
        return capture


def _picture(capture: cv2.VideoCapture, stretch: float) -> Image | None:
    read, frame = capture.retrieve()
    if read and stretch != 1:
        frame = cv2.resize(frame, (max(1, round(frame.shape[1] * stretch)), len(frame)))
    return np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8) if read else None


def inside_bars(frames: list[Image]) -> Box:
    """The picture without the black bars that an editor pads it with.

    Bars stay put when the camera moves, so they would mislead the stabiliser. They are told from
    a black backdrop by the lit picture that begins all along their edge.
    """
    usual = np.median([np.atleast_3d(frame).max(2) for frame in frames], 0)
    spans = []
    for lines in usual.T, usual:
        lit = np.flatnonzero(np.quantile(lines, 0.9, 1) > BLACK)
        first, last = (int(lit[0]), int(lit[-1])) if len(lit) else (0, 0)
        blur = 2 + len(lines) // 300  # compression smears the edge
        padded = first > 0 and last < len(lines) - 1 and last - first > len(lines) / 4
        if padded and np.median(lines[[first + blur, last - blur]], 1).min() > LIT:
            spans.append((first + blur, last + 1 - first - 2 * blur))
        else:
            spans.append((0, len(lines)))
    (x, w), (y, h) = spans
    return x, y, w, h
