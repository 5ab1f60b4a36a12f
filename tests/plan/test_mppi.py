from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import oracle
from benchmarks.problems import dynamics_on, synthetic
from pc3.analysis.bottleneck.systems import linear_cart_pole
from pc3.analysis.evaluate import evaluate
from pc3.bundle.bundle import Bundle
from pc3.plan.mlp import Mlp
from pc3.plan.mppi import Mppi
from pc3.runtime.devices import candidates

MODEL, (PROBLEM,) = synthetic(1, actuators=2, horizon=8)


def mppi(backend="compiled", samples=33, dynamics=MODEL.dynamics):
    solver = Mppi(dynamics_on(dynamics, backend), MODEL.cost, MODEL.terminal, 8, samples, 0.4, 1)
    solver.start[:] = PROBLEM.start
    return solver


@pytest.mark.parametrize("plan", [0, 3])
def test_one_update_gives_the_path_integral_policy_s_mean(plan):
    system = linear_cart_pole()
    dynamics = dynamics_on(Mlp.linear(np.hstack([system.a, system.b]).T), "compiled")
    cost = oracle.quadratic_cost(np.zeros(4), [1 / 32], 1e3)
    solver = Mppi(dynamics, cost, Mlp.linear(np.eye(4) / 2**0.5), 1, 200_000, 4, 1)
    solver.start[:], solver.actions[:] = [0, 0, 0.2, 1], plan
    solver.solve(1)
    assert solver.actions.item() == pytest.approx(2.562578, abs=0.03)


@given(st.integers(0, 250), st.integers(2, 40))
def test_an_update_is_the_weighted_mean_of_its_clipped_samples(seed, samples):
    solver = mppi(samples=samples)
    solver.draw(seed)
    solver.actions[:] = before = PROBLEM.guess
    solver.solve(1)
    tried = solver.batch.tried[:-1, :, 0, 7:]
    scores = oracle.total_cost(*MODEL[:3], PROBLEM.start, tried) - 0.3 * np.square(
        tried - before
    ).sum((0, 2))
    weights = np.exp(scores.min() - scores) / np.exp(scores.min() - scores).sum()
    assert abs(tried).max() <= 1
    assert solver.actions[:, 0] == pytest.approx(weights @ tried, abs=1e-3)
    assert solver.effective_samples == pytest.approx(1 / (weights @ weights), rel=1e-2)
    assert solver.costs == pytest.approx(
        oracle.total_cost(*MODEL[:3], PROBLEM.start, solver.actions), rel=1e-4
    )


@pytest.mark.parametrize("device", candidates("auto"))
def test_every_back_end_gives_the_same_plan(device):
    solvers = mppi(), mppi(device)
    assert [solver.solve(3) for solver in solvers] == [3, 3]
    assert solvers[1].actions == pytest.approx(solvers[0].actions, abs=1e-3)


def test_a_model_that_diverges_leaves_the_plan_and_says_so():
    solver = mppi(dynamics=replace(MODEL.dynamics, skip=1e12 * MODEL.dynamics.skip))
    solver.actions[:] = 0.25
    solver.solve(2)
    assert solver.costs[0] == np.inf and (solver.actions == 0.25).all()


@pytest.mark.parametrize("rig", ["pendulum", "cartpole"])
def test_swings_up_and_holds(rig, rig_file):
    from pc3.sim.rig_file import load_rig  # the rest run on a machine with no MuJoCo

    bundle = Bundle.load(rig).adjusted(None, {"planner": "mppi"})
    assert evaluate(load_rig(rig_file(rig, success={"until": 7})), bundle, [3])[0].success
