"""The small box-constrained quadratic programme inside each step of the backward pass."""

import numpy as np
from numpy.typing import NDArray

from pc3.arrays import Floats
from pc3.jit import kernel


@kernel
def solve_box_qp(
    hess: Floats,
    grad: Floats,
    low: Floats,
    high: Floats,
    x: Floats,
    free: NDArray[np.bool_],
    factor: Floats,
    step: Floats,
) -> None:
    """Minimise x @ hess @ x / 2 + grad @ x in [low, high], a box that holds 0, by active sets.

    Writes the minimiser to `x` (m,), the entries not held by a bound to `free`, and the factor
    of their block of `hess` to `factor`, for `solve_free`. `step` (m,) is scratch.
    """
    m = len(x)
    for i in range(m):
        x[i], free[i] = 0, True
    for _ in range(8 * m):
        _factorise(hess, free, factor)
        for i in range(m):
            step[i] = -_slope(hess, grad, x, i)
        solve_free(factor, free, step)
        length, blocking = 1.0, -1
        for i in range(m):
            room = (high[i] if step[i] > 0 else low[i]) - x[i]
            if abs(room) < length * abs(step[i]):
                length, blocking = room / step[i], i
        for i in range(m):
            x[i] += length * step[i]
        if blocking >= 0:
            x[blocking] = high[blocking] if step[blocking] > 0 else low[blocking]
            free[blocking] = False
            continue
        pull, released = 1e-12, -1
        for i in range(m):
            inward = _slope(hess, grad, x, i) * (1 if x[i] == high[i] else -1)
            if not free[i] and inward > pull:
                pull, released = inward, i
        if released < 0:
            return
        free[released] = True
    _factorise(hess, free, factor)


@kernel
def solve_free(factor: Floats, free: NDArray[np.bool_], b: Floats) -> None:
    """Overwrite b (m,) with the free block's inverse times b, and zeros elsewhere."""
    m = len(b)
    for i in range(m):
        if not free[i]:
            b[i] = 0
        for k in range(i):
            b[i] -= factor[i, k] * b[k]
    for i in range(m - 1, -1, -1):
        b[i] /= factor[i, i]
        for k in range(i + 1, m):
            b[i] -= factor[k, i] * b[k]


@kernel
def _factorise(hess: Floats, free: NDArray[np.bool_], factor: Floats) -> None:
    """L D L^T, with D on the diagonal; the identity stands in for the rows that are not free."""
    for i in range(len(free)):
        for j in range(i + 1):
            value = hess[i, j] if free[i] and free[j] else 1.0 * (i == j)
            for k in range(j):
                value -= factor[i, k] * factor[j, k] * factor[k, k]
            factor[i, j] = value if i == j else value / factor[j, j]


@kernel
def _slope(hess: Floats, grad: Floats, x: Floats, i: int) -> float:
    slope = float(grad[i])
    for j in range(len(x)):
        slope += hess[i, j] * x[j]
    return slope
