"""The dynamics back end for small networks on a CPU: Numba kernels on the graph's weights."""

import numpy as np

from pc3.plan.dynamics import Batch, Passes
from pc3.plan.mlp import Mlp
from pc3.plan.mlp_kernel import CHUNK, Forward, differentiate, forward, pack, set_biases
from pc3.runtime.jit import bind, kernel
from pc3.support.arrays import Floats


class CompiledDynamics:
    name = "compiled"

    def __init__(self, mlp: Mlp, task_code: Floats) -> None:
        self._mlp, self._packed = mlp, pack(mlp.with_fixed_inputs(task_code))
        self.network = self._packed.forward
        self._forward_one = bind(forward, self.network, 1)

    def set_code(self, task_code: Floats) -> None:
        set_biases(self.network, self._mlp.with_fixed_inputs(task_code))

    def step(self, state: Floats, action: Floats) -> Floats:
        net, n = self.network, len(state)
        net.x[0, :n], net.x[0, n:] = state, action
        self._forward_one()
        return np.array(net.y[0, :n])

    def bind(self, batch: Batch) -> Passes:
        assert len(batch.step_sizes) <= CHUNK, "a start's rollouts must fit in one chunk"
        _, _, n, d = batch.jacobians.shape
        points, jacobians = batch.points[:-1].reshape(-1, d), batch.jacobians.reshape(-1, n, d)
        return Passes(
            bind(differentiate, self._packed, points, jacobians),
            bind(_rollout, self.network, batch, len(batch.step_sizes)),
            bind(_rollout, self.network, batch, 1),
        )


@kernel
def _rollout(net: Forward, batch: Batch, sizes: int) -> None:
    horizon, starts, m, n = batch.gains.shape
    for first in range(0, starts, CHUNK // sizes):
        count = min(CHUNK // sizes, starts - first)
        for t in range(horizon + 1):
            for k in range(count):
                s = first + k
                for a in range(sizes):
                    row = k * sizes + a
                    for i in range(n):
                        value = net.y[row, i] if t else batch.start[s, i]
                        batch.tried[t, s, a, i] = net.x[row, i] = value
                    for j in range(m if t < horizon else 0):
                        u = batch.points[t, s, n + j] + batch.step_sizes[a] * batch.changes[t, s, j]
                        for i in range(n):
                            u += batch.gains[t, s, j, i] * (net.x[row, i] - batch.points[t, s, i])
                        u = min(max(u, batch.limits[0, j]), batch.limits[1, j])
                        batch.tried[t, s, a, n + j] = net.x[row, n + j] = u
            if t < horizon:
                forward(net, count * sizes)
