"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight matrix's gradients.

On small networks that must fit precisely, it needs a fraction of Adam's steps.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.95, 0.99
REFRESH = 10  # steps between eigendecompositions


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        super().__init__(parameters, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            if weights.grad is not None:
                gradient = weights.grad.view(-1, weights.shape[-1])
                weights.sub_(
                    _direction(self.state[weights], gradient).view_as(weights), alpha=group["lr"]
                )


def _direction(state: dict[str, Any], gradient: Tensor) -> Tensor:
    if not state:
        state |= {"count": 0, "mean": 0 * gradient, "square": 0 * gradient}
        state |= {"rows": 0 * gradient @ gradient.T, "columns": 0 * gradient.T @ gradient}
    state["mean"].lerp_(gradient, 1 - MOMENTUM)
    state["rows"].addmm_(gradient, gradient.T, beta=MEMORY)
    state["columns"].addmm_(gradient.T, gradient, beta=MEMORY)
    if state["count"] % REFRESH == 0:
        state["left"], state["right"] = (_axes(state[side]) for side in ("rows", "columns"))
    state["count"] += 1
    left, right, count = state["left"], state["right"], state["count"]
    state["square"].lerp_((left.T @ gradient @ right).square_(), 1 - MEMORY)
    scale = (state["square"] / (1 - MEMORY**count)).sqrt_().add_(1e-8)
    turned = (left.T @ state["mean"] @ right).div_(scale).clamp_(-2, 2)
    direction: Tensor = left @ turned @ right.T
    return direction


def _axes(spread: Tensor) -> Tensor:
    steady = spread.double() + (1e-9 * spread.trace() + 1e-30) * torch.eye(
        len(spread), device=spread.device
    )
    axes: Tensor = torch.linalg.eigh(steady)[1].float()
    return axes
