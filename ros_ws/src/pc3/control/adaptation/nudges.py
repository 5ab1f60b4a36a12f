"""The fixed, bounded motions that a disarmed rig can be asked for."""

from typing import NamedTuple

import numpy as np

from pc3.control.safety import reasons
from pc3.support.arrays import Floats


class Nudge(NamedTuple):
    reason: str
    levels: tuple[float, ...]  # as shares of the limit
    beat: float  # seconds for which each is held
    balanced: bool  # whether both ways take the lesser limit, so that the pushes cancel

    @property
    def seconds(self) -> float:
        return len(self.levels) * self.beat


PULSE = Nudge(reasons.PULSE, (0.3, -0.3), 0.12, balanced=False)
"""For timing the loop."""

PROBE = Nudge(
    reasons.PROBE,
    tuple(size * sign for size in (0.4, -0.6, 0.7, -0.7, 0.7, -0.7) for sign in (1, -1, -1, 1)),
    0.12,
    balanced=True,
)
"""For inferring the task code. After every four beats a free mass is back where it began."""


class Nudging:
    """One nudge, played a frame at a time.

    Frames do not fall on its beats, and some are lost. So each action makes up for what the
    last ones gave too much or too little, or a cart would gather speed.
    """

    def __init__(self, nudge: Nudge, low: Floats, high: Floats) -> None:
        self.nudge, even = nudge, np.minimum(-low, high)
        self._sizes = (even, even) if nudge.balanced else (-low, high)
        self._beats = nudge.beat * np.arange(len(nudge.levels) + 1)
        self._impulses = nudge.beat * np.cumsum([0, *nudge.levels])
        self._time = self._level = self._given = 0.0

    def action(self, time: float, gap: float) -> Floats | None:
        """At `time` seconds from its start, to be held for about `gap`. None once it is over."""
        self._given += self._level * (time - self._time)
        if time > self.nudge.seconds - 1e-6:
            return None
        owed = float(np.interp(time + gap, self._beats, self._impulses)) - self._given
        most = max(self.nudge.levels)
        self._time, self._level = time, round(min(max(owed / gap, -most), most), 9)
        return self._level * self._sizes[int(self._level > 0)]
