"""Real controllers as encoders: their actions at given states, logged and sorted into levels."""

from collections.abc import Mapping

import numpy as np

from pc3.analysis.bottleneck.gaussian import Gaussian, root
from pc3.bundle.manifest import Search
from pc3.plan.compiled_dynamics import CompiledDynamics
from pc3.plan.cost import StageCost
from pc3.plan.ilqr import Ilqr
from pc3.plan.mlp import Mlp
from pc3.plan.mppi import Mppi
from pc3.plan.solver import SEEDS, Solver
from pc3.support.arrays import Floats

LEVELS = 9
REPEATS = 16  # of MPPI at each state, since its action is random
THOROUGH = 20  # iterations
UNLIMITED = 1e3  # standard deviations of the actions


def log_actions(ilqr: Solver, mppi: Solver, states: Floats, iterations: int) -> dict[str, Floats]:
    """For each controller, (states, repeats, m). Bang-bang keeps only the sign of iLQR's.

    In a running loop iLQR has converged, and MPPI starts from a good plan, unless it is one step.
    """

    def plan(solver: Solver, state: Floats, guess: Floats | float, seed: int, count: int) -> Floats:
        solver.start[:] = state
        solver.draw(seed % SEEDS)
        solver.actions[:, 0] = guess
        solver.solve(count)
        return np.array(solver.actions[:, solver.costs.argmin()])

    sampled, solved = [], []
    for number, state in enumerate(states):
        guess = plan(ilqr, state, 0, number, THOROUGH)
        solved.append(guess[:1].copy())
        guess *= len(guess) > 1
        seeds = range(number * REPEATS, (number + 1) * REPEATS)
        sampled.append([plan(mppi, state, guess, seed, iterations)[0] for seed in seeds])
    signs = np.where(np.array(solved) < 0, -np.inf, np.inf)
    return {"bang-bang": signs, "MPPI": np.array(sampled), "iLQR": np.array(solved)}


def linear_solvers(system: Gaussian) -> tuple[Solver, Solver, Floats]:
    """iLQR and MPPI for its one step, and the matrix from their actions to the system's."""
    (n, m), unit = system.b.shape, np.linalg.cholesky(system.s0)
    limit = UNLIMITED * np.sqrt(np.trace(np.linalg.solve(system.s0, system.su)))
    weights = np.repeat([0, system.temperature / 2], [n, m])
    fields = 0 * weights, weights, np.zeros((0, 1)), np.zeros(0), np.outer([-limit, limit], [1] * m)
    cost = StageCost(*(np.array(field, np.float32) for field in fields))
    step = CompiledDynamics(Mlp.linear(np.hstack([system.a, system.b @ unit]).T), np.zeros(0))
    problem = step, cost, Mlp.linear(root(system.q / 2)), 1
    return Ilqr(*problem, 1), Mppi(*problem, Search().samples, 1, system.temperature), unit.T


def as_encoders(logs: Mapping[str, Floats], low: Floats, high: Floats) -> dict[str, Floats]:
    """p(y|x), where y is the nearest of nine levels for each actuator."""
    encoders: dict[str, Floats] = {}
    for name, actions in logs.items():
        levels = np.round((LEVELS - 1) * np.clip((actions - low) / (high - low), 0, 1))
        _, y = np.unique(levels.reshape(-1, levels.shape[-1]), axis=0, return_inverse=True)
        encoders[name] = np.eye(y.max() + 1)[y.reshape(actions.shape[:2])].mean(1)
    return encoders
