"""Limits on a command's size, its slew and its time in saturation."""

import math

import numpy as np

from pc3.bundle.manifest import Loop
from pc3.control.safety.limits import Hardware
from pc3.control.signals import SECOND
from pc3.control.state import clip, limits
from pc3.support.arrays import Floats

AT_LIMIT = 0.99


class Guard:
    def __init__(self, loop: Loop, hardware: Hardware) -> None:
        self.low, self.high = limits(hardware.limit(loop).actuators)
        drives = hardware.actuators.values()
        self.safe = hardware.safe
        self._slew = np.array([drive.slew or math.inf for drive in drives]) / SECOND
        self._has_slew = bool(np.isfinite(self._slew).any())
        self._period = loop.period * SECOND
        self._patience = hardware.max_saturation * SECOND
        self._bounds = list(zip(AT_LIMIT * self.low, AT_LIMIT * self.high, strict=True))
        self.rest(0)

    def rest(self, stamp: int, action: Floats | None = None) -> Floats:
        """Start afresh from `action`, or else from the safe value, to which no slew applies."""
        self._stamp, self.action = stamp, self.safe.copy() if action is None else action
        self._saturated = [(0, stamp)] * len(self.safe)  # at which limit, and since when
        return self.action

    def limit(self, action: Floats, stamp: int) -> Floats:
        action = clip(action, self.low, self.high)
        if self._has_slew:
            step = self._slew * min(max(stamp - self._stamp, 1), 2 * self._period)
            action = clip(action, self.action - step, self.action + step)
        for i, (value, (low, high)) in enumerate(zip(action.tolist(), self._bounds, strict=True)):
            side = int(value >= high > 0) - int(value <= low < 0)
            if not side or side != self._saturated[i][0]:
                self._saturated[i] = side, stamp
        self._stamp, self.action = stamp, action
        return action

    @property
    def exhausted(self) -> bool:
        """Whether an actuator has been at one limit for too long."""
        return any(self._stamp - since > self._patience for _, since in self._saturated)
