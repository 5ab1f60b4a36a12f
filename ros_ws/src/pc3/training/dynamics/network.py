"""The latent dynamics in torch: a network gives the code's acceleration."""

import copy
from typing import Self

import torch
from torch import Tensor, nn

from pc3.control.state import assemble, split
from pc3.plan.mlp import Mlp

ACCELERATION = 0.1  # the network's output unit, in the state's velocity units per step


class DynamicsNetwork(nn.Module):
    def __init__(self, code_size: int, actions: int, width: int, velocity_scale: float) -> None:
        super().__init__()
        self.code_size = code_size
        self.velocity_scale = velocity_scale
        self.first = nn.Linear(2 * code_size + 2 * actions, width)
        self.second = nn.Linear(width, width)
        self.last = nn.Linear(width, code_size)
        self.task: nn.Linear | None = None  # a family's: from the task code into the first layer
        self._shift: Tensor | None = None
        nn.init.normal_(self.first.weight, std=0.5)
        nn.init.normal_(self.second.weight, std=width**-0.5)
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    @classmethod
    def of(cls, mlp: Mlp, code_size: int, velocity_scale: float) -> Self:
        """An exported network again, to train further."""
        first, second, last = mlp.weights
        dynamics = cls(code_size, len(first) // 2 - code_size, len(second), velocity_scale)
        velocity = slice(code_size, 2 * code_size)
        weights = first.T, second.T, last[:, velocity].T / ACCELERATION
        biases = *mlp.biases[:2], mlp.biases[2][velocity] / ACCELERATION
        for layer, weight, bias in zip(dynamics.children(), weights, biases, strict=True):
            layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        return dynamics

    def conditioned(self, task_size: int) -> Self:
        """A copy that needs a task code: see `given`."""
        decoder = copy.deepcopy(self)
        decoder.task = nn.Linear(task_size, self.first.out_features, bias=False)
        return decoder

    def given(self, task_code: Tensor) -> Self:
        """With the same weights, for task codes that broadcast against the states."""
        assert self.task
        view = copy.copy(self)
        view._shift = self.task(task_code)
        return view

    def forward(self, state: Tensor, action: Tensor) -> Tensor:
        hidden = self.first(torch.cat([state, action], -1))
        hidden = _squareplus(hidden if self._shift is None else hidden + self._shift)
        return self.integrate(state, action, self.last(_squareplus(self.second(hidden))))

    def integrate(self, state: Tensor, action: Tensor, output: Tensor) -> Tensor:
        """The next state, given the network's output. Linear in all three arguments."""
        code, change = split(state, self.code_size, self.velocity_scale)
        change = change + ACCELERATION / self.velocity_scale * output
        return assemble(code + change, change, action, self.velocity_scale, torch.cat)

    def first_state(self, codes: Tensor, actions: Tensor) -> Tensor:
        """The state at the second frame of windows (n, frames, ...)."""
        change = codes[:, 1] - codes[:, 0]
        return assemble(codes[:, 1], change, actions[:, 0], self.velocity_scale, torch.cat)

    def predict(self, state: Tensor, actions: Tensor) -> Tensor:
        """The codes (n, steps, code_size) that follow `state` under `actions` (n, steps, m)."""
        states = []
        for action in actions.unbind(1):
            state = self(state, action)
            states.append(state)
        return torch.stack(states, 1)[..., : self.code_size]


def _squareplus(x: Tensor) -> Tensor:
    return 0.5 * (x + torch.sqrt(x * x + 1))
