"""The dynamics back end for small networks on a CPU: Numba kernels on the graph's weights."""

import numpy as np

from pc3.arrays import Floats
from pc3.jit import kernel
from pc3.plan.mlp import Mlp
from pc3.plan.mlp_kernel import Packed, evaluate, forward, jacobian, pack, workspace


class CompiledDynamics:
    name = "compiled"

    def __init__(self, mlp: Mlp, task_code: Floats) -> None:
        self._net = pack(mlp.with_fixed_inputs(task_code))

    def step(self, states: Floats, actions: Floats) -> Floats:
        return evaluate(self._net, np.concatenate((states, actions), 1), states.shape[1])

    def linearise(self, states: Floats, actions: Floats) -> Floats:
        return jacobian(self._net, np.concatenate((states, actions), 1), states.shape[1])

    def rollout(self, *arrays: Floats) -> tuple[Floats, Floats]:
        return _rollout(self._net, *arrays)


@kernel
def _rollout(
    net: Packed,
    start: Floats,
    reference: Floats,
    feedforward: Floats,
    gains: Floats,
    low: Floats,
    high: Floats,
) -> tuple[Floats, Floats]:
    horizon, starts, sizes, m = feedforward.shape
    n = start.shape[1]
    states = np.empty((horizon + 1, starts, sizes, n), np.float32)
    actions = np.empty_like(feedforward)
    layers = workspace(net, starts * sizes)
    x, y = layers[0], layers[-1]
    for row in range(starts * sizes):
        for i in range(n):
            y[row, i] = start[row // sizes, i]
    for t in range(horizon + 1):
        for s in range(starts):
            for a in range(sizes):
                row = s * sizes + a
                for i in range(n):
                    states[t, s, a, i] = x[row, i] = y[row, i]
                for j in range(m if t < horizon else 0):
                    u = feedforward[t, s, a, j]
                    for i in range(n):
                        u += gains[t, s, j, i] * (x[row, i] - reference[t, s, i])
                    actions[t, s, a, j] = x[row, n + j] = min(max(u, low[j]), high[j])
        if t < horizon:
            forward(net, layers)
    return states, actions
