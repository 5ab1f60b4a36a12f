"""Choosing a V4L2 device's size, rate and pixel format.

A device answers a request with its nearest mode and no error, so each is read back.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2

from pc3.bundle.manifest import View
from pc3.support.errors import InputError

FORMATS = "YUYV", "MJPG"  # the first has no artefacts; the second fits more into USB 2
USUAL = 640, 480
WIDTHS = 320, 424, 640, 800, 960, 1280, 1920
FAST_ENOUGH = 0.95  # of the rate that is needed


class Mode(NamedTuple):
    """As a wish, zero or empty means any."""

    width: int = 0
    height: int = 0
    rate: float = 0
    fourcc: str = ""

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {self.fourcc} at {self.rate:.4g} frames a second"


def set_mode(video: cv2.VideoCapture, mode: Mode) -> Mode:
    """Returns what the device made of it. The format limits the size, and both limit the rate."""
    video.set(cv2.CAP_PROP_FOURCC, int.from_bytes(mode.fourcc.encode(), "little"))
    video.set(cv2.CAP_PROP_FRAME_WIDTH, mode.width)
    video.set(cv2.CAP_PROP_FRAME_HEIGHT, mode.height)
    video.set(cv2.CAP_PROP_FPS, round(mode.rate))
    return read_mode(video)


def read_mode(video: cv2.VideoCapture) -> Mode:
    """Of a device or a video file."""
    code = int(video.get(cv2.CAP_PROP_FOURCC)) % 2**32
    return Mode(
        int(video.get(cv2.CAP_PROP_FRAME_WIDTH)),
        int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)),
        max(0, video.get(cv2.CAP_PROP_FPS)),
        code.to_bytes(4, "little").decode("latin-1").strip("\0"),
    )


def choose_mode(video: cv2.VideoCapture, given: Mode, needed: Mode) -> Mode:
    """Put the device in its best mode for a model's size and rate. What is `given` comes first."""
    rate = given.rate or needed.rate or read_mode(video).rate or 30
    width = given.width or needed.width or USUAL[0]

    def faults(mode: Mode) -> tuple[float, ...]:
        """The worst first."""
        steps = mode.rate / rate
        return (
            bool(_refusals(mode, given)),
            not _has_shape(mode, needed),
            1 - steps if steps < FAST_ENOUGH else 0,
            mode.width < width,
            abs(steps - round(steps)) > 1 - FAST_ENOUGH,  # frames would fall between the steps
            mode.width - width if mode.width > width else 2 * (width - mode.width),
            max(0, round(steps) - 1),
        )

    found: dict[Mode, Mode] = {}  # and the request that gave it
    for request in _requests(given, needed, rate):
        found.setdefault(mode := set_mode(video, request), request)
        if not any(faults(mode)):
            return mode
    return set_mode(video, found[min(found, key=faults)])


def shortfall(mode: Mode, given: Mode, needed: Mode) -> str:
    """How the mode falls short of what was asked for or of the model's, if it does."""
    problems = _refusals(mode, given)
    if not _has_shape(mode, needed):
        problems.append(f"the model needs the shape of {needed.width}x{needed.height}")
    if 0 < mode.rate < FAST_ENOUGH * needed.rate:
        problems.append(f"{needed.rate:.4g} frames a second are needed")
    return f"the camera gives {mode}, but {' and '.join(problems)}" if problems else ""


def _refusals(mode: Mode, given: Mode) -> list[str]:
    return [
        f"its {name} was set to {wish}"
        for name, got, wish in zip(Mode._fields, mode, given, strict=True)
        if wish and got != wish
        if name != "rate" or not math.isclose(mode.rate, given.rate, rel_tol=1 - FAST_ENOUGH)
    ]


def _has_shape(mode: Mode, needed: Mode) -> bool:
    if needed.width:
        view = View(width=needed.width, height=needed.height, crop=(0, 0, 1, 1), shrink=1)
        try:
            view.check_size(mode.width, mode.height)
        except InputError:
            return False
    return True


def _requests(given: Mode, needed: Mode, rate: float) -> Iterator[Mode]:
    """The likeliest first, since each takes the device a moment."""
    width, height = needed[:2] if needed.width else USUAL
    if given.width or given.height:
        shapes = [(width, height), *[(16, 9)] * (not needed.width)]
        sizes = [
            (given.width or round(given.height * w / h), given.height or round(given.width * h / w))
            for w, h in shapes
        ]
    else:
        widths = sorted({width, *WIDTHS}, key=lambda w: (w < width, abs(w - width)))
        sizes = [(w, round(w * height / width)) for w in widths]
    for size in sizes:
        for fourcc in [given.fourcc] if given.fourcc else FORMATS:
            for multiple in [1] if given.rate else [1, 2]:  # the nearest rate may be too low
                yield Mode(*size, multiple * rate, fourcc)
