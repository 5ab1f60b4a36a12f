"""A frame's time: its own stamp, or its arrival if that cannot be right; and how old it gets."""

from collections import deque
from statistics import median_low
from typing import Literal, get_args

from pc3.bundle.manifest import MAX_DELAY
from pc3.control.signals import SECOND
from pc3.support.errors import InputError

Stamps = Literal["auto", "camera", "arrival"]

BELIEVABLE = -0.01 * SECOND, 0.1 * SECOND  # a frame's age on arrival
CONVINCING = 0, 0.07 * SECOND  # narrower, so that the choice does not flutter
FAR = 0.03  # seconds over the expected delay: twice the error that a cart-pole forgives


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
    """From a frame's arrival to when its command is heard of: the least that the delay can be.

    How old a frame was on arrival is left out, because a driver's stamps may be off by any amount.
    """

    def __init__(self) -> None:
        self._arrivals: deque[tuple[int, int]] = deque(maxlen=128)
        self._recent: deque[int] = deque(maxlen=15)
        self.usual = 0

    def arrived(self, stamp: int, now: int) -> None:
        """Note a frame."""
        self._arrivals.appendleft((stamp, now))

    def answered(self, stamp: int, now: int) -> None:
        """Note the command for the frame with that stamp."""
        arrival = next((when for own, when in self._arrivals if own == stamp), None)
        if arrival is not None and arrival <= now:
            self._recent.append(min(now - arrival, round(MAX_DELAY * SECOND)))
            self.usual = median_low(self._recent)


def too_slow(measured: int, expected: float) -> str:
    """Why not to arm a loop that takes `measured` nanoseconds and not `expected` seconds."""
    if measured / SECOND <= expected + FAR:
        return ""
    return (
        f"a frame takes {measured / 1e6:.0f} ms to become a command, but the whole loop's delay "
        f"should be {1e3 * expected:.0f}: find what slows the nodes, or measure it with "
        "`pc3 doctor --pulse` and give it as `delay`"
    )
