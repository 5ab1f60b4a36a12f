"""Optimal control problems to time solvers on, and the measure: time to within 1% of the best."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import NamedTuple

import numpy as np

from benchmarks import oracle
from pc3 import Controller
from pc3.bundle.bundle import Bundle
from pc3.plan.compiled_dynamics import CompiledDynamics
from pc3.plan.cost import StageCost
from pc3.plan.dynamics import Dynamics
from pc3.plan.ilqr import Ilqr, random_guess
from pc3.plan.mlp import Mlp
from pc3.plan.onnx_dynamics import OnnxDynamics
from pc3.support.arrays import Floats

BUDGETS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64)  # iterations
PATIENCE = 3  # seconds that one solve may take before a solver is asked for no more iterations


class Model(NamedTuple):
    dynamics: Mlp
    cost: StageCost
    terminal: Mlp
    horizon: int
    starts: int


class Problem(NamedTuple):
    start: Floats  # (n,)
    guess: Floats  # (H, S, m)


Solver = Callable[[Problem, int], Callable[[], Floats]]
"""Sets up a solve of that many iterations, untimed. The timed call gives actions (H, S, m)."""


def dynamics_on(mlp: Mlp, backend: str) -> Dynamics:
    """`backend` is "compiled", or a device for ONNX Runtime."""
    d, n = mlp.skip.shape
    if backend == "compiled":
        return CompiledDynamics(mlp, np.zeros(0))
    graph = mlp.to_onnx({"state": n, "action": d - n}, "next_state", d)
    return OnnxDynamics(graph, np.zeros(0), backend)


def ours(model: Model, dynamics: Dynamics) -> Solver:
    ilqr = Ilqr(dynamics, model.cost, model.terminal, model.horizon, model.starts)

    def prepare(problem: Problem, iterations: int) -> Callable[[], Floats]:
        def solve() -> Floats:
            ilqr.start[:] = problem.start
            ilqr.guess(problem.guess)
            ilqr.solve(iterations)
            return ilqr.actions.copy()

        return solve

    return prepare


def logged(rig: str, seed: int, count: int) -> tuple[Model, list[Problem]]:
    """Steps of a swing-up, a hold and a knock, each with the last plan's actions as its guess."""
    from pc3.sim.mujoco_plant import MujocoPlant  # the other problems need no MuJoCo
    from pc3.sim.rig_file import load_rig

    bundle = Bundle.load(rig)
    controller, problems = Controller(bundle, "cpu"), []
    solver = controller.planner.solver
    with closing(MujocoPlant(load_rig(rig))) as plant:
        plant.reset(seed)
        for step in range(240):
            if step == 160:
                plant.knock("hinge", 4)
            last = solver.actions[:, solver.costs.argmin(), None]
            guess = np.concatenate([last[1:], last[-1:]]) * (step > 0)
            plant.advance(controller.step(plant.render(), step * plant.period), plant.period)
            problems.append(Problem(solver.start[0].copy(), guess))
    dynamics, terminal = Mlp.from_onnx(bundle.dynamics), Mlp.from_onnx(bundle.value)
    model = Model(dynamics, controller.planner.cost, terminal, bundle.manifest.search.horizon, 1)
    return model, problems[:: len(problems) // count]


def synthetic(
    count: int,
    latent: int = 7,
    width: int = 64,
    horizon: int = 20,
    actuators: int = 1,
    starts: int = 1,
) -> tuple[Model, list[Problem]]:
    """Random networks of any size, with random guesses. The defaults are the cart-pole's sizes."""
    rng = np.random.default_rng([latent, width, horizon, actuators, starts])
    dynamics = oracle.random_mlp(rng, [latent + actuators, width, width, latent], size=0.2)
    dynamics = Mlp(dynamics.weights, dynamics.biases, 0.95 * dynamics.skip)
    dynamics.skip[latent:] = rng.normal(0, 0.2, (actuators, latent))
    terminal = oracle.random_mlp(rng, [latent, 64, 64, latent], size=0.5)
    cost = oracle.quadratic_cost(np.ones(latent), np.full(actuators, 0.3), 1)
    problems = [
        Problem(
            rng.standard_normal(latent, np.float32), random_guess(rng, cost.limits, horizon, starts)
        )
        for _ in range(count)
    ]
    return Model(dynamics, cost, terminal, horizon, starts), problems


def race(model: Model, problem: Problem, solvers: Mapping[str, Solver]) -> dict[str, float]:
    """Each solver's seconds for the fewest iterations that come within 1% of anyone's best.

    Infinite for one that never does. Every result is costed by the same float64 oracle.
    """
    curves: dict[str, dict[int, float]] = {name: {} for name in solvers}
    for name, curve in curves.items():
        for iterations in BUDGETS:
            solve, began = solvers[name](problem, iterations), time.perf_counter()
            actions = np.clip(solve(), *model.cost.limits)
            slow = time.perf_counter() - began > PATIENCE
            curve[iterations] = np.nanmin(oracle.total_cost(*model[:3], problem.start, actions))
            recent = list(curve.values())[-4:]
            if slow or (iterations >= 16 and np.ptp(recent) < 1e-5 * recent[-1]):
                break
    best = min(min(curve.values()) for curve in curves.values())
    enough = {
        name: next((k for k, cost in curve.items() if cost <= 1.01 * best), None)
        for name, curve in curves.items()
    }
    return {
        name: seconds(solvers[name](problem, k)) if k else math.inf for name, k in enough.items()
    }


def seconds(call: Callable[[], object], budget: float = 0.03) -> float:
    """The quickest of as many calls as fit the budget, and at least two."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < budget:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)
