"""Least squares for measurements of which some are of the wrong thing."""

import numpy as np

from pc3.support.arrays import Floats


def robust_fit(
    inputs: Floats, targets: Floats, weights: Floats, ridge: Floats, tolerance: float = 1e-9
) -> Floats:
    """Coefficients (k,) for inputs (n, k), under a Cauchy loss whose scale follows the misses.

    `ridge` (k,) holds each coefficient at 0, as strongly as that many samples would. The scale is
    at least `tolerance`, so that a few samples far from the rest are not all taken for wrong.
    """
    misses = targets - np.median(targets) * (inputs.std(0) == 0).any()
    for _ in range(10):
        scale = 1.5 * np.median(abs(misses[weights >= np.median(weights)])) + tolerance
        weighted = inputs.T * (weights / (1 + (misses / scale) ** 2))
        solution = np.linalg.solve(weighted @ inputs + np.diag(ridge + 1e-9), weighted @ targets)
        misses = targets - inputs @ solution
    return np.asarray(solution)
