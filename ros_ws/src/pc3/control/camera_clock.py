"""Which time to give a frame: its own stamp, or its arrival if the stamp cannot be right."""

from typing import Literal, get_args

from pc3.control.signals import SECOND
from pc3.errors import InputError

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
