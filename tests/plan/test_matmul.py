import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pc3.plan.matmul import LANES, ROWS, aligned_zeros, product, round_up


@given(st.integers(1, 20), st.integers(1, 70), st.integers(1, 9), st.booleans(), st.booleans())
def test_product_equals_numpy_and_writes_nothing_else(rows, inner, vectors, one_row, transposed):
    rng, padded = np.random.default_rng(rows), round_up(rows, ROWS)
    x = rng.standard_normal((padded, inner + 2), np.float32)
    w = rng.standard_normal((inner, vectors * LANES), np.float32)
    base = rng.standard_normal((1 if one_row else padded, vectors * LANES), np.float32)
    out = aligned_zeros(padded + 1, vectors * LANES)
    product(np.asfortranarray(x) if transposed else x, w, base, out, rows)
    np.testing.assert_allclose(out[:padded], base + x[:, :inner] @ w, atol=1e-4)
    assert not out[padded].any()
    assert out.ctypes.data % 64 == 0
