"""A sweep over beta, and its knee."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pc3.support.arrays import Floats

SPAN = 0.8, 100  # of the beta at which the first information appears
MAX_CRITICAL = 1e6


class Point(NamedTuple):
    """For a signal Y between the state X and the action U. Information is in nats."""

    kept: float  # I(X;Y)
    relevant: float  # I(Y;U)
    cost: float  # F, of acting with p(u|y)
    best_cost: float  # of the best policy that sees only y


def betas(critical: float, count: int) -> Floats:
    return np.geomspace(*SPAN, count) * min(critical, MAX_CRITICAL)


def knee(points: Sequence[Point]) -> int:
    """The point that is furthest below the chord from the first to the last."""
    kept, _, _, cost = np.array(points).T
    return int(np.argmax((kept[-1] - kept[0]) * (cost[0] - cost) - (cost[0] - cost[-1]) * kept))
