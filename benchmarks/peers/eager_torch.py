"""A dynamics back end for our own solver, as one would write it in eager torch."""

import torch

from benchmarks import oracle
from pc3.plan.dynamics import Batch, Passes
from pc3.plan.mlp import Mlp
from pc3.support.arrays import Floats


class TorchDynamics:
    name = "torch"

    def __init__(self, mlp: Mlp) -> None:
        self._mlp = oracle.converted(mlp, lambda array: torch.tensor(array, dtype=torch.float32))

    def step(self, state: Floats, action: Floats) -> Floats:
        return self._forward(torch.tensor([*state, *action])).numpy()

    def bind(self, batch: Batch) -> Passes:
        start, points, gains, changes, sizes, limits, jacobians, tried = map(
            torch.from_numpy, batch
        )
        n, (low, high) = start.shape[1], limits
        differentiate = torch.vmap(torch.func.jacrev(self._forward))

        def linearise() -> None:
            jacobians.copy_(differentiate(points[:-1].flatten(0, 1)).view_as(jacobians))

        @torch.inference_mode()
        def rollout() -> None:
            feedforward = points[:-1, :, None, n:] + sizes[:, None] * changes[:, :, None]
            offsets = feedforward - points[:-1, :, None, :n] @ gains.mT
            state, visited = start[:, None].expand(-1, len(sizes), -1), []
            for offset, gain in zip(offsets, gains.mT, strict=True):
                visited.append(torch.cat([state, offset.baddbmm(state, gain).clamp(low, high)], -1))
                state = self._forward(visited[-1])
            tried[:-1], tried[-1, ..., :n] = torch.stack(visited), state

        return Passes(linearise, rollout, rollout)

    def _forward(self, point: torch.Tensor) -> torch.Tensor:
        return oracle.network(self._mlp, point, torch.sqrt)
