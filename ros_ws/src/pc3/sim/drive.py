"""From a command to what the simulated motor does: late, limited, and not quite as told."""

from collections import deque

import numpy as np

from pc3.sim.disturbances import Disturbances
from pc3.support.arrays import Floats


class SimulatedDrive:
    """One episode's drive. Commands take effect in the order in which they were given."""

    def __init__(
        self, low: Floats, high: Floats, faults: Disturbances, rng: np.random.Generator
    ) -> None:
        self._low, self._high, self._faults, self._rng = low, high, faults, rng
        self._dead_band = faults.dead_band * np.maximum(-low, high)
        self._gain = 1 + faults.gain_error * rng.choice([-1, 1], len(low))
        self._gain *= -1 if faults.reversed else 1
        self._told: Floats = np.zeros(len(low))
        self._output: Floats = self._told
        self._pending: deque[tuple[float, Floats]] = deque()

    def command(self, action: Floats, now: float) -> None:
        action = np.clip(action, self._low, self._high)
        if not np.array_equal(action, self._told):
            self._told = action
            size = np.maximum(abs(action) - self._dead_band, 0)
            due = now + max(0, self._rng.normal(self._faults.delay, self._faults.jitter))
            self._pending.append((due, self._gain * np.sign(action) * size))

    def output(self, now: float) -> Floats:
        while self._pending and self._pending[0][0] <= now:
            self._output = self._pending.popleft()[1]
        return self._output
