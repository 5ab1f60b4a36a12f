"""What the actuators were doing at any recent time."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from pc3.bundle.manifest import Actuator
from pc3.control.signals import Command
from pc3.control.state import reach
from pc3.support.arrays import Floats
from pc3.support.errors import InputError


class History:
    """A command acts from `delay` after its stamp. Before the first, the action is zero."""

    def __init__(self, actuators: Sequence[Actuator], length: int) -> None:
        self._reach, self.delay = reach(actuators), 0
        self._rest = np.zeros(len(actuators), np.float32)
        self._commands: deque[tuple[int, Floats]] = deque(maxlen=length)
        self.newest: int | None = None

    def clear(self) -> None:
        self._commands.clear()
        self.newest = None

    def add(self, command: Command) -> None:
        if command.action.shape != self._reach.shape or not math.isfinite(command.action.sum()):
            count = len(self._reach)
            raise InputError(f"an applied action is {count} finite number(s), not {command.action}")
        self.newest = start = command.stamp
        while self._commands and self._commands[-1][0] >= start:  # it overrides those
            self._commands.pop()
        self._commands.append((start, (command.action / self._reach).astype(np.float32)))

    def mean(self, start: int, end: int) -> Floats:
        """The mean action between two times, as a fraction of the reach. Do not write to it."""
        start, end = start - self.delay, end - self.delay
        total, until = self._rest, end
        for since, action in reversed(self._commands):
            if since <= start:
                return action if until == end else total + (until - start) / (end - start) * action
            if since < until:
                total, until = total + (until - since) / (end - start) * action, since
        return total
