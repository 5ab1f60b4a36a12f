"""Holding the first commands back until a reversed motor would have been noticed."""

import numpy as np

from pc3.control.signals import SECOND, Latent
from pc3.control.state import clip
from pc3.support.arrays import Floats

GENTLE = 0.35  # of the limits
CHECKED, OVER = 0.3, 0.6  # seconds, and the loop's delay, after which that share grows, and is all


class GentleStart:
    """`given` is the impulse so far. Taking it back stops the rig, whichever way it went."""

    def __init__(self, low: Floats, high: Floats) -> None:
        self._low, self._high, self.given = low, high, np.zeros(len(low))
        self._began: int | None = None
        self.seconds = 0.0  # for which the commands have acted

    def limit(self, action: Floats, latent: Latent, gap: float) -> Floats:
        """For a command that is held for `gap` nanoseconds."""
        self._began = latent.stamp if self._began is None else self._began
        self.seconds = (latent.stamp - self._began - latent.delay) / SECOND
        share = np.interp(self.seconds, (CHECKED, OVER), (GENTLE, 1))
        action = clip(action, share * self._low, share * self._high)
        self.given += action * gap / SECOND
        return action
