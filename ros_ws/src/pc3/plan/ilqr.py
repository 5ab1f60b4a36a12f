"""Box-limited iLQR over a batch of starts, for any dynamics back end."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pc3.arrays import Floats
from pc3.jit import kernel
from pc3.plan.backward import backward_pass
from pc3.plan.cost import StageCost, total_costs
from pc3.plan.dynamics import Dynamics
from pc3.plan.mlp_kernel import Packed

STEP_SIZES = np.array([1, 0.5, 0.2, 0.05], np.float32)
TOLERANCE = 1e-6  # a smaller relative change in cost is float32 rounding


class Problem(NamedTuple):
    dynamics: Dynamics
    cost: StageCost
    terminal: Packed


class Trajectories(NamedTuple):
    """S affine policies: u = actions[t] + gains[t] @ (state - states[t]). All float32."""

    states: Floats  # (H + 1, S, n)
    actions: Floats  # (H, S, m)
    gains: Floats  # (H, S, m, n)


class Solution(NamedTuple):
    trajectories: Trajectories
    costs: Floats  # (S,); infinite where the model diverged
    iterations: int


def solve(
    problem: Problem,
    start: Floats,
    guess: Trajectories,
    iterations: int,
    out_of_time: Callable[[int], bool] = lambda done: False,
) -> Solution:
    """Improve each guess from its start (S, n).

    `out_of_time` is asked after each iteration, given how many are done. The first always runs,
    so that the result has gains.
    """
    dynamics, cost, terminal = problem
    horizon, starts, m = guess.actions.shape
    n, limits = start.shape[1], (cost.low, cost.high)
    first = dynamics.rollout(
        start, guess.states[:-1], guess.actions[:, :, None], guess.gains, *limits
    )
    states, actions = first[0][:, :, 0], first[1][:, :, 0]
    costs = total_costs(cost, terminal, states, actions)
    damping = np.zeros(starts)
    done = 0
    while True:
        jacobians = dynamics.linearise(states[:-1].reshape(-1, n), actions.reshape(-1, m))
        jacobians = jacobians.reshape(horizon, starts, n + m, n)
        changes, gains = backward_pass(cost, terminal, states, actions, jacobians, damping)
        feedforward = actions[:, :, None] + STEP_SIZES[:, None] * changes[:, :, None]
        tried = dynamics.rollout(start, states[:-1], feedforward, gains, *limits)
        converged = _keep_best(cost, terminal, *tried, states, actions, costs, damping)
        done += 1
        if converged or done >= iterations or out_of_time(done):
            return Solution(Trajectories(states, actions, gains), costs, done)


def open_loop(actions: Floats, state_size: int) -> Trajectories:
    """Action sequences (H, S, m) as a guess with no feedback."""
    horizon, starts, m = actions.shape
    return Trajectories(
        np.zeros((horizon + 1, starts, state_size), np.float32),
        np.ascontiguousarray(actions, np.float32),
        np.zeros((horizon, starts, m, state_size), np.float32),
    )


def random_guess(rng: np.random.Generator, cost: StageCost, horizon: int, starts: int) -> Floats:
    """Actions (H, S, m) that push one way and then the other, as a swing does."""
    level, switch = rng.random((2, starts, len(cost.low)), np.float32)
    before = np.arange(horizon)[:, None, None] < switch * horizon
    return cost.low + (cost.high - cost.low) * np.where(before, level, 1 - level)


@kernel
def _keep_best(
    cost: StageCost,
    terminal: Packed,
    tried_states: Floats,
    tried_actions: Floats,
    states: Floats,
    actions: Floats,
    costs: Floats,
    damping: Floats,
) -> bool:
    """The line search: move each start to its cheapest step size, or else damp it more.

    Updates the last four arguments, and returns whether every start has converged.
    """
    horizon, starts, sizes, m = tried_actions.shape
    n = states.shape[2]
    tried_costs = total_costs(
        cost,
        terminal,
        tried_states.reshape(horizon + 1, starts * sizes, n),
        tried_actions.reshape(horizon, starts * sizes, m),
    ).reshape(starts, sizes)
    converged = True
    for s in range(starts):
        best = np.argmin(tried_costs[s])
        gain = costs[s] - tried_costs[s, best]
        settled = abs(gain) <= TOLERANCE * tried_costs[s, best] < np.inf
        converged &= settled
        if gain > 0:
            costs[s] = tried_costs[s, best]
            damping[s] *= 0.1
            for t in range(horizon):
                for i in range(n):
                    states[t + 1, s, i] = tried_states[t + 1, s, best, i]
                for j in range(m):
                    actions[t, s, j] = tried_actions[t, s, best, j]
        elif not settled:
            damping[s] = max(10 * damping[s], 10 * cost.action_weights.max())
    return converged
