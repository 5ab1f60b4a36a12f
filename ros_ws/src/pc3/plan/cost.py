"""What a trajectory costs.

stage(p) = sum(weights * (p - goal)^2) + |max(0, wall_normals @ p - wall_offsets)|^2
terminal(z) = |residual(z)|^2

for a point p = (state, action), and a network `residual` with as many outputs as inputs.
Both are sums of squares, so their Gauss-Newton Hessians are never indefinite.
"""

from typing import NamedTuple

import numpy as np

from pc3.runtime.jit import kernel
from pc3.support.arrays import Floats


class StageCost(NamedTuple):
    """All float32. Wall normals may be shorter than a point: they act on its first entries."""

    goal: Floats  # (n + m,)
    weights: Floats  # (n + m,); positive for the actions
    wall_normals: Floats  # (walls, at most n + m)
    wall_offsets: Floats  # (walls,)
    limits: Floats  # (2, m): the lowest and highest action, which are hard

    @property
    def goal_state(self) -> Floats:
        return self.goal[: -self.limits.shape[1]]


@kernel
def stage_cost(cost: StageCost, point: Floats) -> np.float32:
    total = np.float32(0)
    for i in range(len(point)):
        total += cost.weights[i] * (point[i] - cost.goal[i]) ** 2
    for wall in range(len(cost.wall_offsets)):
        total += _overshoot(cost, wall, point) ** 2
    return total


@kernel
def add_stage_quadratic(cost: StageCost, point: Floats, q: Floats) -> None:
    """Add the stage cost of point + dp, as a quadratic form in (dp, 1), to q (d + 1, d + 1)."""
    d = len(point)
    for i in range(d):
        slope = cost.weights[i] * (point[i] - cost.goal[i])
        q[i, i] += cost.weights[i]
        q[i, d] += slope
        q[d, i] += slope
    normals = cost.wall_normals
    for wall in range(len(normals)):
        overshoot = _overshoot(cost, wall, point)
        for i in range(normals.shape[1] if overshoot > 0 else 0):
            q[i, d] += overshoot * normals[wall, i]
            q[d, i] += overshoot * normals[wall, i]
            for j in range(normals.shape[1]):
                q[i, j] += normals[wall, i] * normals[wall, j]


@kernel
def _overshoot(cost: StageCost, wall: int, point: Floats) -> np.float32:
    distance: np.float32 = -cost.wall_offsets[wall]
    for i in range(cost.wall_normals.shape[1]):
        distance += cost.wall_normals[wall, i] * point[i]
    return max(distance, np.float32(0))
