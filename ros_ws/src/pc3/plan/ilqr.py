"""Box-limited iLQR over a batch of starts, for any dynamics back end."""

from functools import cached_property

import numpy as np

from pc3.plan.backward import backward_pass, scratch
from pc3.plan.cost import StageCost
from pc3.plan.dynamics import Dynamics, make_batch
from pc3.plan.line_search import keep_best
from pc3.plan.matmul import aligned_zeros
from pc3.plan.mlp import Mlp
from pc3.plan.mlp_kernel import pack, set_biases
from pc3.plan.solver import SEEDS, OutOfTime, never
from pc3.runtime.jit import bind
from pc3.support.arrays import Floats


class Ilqr:
    """A `Solver` that improves all its starts side by side."""

    def __init__(
        self,
        dynamics: Dynamics,
        cost: StageCost,
        terminal: Mlp,
        horizon: int,
        starts: int,
        sizes: int = 4,
    ) -> None:
        n = len(cost.goal_state)
        self.batch = batch = make_batch(n, cost.limits, horizon, starts, sizes)
        self.start, self.gains = batch.start, batch.gains
        self.states, self.actions = batch.points[..., :n], batch.points[:-1, :, n:]
        self.costs, self._damping = np.zeros((2, starts))
        self._linearise, self._rollout, self._first_rollout = dynamics.bind(batch)
        self._dynamics = dynamics
        self.set_cost(cost, terminal)

    def set_cost(self, cost: StageCost, terminal: Mlp) -> None:
        batch, (_, starts, m, n) = self.batch, self.gains.shape
        value, room, sizes = pack(terminal), scratch(n, m, starts), len(batch.step_sizes)
        self._backward = bind(backward_pass, cost, value, batch, self._damping, room)
        search = cost, value.forward, batch, self.costs, self._damping, aligned_zeros(sizes, n)
        self._keep_best, self._keep_first = (bind(keep_best, *search, k) for k in (sizes, 1))
        self._terminal = value.forward

    def set_code(self, task_code: Floats, terminal: Mlp) -> None:
        self._dynamics.set_code(task_code)
        set_biases(self._terminal, terminal)

    def draw(self, seed: int) -> None:
        self.guess(self._guesses[:, seed : seed + len(self.start)])

    def guess(self, actions: Floats | float) -> None:
        """Start from action sequences (H, S, m), with no feedback."""
        self.batch.points.fill(0)
        self.gains.fill(0)
        self.actions[:] = actions

    def solve(self, iterations: int, out_of_time: OutOfTime = never) -> int:
        self.batch.changes.fill(0)
        self.costs.fill(np.inf)
        self._damping.fill(0)
        self._first_rollout()
        self._keep_first()
        done = 0
        while True:
            self._linearise()
            self._backward()
            self._rollout()
            converged = self._keep_best()
            done += 1
            if converged or done >= iterations or out_of_time(done):
                return done

    @cached_property
    def _guesses(self) -> Floats:
        horizon, starts, _ = self.actions.shape
        return random_guess(np.random.default_rng(0), self.batch.limits, horizon, SEEDS + starts)


def random_guess(rng: np.random.Generator, limits: Floats, horizon: int, starts: int) -> Floats:
    """Actions (H, S, m) that push one way and then the other, as a swing does."""
    low, high = limits
    level, switch = rng.random((2, starts, len(low)), np.float32)
    before = np.arange(horizon)[:, None, None] < switch * horizon
    actions: Floats = low + (high - low) * np.where(before, level, 1 - level)
    return actions
