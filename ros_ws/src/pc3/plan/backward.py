"""iLQR's backward pass with action limits (Tassa, Mansard and Todorov, 2014).

It works in homogeneous coordinates, so that a gradient is one more column of its Hessian and the
recursion is two congruences:

    Q = F' V F + stage cost     F: (dz, du, 1) -> (next dz, 1), the dynamics
    V = G' Q G                  G: (dz, 1) -> (dz, du, 1), the control law

Unlike the textbook's shorter update, that stays right for a regularised or clamped law.
"""

from typing import NamedTuple

from pc3.plan.box_qp import BoxQp, box_qp, solve_box_qp
from pc3.plan.cost import StageCost, add_stage_quadratic
from pc3.plan.dynamics import Batch
from pc3.plan.matmul import LANES, aligned_zeros, product, round_up
from pc3.plan.mlp_kernel import Packed, differentiate, evaluate
from pc3.runtime.jit import kernel
from pc3.support.arrays import Floats


class Scratch(NamedTuple):
    """Matrices' columns are padded to whole vectors."""

    f: Floats  # (n + 1, n + m + 1)
    g: Floats  # (n + m + 1, n + 1)
    v: Floats
    q: Floats
    half: Floats
    zero: Floats
    residuals: Floats  # (S, n), of the terminal value
    slopes: Floats  # (S, n, n)
    qp: BoxQp


def scratch(n: int, m: int, starts: int) -> Scratch:
    size = round_up(n + m + 1, LANES)
    f, g = aligned_zeros(n + 1, size), aligned_zeros(n + m + 1, size)
    f[n, n + m] = g[n + m, n] = 1
    g[range(n), range(n)] = 1
    v, q, half = aligned_zeros(3, size, size)
    terminal = aligned_zeros(starts, n), aligned_zeros(starts, n, n)
    return Scratch(f, g, v, q, half, aligned_zeros(1, size), *terminal, box_qp(m))


@kernel
def backward_pass(
    cost: StageCost, terminal: Packed, batch: Batch, damping: Floats, room: Scratch
) -> None:
    """Write `batch.changes` and `batch.gains`, given each start's regularisation (S,)."""
    horizon, starts, m, n = batch.gains.shape
    f, g, v, q = room.f, room.g, room.v, room.q
    evaluate(terminal.forward, batch.points[horizon], room.residuals)
    differentiate(terminal, batch.points[horizon], room.slopes)
    for s in range(starts):
        for i in range(n):
            q[i, n] = room.residuals[s, i]
            for j in range(n):
                q[i, j] = room.slopes[s, i, j]
        product(q.T, q[:n], room.zero, v, n + 1)
        for t in range(horizon - 1, -1, -1):
            for i in range(n):
                for j in range(n + m):
                    f[i, j] = batch.jacobians[t, s, i, j]
            _congruence(f, v, q, n + m + 1, room)
            add_stage_quadratic(cost, batch.points[t, s], q)
            _choose_law(batch, t, s, damping[s], room)
            _congruence(g, q, v, n + 1, room)


@kernel
def _congruence(a: Floats, form: Floats, out: Floats, columns: int, room: Scratch) -> None:
    """out = a' form a."""
    product(form, a, room.zero, room.half, len(a))
    product(a.T, room.half[: len(a)], room.zero, out, columns)


@kernel
def _choose_law(batch: Batch, t: int, s: int, damping: float, room: Scratch) -> None:
    """Minimise Q over the action within its limits. A saturated action gets no feedback."""
    _, _, m, n = batch.gains.shape
    q, g, qp = room.q, room.g, room.qp
    for i in range(m):
        action = batch.points[t, s, n + i]
        qp.low[i], qp.high[i] = batch.limits[0, i] - action, batch.limits[1, i] - action
        qp.grad[i] = q[n + i, n + m]
        for j in range(m):
            qp.hess[i, j] = q[n + i, n + j]
        qp.hess[i, i] += damping
    solve_box_qp(qp)
    for i in range(m):
        batch.changes[t, s, i] = g[n + i, n] = qp.x[i]
        for j in range(n):
            gain = 0.0
            for k in range(m):
                gain -= qp.inverse[i, k] * q[n + k, j]
            batch.gains[t, s, i, j] = g[n + i, j] = gain
