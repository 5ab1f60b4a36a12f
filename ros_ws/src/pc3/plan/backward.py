"""iLQR's backward pass with action limits (Tassa, Mansard and Todorov, 2014)."""

import numpy as np

from pc3.arrays import Floats
from pc3.jit import kernel
from pc3.plan.box_qp import solve_box_qp, solve_free
from pc3.plan.cost import StageCost, add_stage_derivatives
from pc3.plan.mlp_kernel import Packed, evaluate, jacobian


@kernel
def backward_pass(
    cost: StageCost,
    terminal: Packed,
    states: Floats,
    actions: Floats,
    jacobians: Floats,
    damping: Floats,
) -> tuple[Floats, Floats]:
    """Action changes (H, S, m) and feedback gains (H, S, m, n); a saturated action has no gain.

    Takes states (H + 1, S, n), actions (H, S, m), [A B] transposed (H, S, n + m, n), and each
    start's regularisation (S,). Works in float64, on half the true derivatives.
    """
    horizon, starts, m = actions.shape
    n = states.shape[2]
    changes = np.empty_like(actions)
    gains = np.empty((horizon, starts, m, n), np.float32)
    residuals = evaluate(terminal, states[horizon], n)
    slopes = jacobian(terminal, states[horizon], n)
    v, vv, q, qq = np.empty(n), np.empty((n, n)), np.empty(n + m), np.empty((n + m, n + m))
    f, scratch, law = np.empty((n + m, n)), np.empty((n + m, n)), np.empty((n, m))
    quu, factor, free = np.empty((m, m)), np.empty((m, m)), np.empty(m, np.bool_)
    qu, k, low, high, column = q[n:], np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    for s in range(starts):
        v[:], vv[:] = residuals[s], np.eye(n)
        _pull_back(slopes[s].astype(np.float64), v.copy(), vv.copy(), v, vv, scratch)
        for t in range(horizon - 1, -1, -1):
            for i in range(n + m):
                for j in range(n):
                    f[i, j] = jacobians[t, s, i, j]
            _pull_back(f, v, vv, q, qq, scratch)
            add_stage_derivatives(cost, states, actions, t, s, q, qq)
            for i in range(m):
                low[i], high[i] = cost.low[i] - actions[t, s, i], cost.high[i] - actions[t, s, i]
                for j in range(m):
                    quu[i, j] = qq[n + i, n + j] + (damping[s] if i == j else 0)
            solve_box_qp(quu, qu, low, high, k, free, factor, column)
            for i in range(m):
                changes[t, s, i] = k[i]
            for j in range(n):
                for i in range(m):
                    column[i] = -qq[n + i, j]
                solve_free(factor, free, column)
                for i in range(m):
                    gains[t, s, i, j] = law[j, i] = column[i]
            _close_loop(q, qq, k, law, v, vv)
    return changes, gains


@kernel
def _pull_back(f: Floats, v: Floats, vv: Floats, q: Floats, qq: Floats, fv: Floats) -> None:
    """q = f @ v and qq = f @ vv @ f.T, for f (d, n) and symmetric vv. `fv` is scratch."""
    d, n = f.shape
    for i in range(d):
        total = 0.0
        for k in range(n):
            total += f[i, k] * v[k]
        q[i] = total
        for j in range(n):
            total = 0.0
            for k in range(n):
                total += f[i, k] * vv[j, k]
            fv[i, j] = total
        for j in range(i + 1):
            total = 0.0
            for k in range(n):
                total += fv[i, k] * f[j, k]
            qq[i, j] = qq[j, i] = total


@kernel
def _close_loop(q: Floats, qq: Floats, k: Floats, law: Floats, v: Floats, vv: Floats) -> None:
    """The value's derivatives (v, vv) once the action follows k + law.T @ dz.

    The long form, because the short one is wrong for a regularised or clamped law.
    """
    n, m = len(v), len(k)
    for i in range(n):
        v[i] = q[i]
        for j in range(i + 1):
            vv[i, j] = qq[i, j]
        for a in range(m):
            cross = qq[n + a, i]
            for b in range(m):
                cross += qq[n + a, n + b] * law[i, b]
            v[i] += cross * k[a] + law[i, a] * q[n + a]
            for j in range(i + 1):
                vv[i, j] += cross * law[j, a] + law[i, a] * qq[n + a, j]
        for j in range(i):
            vv[j, i] = vv[i, j]
