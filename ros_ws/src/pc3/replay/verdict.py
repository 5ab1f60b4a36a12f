"""How a replay compares with its recording."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pc3.control.signals import Command
from pc3.support.arrays import Floats
from pc3.support.errors import InputError

STAGES = "encoder", "planner", "command"
TOLERANCE = 0.002
MOST_UNSETTLED = 0.05  # of a stage's results

Listener = Callable[[int, Command | None, Command], None]
"""Takes a frame's number, and the command recorded for it and the one computed now."""


class Divergence(NamedTuple):
    frame: int
    stage: str
    detail: str

    def __str__(self) -> str:
        return f"frame {self.frame} diverges in the {self.stage} stage: {self.detail}"


class Verdict:
    """`tolerance` is a share of an action's reach, or of a code's standard deviation."""

    def __init__(self, reach: Floats, tolerance: float, listener: Listener | None = None) -> None:
        self.tolerance, self._reach, self._listener = tolerance, reach, listener
        self.checked: Counter[str] = Counter()
        self.unchecked: Counter[str] = Counter()  # for want of what they came from, or unsettled
        self.unsettled: Counter[str] = Counter()  # neither reproduced nor shown to be wrong
        self._first_unsettled: dict[str, Divergence] = {}
        self.ties = 0  # plans that rounding tipped, and whose actions were then reproduced
        self.largest = self._squares = 0.0  # differences between commands, as shares of the reach
        self.divergence: Divergence | None = None  # the first

    @property
    def rms(self) -> float:
        return math.sqrt(self._squares / max(1, self.checked["command"]))

    def differ(self, frame: int, stage: str, detail: str) -> None:
        found = filter(None, [self.divergence, Divergence(frame, stage, detail)])
        self.divergence = min(found, key=lambda d: (d.frame, STAGES.index(d.stage)))

    def unsettle(self, frame: int, stage: str, detail: str) -> None:
        """A difference that rounding or a lossy frame could explain. That is no match."""
        self.unchecked[stage] += 1
        self.unsettled[stage] += 1
        self._first_unsettled.setdefault(stage, Divergence(frame, stage, detail))

    def conclude(self) -> None:
        """A few such differences are chance, and many are a divergence."""
        for stage, count in self.unsettled.items() if not self.divergence else ():
            if count > MOST_UNSETTLED * (total := count + self.checked[stage]):
                frame, _, detail = self._first_unsettled[stage]
                many = f"{count} of {total} are not reproduced, which is over {MOST_UNSETTLED:.0%}"
                self.differ(frame, stage, f"{detail}; {many}")

    def compare(self, frame: int, recorded: Command, computed: Command) -> None:
        self.checked["command"] += 1
        if recorded.action.shape != self._reach.shape:
            sizes = len(recorded.action), len(self._reach)
            raise InputError(
                "the bag's commands have {} number(s), and the model's {}".format(*sizes)
            )
        share = distance(recorded.action / self._reach, computed.action / self._reach)
        self.largest, self._squares = max(self.largest, share), self._squares + share**2
        if share > self.tolerance:
            now, then = (
                f"{c.action.round(4).tolist()} {c.reason}".strip() for c in (computed, recorded)
            )
            self.differ(frame, "command", f"it is {now}, and was recorded as {then}")
        self.report(frame, recorded, computed)

    def report(self, frame: int, recorded: Command | None, computed: Command) -> None:
        if self._listener:
            self._listener(frame, recorded, computed)


def distance(a: Floats, b: Floats) -> float:
    """The largest difference; infinite between shapes, or where only one is a number."""
    if a.shape != b.shape:
        return math.inf
    largest = float(abs(a - b).max())
    if math.isnan(largest):
        return 0 if np.array_equal(a, b, equal_nan=True) else math.inf
    return largest
