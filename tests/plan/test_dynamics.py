"""Both back ends, on every device that is here, against the float64 oracle."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import oracle
from pc3.plan.compiled_dynamics import CompiledDynamics
from pc3.plan.dynamics import make_batch
from pc3.plan.mlp import Mlp
from pc3.plan.onnx_dynamics import OnnxDynamics
from pc3.runtime.devices import candidates


@pytest.mark.parametrize("backend", ["compiled", *candidates("auto")])
@settings(max_examples=15)
@given(
    n=st.integers(1, 20),
    m=st.integers(1, 3),
    k=st.integers(0, 2),
    widths=st.lists(st.integers(3, 80), min_size=1, max_size=3),
    horizon=st.integers(1, 12),
    starts=st.integers(1, 19),
    count=st.integers(1, 16),
)
def test_step_jacobians_and_rollouts(backend, n, m, k, widths, horizon, starts, count):
    rng = np.random.default_rng(n)
    full = oracle.random_mlp(rng, [n + m + k, *widths, n], size=0.3)
    full = replace(full, skip=full.skip + rng.normal(0, 0.05, full.skip.shape))
    code = rng.normal(size=k)
    inputs = {"state": n, "action": m} | ({"task_code": k} if k else {})
    graph = full.to_onnx(inputs, "next_state", n + m)
    if backend == "compiled":
        dynamics = CompiledDynamics(Mlp.from_onnx(graph), code)
    else:
        dynamics = OnnxDynamics(graph, code, backend)
    batch = make_batch(n, np.array([[-0.5] * m, [0.8] * m], np.float32), horizon, starts, count)
    passes, mlp = dynamics.bind(batch), full.with_fixed_inputs(code)
    for _ in range(2):  # new values in the same arrays
        for array in batch.start, batch.points, batch.gains, batch.changes:
            array[:] = rng.normal(0, 0.4, array.shape)
        point = batch.points[0, 0]
        expected = oracle.forward(full, np.concatenate([point, code]))
        np.testing.assert_allclose(dynamics.step(point[:n], point[n:]), expected, atol=1e-5)
        passes.linearise()
        np.testing.assert_allclose(
            batch.jacobians, oracle.jacobian(mlp, batch.points[:-1]), atol=1e-5
        )
        for sizes, rollout in (1, passes.first_rollout), (count, passes.rollout):
            rollout()
            expected = oracle.rollout(mlp, batch)
            np.testing.assert_allclose(batch.tried[:, :, :sizes], expected[:, :, :sizes], atol=1e-3)


def test_a_trained_model_needs_one_reverse_pass_per_code_entry(bundle):
    mlp = Mlp.from_onnx(bundle.dynamics)
    mix, seeds = mlp.factored_last_layer()
    assert len(seeds) == bundle.manifest.latent.code_size
    np.testing.assert_allclose((mix @ seeds).T, mlp.weights[-1], atol=1e-6)
