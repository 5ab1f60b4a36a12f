"""A learned policy as a `Solver` that solves nothing: its run on the model, and its slopes."""

import numpy as np

from pc3.plan.compiled_dynamics import CompiledDynamics
from pc3.plan.cost import StageCost, stage_cost
from pc3.plan.dynamics import Batch, make_batch
from pc3.plan.mlp import Mlp
from pc3.plan.mlp_kernel import Forward, Packed, differentiate, forward, pack, set_biases
from pc3.plan.solver import OutOfTime, never
from pc3.runtime.jit import bind, kernel
from pc3.support.arrays import Floats


class Policy:
    """The action is the tanh of `network`'s output for (state, task code), within the limits."""

    def __init__(
        self,
        dynamics: CompiledDynamics,
        cost: StageCost,
        terminal: Mlp,
        horizon: int,
        network: Mlp,
        task_code: Floats,
    ) -> None:
        n = len(cost.goal_state)
        self._batch = batch = make_batch(n, cost.limits, horizon, 1, 1)
        self.start, self.gains, self.costs = batch.start, batch.gains, np.zeros(1)
        self.states, self.actions = batch.points[..., :n], batch.points[:-1, :, n:]
        self._dynamics, self._network = dynamics, network
        self._policy = pack(network.with_fixed_inputs(task_code))
        self.set_cost(cost, terminal)

    def set_cost(self, cost: StageCost, terminal: Mlp) -> None:
        self._terminal = pack(terminal).forward
        networks = self._policy, self._dynamics.network, self._terminal
        self._follow = bind(_follow, *networks, cost, self._batch)

    def set_code(self, task_code: Floats, terminal: Mlp) -> None:
        self._dynamics.set_code(task_code)
        set_biases(self._policy.forward, self._network.with_fixed_inputs(task_code))
        set_biases(self._terminal, terminal)

    def draw(self, seed: int) -> None:
        """Nothing is random."""

    def solve(self, iterations: int, out_of_time: OutOfTime = never) -> int:
        self.costs[0] = self._follow()
        return 0


@kernel
def _follow(
    policy: Packed, dynamics: Forward, terminal: Forward, cost: StageCost, batch: Batch
) -> float:
    """Fill `batch.points` and `batch.gains` for its one start, and return the cost."""
    horizon, _, m, n = batch.gains.shape
    actor, points, total = policy.forward, batch.points[:, 0], 0.0
    for t in range(horizon + 1):
        for i in range(n):
            value = dynamics.y[0, i] if t else batch.start[0, i]
            points[t, i] = actor.x[0, i] = dynamics.x[0, i] = terminal.x[0, i] = value
        if t < horizon:
            forward(actor, 1)
            for j in range(m):
                action = min(max(np.tanh(actor.y[0, j]), cost.limits[0, j]), cost.limits[1, j])
                points[t, n + j] = dynamics.x[0, n + j] = action
            total += float(stage_cost(cost, points[t]))
            forward(dynamics, 1)
    forward(terminal, 1)
    for i in range(n):
        total += terminal.y[0, i] ** 2
    differentiate(policy, points[:horizon], batch.gains[:, 0])
    for t in range(horizon):
        for j in range(m):
            action = points[t, n + j]
            slope = (1 - action**2) * (cost.limits[0, j] < action < cost.limits[1, j])
            for i in range(n):
                batch.gains[t, 0, j, i] *= slope
    return total if total < np.inf else np.inf
