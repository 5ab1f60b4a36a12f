"""The latent dynamics in torch: a network gives the code's acceleration."""

import torch
from torch import Tensor, nn

from pc3.control.state import assemble, split

ACCELERATION = 0.1  # the network's output unit, in the state's velocity units per step


class Dynamics(nn.Module):
    def __init__(self, code_size: int, actions: int, width: int, velocity_scale: float) -> None:
        super().__init__()
        self.code_size = code_size
        self.velocity_scale = velocity_scale
        self.first = nn.Linear(2 * code_size + 2 * actions, width)
        self.second = nn.Linear(width, width)
        self.last = nn.Linear(width, code_size)
        nn.init.normal_(self.first.weight, std=0.5)
        nn.init.normal_(self.second.weight, std=width**-0.5)
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    def forward(self, state: Tensor, action: Tensor) -> Tensor:
        hidden = _squareplus(self.first(torch.cat([state, action], -1)))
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
