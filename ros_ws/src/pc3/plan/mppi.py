"""Model predictive path integral control (Williams et al., 2017), for any dynamics back end.

A sample's score is the stage and terminal cost less its noise's own action cost. What is left of
that is 2 w u'n, the usual correction for sampling round the plan; it is exactly the importance
weight when the temperature is 2 w noise^2. Unlike the paper's, the noise is cut at the limits.
"""

import numpy as np

from pc3.plan.cost import StageCost, stage_cost
from pc3.plan.dynamics import Batch, Dynamics, make_batch
from pc3.plan.matmul import aligned_zeros
from pc3.plan.mlp import Mlp
from pc3.plan.mlp_kernel import Forward, evaluate, pack, set_biases
from pc3.plan.solver import SEEDS, OutOfTime, never
from pc3.runtime.jit import bind, kernel
from pc3.support.arrays import Floats


class Mppi:
    """A `Solver` of one plan, with no feedback. `noise` is in fractions of the reach."""

    def __init__(
        self,
        dynamics: Dynamics,
        cost: StageCost,
        terminal: Mlp,
        horizon: int,
        samples: int,
        noise: float,
        temperature: float,
    ) -> None:
        n, m = len(cost.goal_state), cost.limits.shape[1]
        self.batch, self._plan = (make_batch(n, cost.limits, horizon, s, 1) for s in (samples, 1))
        self.start, self.gains = self._plan.start, self._plan.gains
        self.states, self.actions = self._plan.tried[:, :, 0, :n], self._plan.points[:-1, :, n:]
        self.costs, self.weights = np.zeros(1), np.zeros(samples)
        self._dynamics, self._temperature = dynamics, temperature
        self._rollout, self._follow = (
            dynamics.bind(batch).first_rollout for batch in (self.batch, self._plan)
        )
        # Mirrored pairs cancel where the cost is flat. Each seed reads from another place on.
        shape = horizon * (samples // 2) + SEEDS * horizon, m
        self._noise = noise * np.random.default_rng(0).standard_normal(shape, np.float32)
        self._seed = 0
        self._perturb = bind(_perturb, self._plan, self.batch, self._noise, open_last=0)
        self.set_cost(cost, terminal)

    @property
    def effective_samples(self) -> float:
        """Near 1, the temperature is too low for the cost's scale."""
        return float(1 / self.weights.dot(self.weights)) if self.weights.any() else 0.0

    def set_cost(self, cost: StageCost, terminal: Mlp) -> None:
        self._terminal = value = pack(terminal).forward
        room = aligned_zeros(*self.batch.start.shape)
        self._score = bind(_score, cost, value, self.batch, self.weights, room)
        self._score_plan = bind(_score, cost, value, self._plan, self.costs, room)
        self._average = bind(
            _average, cost, self._plan, self.batch, self.weights, float(self._temperature)
        )

    def set_code(self, task_code: Floats, terminal: Mlp) -> None:
        self._dynamics.set_code(task_code)
        set_biases(self._terminal, terminal)

    def draw(self, seed: int) -> None:
        self._seed = seed

    def solve(self, iterations: int, out_of_time: OutOfTime = never) -> int:
        done = 0
        while True:
            self._perturb((self._seed + 89 * done) % SEEDS * len(self.actions))
            self._rollout()
            self._score()
            found = self._average()
            done += 1
            if not found or done >= iterations or out_of_time(done):
                break
        self._follow()
        self._score_plan()
        if not found:
            self.costs.fill(np.inf)
        return done


@kernel
def _perturb(plan: Batch, batch: Batch, noise: Floats, first: int) -> None:
    """Give each sample the plan's start, and its actions with noise from row `first` on."""
    horizon, samples, m, n = batch.gains.shape
    for s in range(samples):
        for i in range(n):
            batch.start[s, i] = plan.start[0, i]
    for t in range(horizon):
        for s in range(samples):
            sign = 0 if s == samples - 1 and samples % 2 else 1 - 2 * (s % 2)
            row = first + min(s // 2, samples // 2 - 1) * horizon + t
            for j in range(m):
                batch.changes[t, s, j] = plan.points[t, 0, n + j] + sign * noise[row, j]


@kernel
def _score(cost: StageCost, terminal: Forward, batch: Batch, costs: Floats, room: Floats) -> None:
    """Write each run's cost to `costs` (S,). `room` (S or more, n) is scratch."""
    horizon, samples, _, n = batch.gains.shape
    evaluate(terminal, batch.tried[horizon, :, 0], room)
    for s in range(samples):
        costs[s] = 0
        for i in range(n):
            costs[s] += room[s, i] ** 2
    for t in range(horizon):
        for s in range(samples):
            costs[s] += stage_cost(cost, batch.tried[t, s, 0])
    for s in range(samples):
        if not costs[s] < np.inf:
            costs[s] = np.inf


@kernel
def _average(cost: StageCost, plan: Batch, batch: Batch, scores: Floats, heat: float) -> bool:
    """Turn costs into weights, and the plan into the weighted mean. False if none is finite."""
    horizon, samples, m, n = batch.gains.shape
    for t in range(horizon):
        for j in range(n, n + m):
            for s in range(samples):
                if scores[s] < np.inf:
                    noise = batch.tried[t, s, 0, j] - plan.points[t, 0, j]
                    scores[s] -= cost.weights[j] * noise**2
    least, total = np.inf, 0.0
    for s in range(samples):
        least = min(least, scores[s])
    for s in range(samples):
        scores[s] = np.exp((least - scores[s]) / heat) if scores[s] < np.inf else 0
        total += scores[s]
    if not total:
        return False
    for s in range(samples):
        scores[s] /= total
    for t in range(horizon):
        for j in range(n, n + m):
            mean = 0.0
            for s in range(samples):
                if scores[s]:
                    mean += scores[s] * batch.tried[t, s, 0, j]
            plan.points[t, 0, j] = mean
    return True
