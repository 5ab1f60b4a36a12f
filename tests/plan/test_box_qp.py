import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from pc3.plan.box_qp import box_qp, solve_box_qp


@settings(max_examples=300)
@given(st.integers(1, 8), st.integers(0, 10_000))
def test_equals_bounded_least_squares(m, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(m + 1, m)), 3 * rng.normal(size=m + 1)
    qp = box_qp(m)
    qp.hess[:], qp.grad[:] = a.T @ a, -a.T @ b
    qp.low[:] = -rng.random(m) * rng.integers(2, size=m)  # some start on their bound
    qp.high[:] = rng.random(m) + 0.01
    solve_box_qp(qp)
    expected = lsq_linear(a, b, (qp.low, qp.high), "bvls", tol=1e-14).x
    np.testing.assert_allclose(qp.x, expected, atol=1e-8)
    free = np.ix_(qp.free, qp.free)
    inverse = np.zeros((m, m))
    inverse[free] = np.linalg.inv(qp.hess[free])
    np.testing.assert_allclose(qp.inverse, inverse, rtol=1e-6, atol=1e-9)
