"""What a trajectory costs.

stage(z, u) = sum(state_weights * (z - goal)^2) + sum(action_weights * u^2)
              + |max(0, wall_normals @ z - wall_offsets)|^2
terminal(z) = |residual(z)|^2, for a network `residual` with as many outputs as inputs

Both are sums of squares, so their Gauss-Newton Hessians are never indefinite.
"""

from typing import NamedTuple

import numpy as np

from pc3.arrays import Floats
from pc3.jit import kernel
from pc3.plan.mlp_kernel import Packed, evaluate


class StageCost(NamedTuple):
    """All float32. Wall normals may be shorter than the state: they act on its first entries."""

    goal: Floats  # (n,)
    state_weights: Floats  # (n,)
    action_weights: Floats  # (m,)
    wall_normals: Floats  # (walls, at most n)
    wall_offsets: Floats  # (walls,)
    low: Floats  # (m,): the hard limits on the action
    high: Floats


@kernel
def total_costs(cost: StageCost, terminal: Packed, states: Floats, actions: Floats) -> Floats:
    """States (H + 1, batch, n) and actions (H, batch, m) -> costs (batch,)."""
    horizon, batch, m = actions.shape
    n = states.shape[2]
    goal, state_weights, action_weights, normals, offsets, _, _ = cost
    residuals = evaluate(terminal, states[horizon], n)
    totals = np.zeros(batch)
    for b in range(batch):
        total = 0.0
        for t in range(horizon):
            for i in range(n):
                total += state_weights[i] * (states[t, b, i] - goal[i]) ** 2
            for j in range(m):
                total += action_weights[j] * actions[t, b, j] ** 2
            for wall in range(len(offsets)):
                total += _overshoot(normals, offsets, wall, states, t, b) ** 2
        for i in range(n):
            total += residuals[b, i] ** 2
        totals[b] = total if np.isfinite(total) else np.inf
    return totals


@kernel
def add_stage_derivatives(
    cost: StageCost, states: Floats, actions: Floats, t: int, b: int, grad: Floats, hess: Floats
) -> None:
    """Add half the gradient (n + m,) and Hessian (n + m, n + m) of stage t of trajectory b."""
    n = states.shape[2]
    goal, state_weights, action_weights, normals, offsets, _, _ = cost
    for i in range(n):
        grad[i] += state_weights[i] * (states[t, b, i] - goal[i])
        hess[i, i] += state_weights[i]
    for j in range(actions.shape[2]):
        grad[n + j] += action_weights[j] * actions[t, b, j]
        hess[n + j, n + j] += action_weights[j]
    for wall in range(len(offsets)):
        overshoot = _overshoot(normals, offsets, wall, states, t, b)
        for i in range(normals.shape[1] if overshoot > 0 else 0):
            grad[i] += overshoot * normals[wall, i]
            for j in range(normals.shape[1]):
                hess[i, j] += normals[wall, i] * normals[wall, j]


@kernel
def _overshoot(
    normals: Floats, offsets: Floats, wall: int, states: Floats, t: int, b: int
) -> float:
    distance = -offsets[wall]
    for i in range(normals.shape[1]):
        distance += normals[wall, i] * states[t, b, i]
    return max(float(distance), 0.0)
