"""The small box-constrained quadratic programme inside each step of the backward pass."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pc3.runtime.jit import kernel
from pc3.support.arrays import Floats


class BoxQp(NamedTuple):
    """Minimise x @ hess @ x / 2 + grad @ x in [low, high], a box that holds 0."""

    hess: Floats  # (m, m), positive definite
    grad: Floats
    low: Floats
    high: Floats
    x: Floats  # the minimiser
    free: NDArray[np.bool_]  # its entries that no bound holds
    inverse: Floats  # of their block of `hess`, with zeros elsewhere
    step: Floats


def box_qp(m: int) -> BoxQp:
    grad, low, high, x, step = np.zeros((5, m))
    return BoxQp(np.zeros((m, m)), grad, low, high, x, np.ones(m, bool), np.zeros((m, m)), step)


@kernel
def solve_box_qp(qp: BoxQp) -> None:
    """A primal active-set method: exact, in a few passes for a few actuators."""
    _, _, low, high, x, free, inverse, step = qp
    m = len(x)
    for i in range(m):
        x[i], free[i] = 0, True
    for _ in range(8 * m):
        _invert_free(qp)
        length, blocking = 1.0, -1
        for i in range(m):
            step[i] = 0
            for j in range(m):
                step[i] -= inverse[i, j] * _slope(qp, j)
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
            inward = 0.0 if free[i] else _slope(qp, i) * (1 if x[i] == high[i] else -1)
            if inward > pull:
                pull, released = inward, i
        if released < 0:
            return
        free[released] = True
    _invert_free(qp)


@kernel
def _invert_free(qp: BoxQp) -> None:
    """Gauss-Jordan in place, which needs no pivoting for a positive definite matrix."""
    a, m = qp.inverse, len(qp.x)
    for i in range(m):
        for j in range(m):
            a[i, j] = qp.hess[i, j] if qp.free[i] and qp.free[j] else 0.0
    for k in range(m):
        if qp.free[k]:
            scale, a[k, k] = 1 / a[k, k], 1
            for j in range(m):
                a[k, j] *= scale
            for i in range(m):
                if i != k:
                    factor, a[i, k] = a[i, k], 0
                    for j in range(m):
                        a[i, j] -= factor * a[k, j]


@kernel
def _slope(qp: BoxQp, i: int) -> float:
    slope: float = qp.grad[i]
    for j in range(len(qp.x)):
        slope += qp.hess[i, j] * qp.x[j]
    return slope
