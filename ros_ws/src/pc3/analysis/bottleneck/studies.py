"""A problem's curve, with the controllers placed on it: for a linear system, and for a bundle."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from pc3.analysis.bottleneck import systems
from pc3.analysis.bottleneck.controllers import (
    LEVELS,
    THOROUGH,
    as_encoders,
    linear_solvers,
    log_actions,
)
from pc3.analysis.bottleneck.curve import Point, betas
from pc3.analysis.bottleneck.discrete import Discrete
from pc3.analysis.bottleneck.gaussian import Gaussian, root
from pc3.bundle.bundle import Bundle
from pc3.control.planner import Planner
from pc3.plan.backends import open_predictor
from pc3.plan.dynamics import make_batch
from pc3.plan.ilqr import Ilqr
from pc3.plan.value import value_for
from pc3.support.arrays import Floats

DRAWN, LOGGED = 400, 100  # states from a Gaussian, and from a bag or a bundle
NEAREST = 0.2  # the share of the states, round the goal, that the linearisation is for
PRIOR = 0.5  # the actions' standard deviation, as a share of their reach
GRID_SIZE = 100  # actions, at most


class Study(NamedTuple):
    """Costs are above `least_cost`, that of the path-integral policy."""

    title: str
    least_cost: float
    information: float  # I(X;U)
    betas: Floats
    curve: list[Point]
    controllers: dict[str, Point]


def paper_studies(count: int) -> list[Study]:
    linear = systems.linear_cart_pole()
    ilqr, mppi, unit = linear_solvers(linear)
    logs = {k: u @ unit for k, u in log_actions(ilqr, mppi, systems.GRID, 1).items()}
    problem, ends = systems.discrete_cart_pole(), systems.FORCES[[0, -1], None]
    return [
        linear_study("Linearised cart-pole", linear, count),
        _study(
            "Cart-pole, 81 states by 9 actions", problem, problem, as_encoders(logs, *ends), count
        ),
    ]


def linear_study(title: str, system: Gaussian, count: int) -> Study:
    rng = np.random.default_rng(0)
    states = rng.standard_normal((DRAWN, len(system.a))) @ root(system.sx).T
    ilqr, mppi, _ = linear_solvers(system)
    logs = log_actions(ilqr, mppi, states, 1)
    logs |= {name: logs[name] / (logs[name].std((0, 1)) + 1e-9) for name in ("MPPI", "iLQR")}
    high = np.array(2.5)  # each one's own standard deviations, since there are no limits
    return _study(title, system, system.at(states, rng), as_encoders(logs, -high, high), count)


def bundle_studies(
    bundle: Bundle, states: Floats, recorded: Floats | None, count: int
) -> list[Study]:
    """`states` are latents, and `recorded` the actions that followed them, if any did."""
    ilqr, mppi = (
        Planner(bundle.adjusted(None, {"planner": name}), "cpu") for name in ("ilqr", "mppi")
    )
    cost, (n, m) = ilqr.cost, (states.shape[1], ilqr.cost.limits.shape[1])
    temperature = 2 * float(cost.weights[n]) * PRIOR**2  # so that the prior is the action's cost
    dynamics, batch = open_predictor(bundle), make_batch(n, cost.limits, 1, 1)
    batch.points[0, 0] = cost.goal
    dynamics.bind(batch).linearise()
    a, b = np.hsplit(batch.jacobians[0, 0].astype(float), [n])
    away = (states - cost.goal_state).astype(float)
    near = away[np.linalg.norm(away, axis=1).argsort()[: max(round(NEAREST * len(away)), n)]]
    shape = np.diag(2.0 * cost.weights[:n]), near.T @ near / len(near), PRIOR**2 * np.eye(m)
    linear = Gaussian(a, b, *shape, temperature).looking_ahead()

    chosen = np.unique(np.linspace(0, len(states) - 1, LOGGED).astype(int))
    levels = max(2, min(LEVELS, int(GRID_SIZE ** (1 / m))))
    grid = np.array(
        list(product(*np.linspace(cost.limits[0], cost.limits[1], levels).T)), np.float32
    )[:GRID_SIZE]
    terminal = value_for(ilqr.aim.value, np.array(bundle.manifest.task_code), cost.goal_state)
    ahead = Ilqr(dynamics, cost, terminal, bundle.manifest.search.horizon, len(grid))
    costs = []
    for state in states[chosen]:
        ahead.start[:] = [dynamics.step(state, action) for action in grid]
        ahead.guess(0)
        ahead.solve(THOROUGH)
        first = ahead.costs.copy()  # then from the best run, or local minima pass for information
        ahead.guess(ahead.actions[:, first.argmin(), None].copy())
        ahead.solve(THOROUGH)
        costs.append(np.minimum(first, ahead.costs).clip(max=1e9) + grid**2 @ cost.weights[n:])
    problem = Discrete(np.array(costs), temperature)
    logs = log_actions(ilqr.solver, mppi.solver, states[chosen], bundle.manifest.search.iterations)
    if recorded is not None:
        logs["recorded"] = recorded[chosen, None]
    title = f"{len(chosen)} latents by {len(grid)} actions"
    return [
        linear_study("Linearised at the goal", linear, count),
        _study(title, problem, problem, as_encoders(logs, *cost.limits), count),
    ]


def _study(
    title: str,
    problem: Gaussian | Discrete,
    sampled: Discrete,
    encoders: Mapping[str, Floats],
    count: int,
) -> Study:
    def above(point: Point, least: float) -> Point:
        return point._replace(cost=point.cost - least, best_cost=point.best_cost - least)

    sweep, least = betas(problem.critical, count), problem.least_cost
    curve = [above(point, least) for point in problem.curve(sweep)]
    marks = {name: above(sampled.measure(y), sampled.least_cost) for name, y in encoders.items()}
    return Study(title, least, problem.information, sweep, curve, marks)
