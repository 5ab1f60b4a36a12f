"""What a solver needs from a dynamics back end.

Shapes: n state size, m actuators, H horizon, S starts, A step sizes. A point is a state followed
by its action; a trajectory's last point has no action. All arrays are float32.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from pc3.plan.matmul import aligned_zeros
from pc3.support.arrays import Floats

STEP_SIZES = (1, 0.5, 0.2, 0.05)


class Batch(NamedTuple):
    """The arrays of S problems that are solved side by side. They never move or change shape."""

    start: Floats  # (S, n)
    points: Floats  # (H + 1, S, n + m): the best trajectories so far
    gains: Floats  # (H, S, m, n)
    changes: Floats  # (H, S, m)
    step_sizes: Floats  # (A,)
    limits: Floats  # (2, m): lowest and highest action
    jacobians: Floats  # (H, S, n, n + m)
    tried: Floats  # (H + 1, S, A, n + m)


def make_batch(n: int, limits: Floats, horizon: int, starts: int, sizes: int = 4) -> Batch:
    """Any other number of step sizes is spread over the range of `STEP_SIZES`."""
    m, places = limits.shape[1], np.linspace(0, len(STEP_SIZES) - 1, sizes)
    step_sizes = np.interp(places, range(len(STEP_SIZES)), STEP_SIZES)
    return Batch(
        start=aligned_zeros(starts, n),
        points=aligned_zeros(horizon + 1, starts, n + m),
        gains=aligned_zeros(horizon, starts, m, n),
        changes=aligned_zeros(horizon, starts, m),
        step_sizes=step_sizes.astype(np.float32),
        limits=limits,
        jacobians=aligned_zeros(horizon, starts, n, n + m),
        tried=aligned_zeros(horizon + 1, starts, sizes, n + m),
    )


class Passes(NamedTuple):
    linearise: Callable[[], None]
    """Write [A B] at each of `points` to `jacobians`."""

    rollout: Callable[[], None]
    """Write to `tried`, for each step size, the runs from `start` under

    u = clip(action + step size * change + gains @ (state - the point's state), *limits)
    """

    first_rollout: Callable[[], None]
    """The same, but only the first step size is needed."""


class Dynamics(Protocol):
    name: str

    def step(self, state: Floats, action: Floats) -> Floats:
        """(n,), (m,) -> the next state (n,)."""

    def set_code(self, task_code: Floats) -> None:
        """For `step`, and for all passes that were or will be bound."""

    def bind(self, batch: Batch) -> Passes: ...
