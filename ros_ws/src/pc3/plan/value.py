"""The terminal value: the cost from a state to the goal, by fitted value iteration on the model.

A horizon that is cheap to solve is far shorter than a swing-up, and from the hanging position
every short move looks worse than none. Each round here solves that short problem from many states
with the last round's value at its end, so the value looks one horizon further ahead each time.
It needs no torch, so a robot can change its goal.
"""

import math

import numpy as np

from pc3.arrays import Floats
from pc3.plan.cost import StageCost
from pc3.plan.dynamics import Dynamics
from pc3.plan.ilqr import Problem, open_loop, random_guess, solve
from pc3.plan.mlp import Mlp
from pc3.plan.mlp_kernel import pack
from pc3.plan.value_network import ValueNetwork
from pc3.progress import track

LOOKAHEAD = 280  # steps, over all rounds
HORIZON = 20
ITERATIONS = 4
TIERS = 3
BATCH = 50


def fit_value(dynamics: Dynamics, cost: StageCost, samples: Floats) -> Mlp:
    """A network whose squared norm is the value, fitted round `samples` (count, n)."""
    rng = np.random.default_rng(0)
    network = ValueNetwork(cost.goal, rng)
    # The samples, where their plans end, and where those end's plans end: the value is only ever
    # read at the end of a plan, and most of a run is spent near the goal.
    states = np.tile(samples, (TIERS, 1))
    actions = random_guess(rng, cost, HORIZON, len(states))
    rounds = math.ceil(LOOKAHEAD / HORIZON)
    for done in track(range(rounds), "value", rounds):
        problem = Problem(dynamics, cost, pack(network.mlp()))
        values, ends = np.empty(len(states), np.float32), np.empty_like(states)
        for first in range(0, len(states), BATCH):
            part = slice(first, first + BATCH)
            values[part], ends[part], actions[:, part] = _improve(
                problem, states[part], actions[:, part], rng
            )
        usable = np.isfinite(values)
        network.fit(states[usable], values[usable], rate=1e-2 * (1 - 0.8 * done / rounds))
        ends[~usable] = cost.goal
        states[len(samples) :] = ends[: -len(samples)]
    return network.mlp()


def _improve(
    problem: Problem, states: Floats, actions: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Cost, last state and actions of the better of a warm and a fresh start from each state."""
    count, n = states.shape
    guess = np.concatenate([actions, random_guess(rng, problem.cost, HORIZON, count)], 1)
    found, costs, _ = solve(problem, np.tile(states, (2, 1)), open_loop(guess, n), ITERATIONS)
    best = np.arange(count) + count * (costs[count:] < costs[:count])
    return costs[best], found.states[-1, best], np.nan_to_num(found.actions[:, best])
