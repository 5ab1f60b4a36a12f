"""A frame's time: its own stamp, or its arrival if that cannot be right; and how old it gets."""

from collections import deque
from statistics import median_low
from typing import Literal, get_args

from pc3.control.signals import SECOND
from pc3.support.errors import InputError

Stamps = Literal["auto", "camera", "arrival"]

BELIEVABLE = -0.01 * SECOND, 0.1 * SECOND  # a frame's age on arrival
CONVINCING = 0, 0.07 * SECOND  # narrower, so that the choice does not flutter


class CameraClock:
    def __init__(self, choice: str = "auto") -> None:
        if choice not in get_args(Stamps):
            raise InputError(f"stamps must be {', '.join(get_args(Stamps))}, not {choice!r}")
        self._auto = choice == "auto"
        self.trusted = choice != "arrival"
        self.changed = False  # whether the last frame changed `trusted`
        self.age = 0

    def __call__(self, stamp: int, arrival: int) -> int:
        self.age, before = arrival - stamp, self.trusted
        if self._auto:
            low, high = BELIEVABLE if self.trusted else CONVINCING
            self.trusted = low <= self.age < high
        self.changed = self.trusted != before
        return stamp if self.trusted else arrival


class RoundTrip:
    """From a frame's stamp to when its command is heard of: the least that the delay can be."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=15)
        self.usual = 0

    def note(self, stamp: int, now: int) -> None:
        if 0 <= now - stamp < 2 * BELIEVABLE[1]:
            self._recent.append(now - stamp)
            self.usual = median_low(self._recent)
