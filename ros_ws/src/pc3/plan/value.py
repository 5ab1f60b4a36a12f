"""The terminal value: the cost from a state to the goal, by fitted value iteration on the model.

A horizon that is cheap to solve is far shorter than a swing-up, and from the hanging position
every short move looks worse than none. Each round here solves that short problem from many states
with the last round's value at its end, so the value looks one horizon further ahead each time.
It needs no torch, so a robot can change its goal.
"""

import numpy as np

from pc3.plan.cost import StageCost
from pc3.plan.dynamics import Dynamics
from pc3.plan.ilqr import Ilqr, random_guess
from pc3.plan.matmul import round_up
from pc3.plan.mlp import Mlp
from pc3.plan.value_network import ValueNetwork
from pc3.support.arrays import Floats
from pc3.support.progress import track

ROUNDS = 14
HORIZON, SHORTEST = 20, 0.25  # steps, and seconds
ITERATIONS = 4
TIERS = 3
BATCH = 50


def horizon_for(period: float) -> int:
    """The usual number of steps, or more for a fast camera."""
    return max(HORIZON, round(SHORTEST / period))


def fit_value(
    dynamics: Dynamics,
    cost: StageCost,
    samples: Floats,
    codes: Floats | None = None,
    horizon: int = HORIZON,
) -> Mlp:
    """A network whose squared norm is the value, fitted round `samples` (count, n).

    With a family's task `codes` (count, k), it takes a code after the state: see `value_for`.
    The dynamics are then left with one of them.
    """
    rng, goal = np.random.default_rng(0), cost.goal_state
    codes = np.zeros((1, 0), np.float32) if codes is None else codes
    network = ValueNetwork(goal, rng, codes.shape[1])
    # The samples, where their plans end, and where plans from there end: the value is only ever
    # read at the end of a plan, and most of a run is spent near the goal.
    count = round_up(max(len(samples), BATCH * len(codes)), BATCH)
    states = np.tile(np.resize(samples, (count, len(goal))), (TIERS, 1))
    tasks = codes[np.arange(len(states)) % count // BATCH % len(codes)]
    mean = np.append(0 * goal, codes.mean(0))
    spread = np.append(0 * goal + 1, 0 * codes[0] + np.linalg.norm(codes.std(0)) + 1e-6)
    actions = random_guess(rng, cost.limits, horizon, len(states))
    value = network.mlp().standardising(mean, spread)
    for done in track(range(ROUNDS), "value", ROUNDS):
        terminal = value.with_fixed_inputs(codes[0]).zero_at(goal)
        solver = Ilqr(dynamics, cost, terminal, horizon, 2 * BATCH)
        values, ends = np.empty(len(states), np.float32), np.empty_like(states)
        for first in range(0, len(states), BATCH):
            part = slice(first, first + BATCH)
            if codes.size:
                solver.set_code(tasks[first], value_for(value, tasks[first], goal))
            fresh = random_guess(rng, cost.limits, horizon, BATCH)
            solver.start[:] = np.tile(states[part], (2, 1))
            solver.guess(np.concatenate([actions[:, part], fresh], 1))
            solver.solve(ITERATIONS)
            best = np.arange(BATCH) + BATCH * solver.costs.reshape(2, BATCH).argmin(0)
            values[part], ends[part] = solver.costs[best], solver.states[-1, best]
            actions[:, part] = solver.actions[:, best]
        usable, inputs = np.isfinite(values), (np.hstack([states, tasks]) - mean) / spread
        network.fit(inputs[usable], values[usable], rate=1e-2 * (1 - 0.8 * done / ROUNDS))
        value = network.mlp().standardising(mean, spread)
        ends[~usable] = goal
        states[count:] = ends[:-count]
    return value if codes.size else value.zero_at(goal)


def value_for(value: Mlp, task_code: Floats, goal: Floats) -> Mlp:
    """A network of the state alone: `value` for that rig, if it is a family's."""
    if len(value.skip) == len(goal):
        return value
    return value.with_fixed_inputs(task_code).zero_at(goal)


def stage_value(cost: StageCost) -> Mlp:
    """The state's own cost once more, with no look ahead, in the same form."""
    root = np.sqrt(cost.weights[: len(cost.goal_state)])
    return Mlp.linear(np.diag(root), -root * cost.goal_state)
