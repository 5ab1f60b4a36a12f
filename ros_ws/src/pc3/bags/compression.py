"""Keeping a recording for training small, by storing its frames as JPEG."""

from pc3 import names
from pc3.bags.entries import own_entry
from pc3.bags.types import writer
from pc3.bags.writer import Entry
from pc3.support.arrays import Image
from pc3.vision.decode import to_jpeg

BUDGET = 1_000_000  # bytes a second
QUALITY = 60, 92


class FrameCompressor:
    """The quality falls until the frames fit the budget. Those that fit as they are stay raw."""

    def __init__(self, period: float) -> None:
        self._room, self._quality = BUDGET * period, QUALITY[1]

    def __call__(self, frame: Image, stamp: int, logged: int) -> Entry:
        if frame.nbytes <= self._room and frame.shape[2:] == (3,):
            return own_entry(names.IMAGE, logged, writer.image(frame, stamp))
        data = to_jpeg(frame, self._quality)
        step = 1 if len(data) < self._room else -1
        self._quality = min(max(self._quality + step, QUALITY[0]), QUALITY[1])
        return own_entry(f"{names.IMAGE}/compressed", logged, writer.image(data, stamp))
