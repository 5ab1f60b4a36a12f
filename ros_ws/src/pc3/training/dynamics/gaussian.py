"""The paper's dynamics: the next code is a Gaussian, from a ReLU network on code and action."""

import torch
from torch import Tensor, nn

from pc3.control.state import assemble
from pc3.support.squareplus import sharpened
from pc3.training.dynamics.network import DynamicsNetwork


class GaussianDynamics(nn.Module):
    """Its actions are in the actuators' units."""

    def __init__(self, code_size: int, actions: int, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(code_size + actions, width), nn.Linear(width, width)
        self.change, self.log_std = nn.Linear(width, code_size), nn.Linear(width, code_size)

    def forward(self, code: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The mean, and the log of the standard deviation."""
        hidden = self.second(self.first(torch.cat([code, action], -1)).relu()).relu()
        return code + self.change(hidden), self.log_std(hidden)

    @torch.no_grad()
    def for_planning(self, reach: Tensor) -> DynamicsNetwork:
        """The mean, in the state's layout and with the activation that the planner's kernel has."""
        size, width = self.change.weight.shape
        planned = _FirstOrder(size, len(reach), width, velocity_scale=1)
        by_code, by_action = self.first.weight.split([size, len(reach)], 1)
        unused = torch.zeros(width, size + len(reach))
        first = torch.cat([by_code, unused, by_action * reach], 1)
        weights, biases = sharpened(
            [first, self.second.weight, self.change.weight],
            [self.first.bias, self.second.bias, self.change.bias],
        )
        for layer, weight, bias in zip(planned.children(), weights, biases, strict=True):
            layer.load_state_dict({"weight": weight, "bias": bias})
        return planned


class _FirstOrder(DynamicsNetwork):
    """The code holds the velocity, so the network gives its change and not its acceleration."""

    def integrate(self, state: Tensor, action: Tensor, output: Tensor) -> Tensor:
        code = state[..., : self.code_size] + output
        return assemble(code, output, action, self.velocity_scale, torch.cat)
