"""Giving a brake's impulse within a bounded time, however the commands are spaced."""

import numpy as np

from pc3.control.signals import SECOND
from pc3.support.arrays import Floats

LONGEST = 0.5  # seconds of braking at the limit


class Braking:
    """One impulse, given a command at a time. `now` is in nanoseconds, on a steady clock."""

    def __init__(self, impulse: Floats, cause: str, now: int, period: float) -> None:
        self.cause, self.last = cause, now
        self._owed, self._signs, self._period = impulse, np.sign(impulse), period
        self._enough = 0.02 * abs(impulse).max()
        self._end = now + 1.2 * LONGEST * SECOND

    def action(self, held: Floats, now: int) -> Floats | None:
        """Before limits, given the action that was `held` since the last. None once it is over."""
        self._owed = self._owed - held * (now - self.last) / SECOND
        left = self._signs * np.maximum(self._signs * self._owed, 0)
        over = not self.last <= now < self._end or abs(left).max() <= self._enough
        self.last = now
        return None if over else left / self._period
