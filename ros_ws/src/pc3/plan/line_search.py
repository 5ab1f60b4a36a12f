"""Choosing among the step sizes that a rollout tried, and the regularisation that follows."""

import numpy as np

from pc3.plan.cost import StageCost, stage_cost
from pc3.plan.dynamics import Batch
from pc3.plan.mlp_kernel import Forward, evaluate
from pc3.runtime.jit import kernel
from pc3.support.arrays import Floats

TOLERANCE = 1e-6  # a smaller relative change in cost is float32 rounding


@kernel
def keep_best(
    cost: StageCost,
    terminal: Forward,
    batch: Batch,
    costs: Floats,
    damping: Floats,
    residuals: Floats,
    sizes: int,
) -> bool:
    """Move each start to the cheapest of the first `sizes` runs, or else damp it more.

    Updates `batch.points`, `costs` (S,) and `damping` (S,), and returns whether every start has
    converged. `residuals` (A, n) is scratch.
    """
    horizon, starts, m, n = batch.gains.shape
    converged = True
    for s in range(starts):
        evaluate(terminal, batch.tried[horizon, s, :sizes], residuals)
        least, best = np.inf, 0
        for a in range(sizes):
            total = 0.0
            for t in range(horizon):
                total += float(stage_cost(cost, batch.tried[t, s, a]))
            for i in range(n):
                total += residuals[a, i] ** 2
            if total < least:  # never true of NaN
                least, best = total, a
        settled = abs(costs[s] - least) <= TOLERANCE * least < np.inf
        converged &= settled
        if least < costs[s]:
            costs[s] = least
            damping[s] *= 0.1
            for t in range(horizon + 1):
                for i in range(n + m):
                    batch.points[t, s, i] = batch.tried[t, s, best, i]
        elif not settled:
            damping[s] = 10 * max(damping[s], cost.weights[n])
    return converged
