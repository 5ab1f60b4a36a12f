"""Several networks of one shape, which run as one batched product a layer."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from pc3.plan.mlp import Mlp
from pc3.support.squareplus import sharpened


class Networks(nn.Module):
    def __init__(
        self, count: int, sizes: Sequence[int], activation: Callable[[Tensor], Tensor] = torch.relu
    ) -> None:
        super().__init__()

        def uniform(inputs: int, *shape: int) -> Tensor:
            return (2 * torch.rand(count, *shape) - 1).div(inputs**0.5)

        self.count, self._activation = count, activation
        self.weights = nn.ParameterList(uniform(a, a, b) for a, b in pairwise(sizes))
        self.biases = nn.ParameterList(uniform(a, 1, b) for a, b in pairwise(sizes))

    def forward(self, x: Tensor, frozen: bool = False) -> Tensor:
        """Each on its own rows: (count, rows, inputs) -> (count, rows, outputs)."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if frozen:
                weight, bias = weight.detach(), bias.detach()
            x = torch.baddbmm(bias, self._activation(x) if layer else x, weight)
        return x

    def shared(self, *parts: Tensor, frozen: bool = False) -> Tensor:
        """All on the same inputs, whose parts (..., size) broadcast: (count, ..., outputs)."""
        shape = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
        x = torch.cat([part.expand(*shape, -1) for part in parts], -1)
        rows = x.reshape(1, -1, x.shape[-1]).expand(self.count, -1, -1)
        return self.forward(rows, frozen).view(self.count, *shape, -1)

    def mlp(self, outputs: int | None = None) -> Mlp:
        """The first of these ReLU networks as the kernels run it, to that many outputs."""
        weights, biases = ([p[0].detach().numpy() for p in x] for x in (self.weights, self.biases))
        weights, biases = sharpened(weights, [bias[0] for bias in biases])
        weights[-1], biases[-1] = weights[-1][:, :outputs], biases[-1][:outputs]
        skip = np.zeros((len(weights[0]), len(biases[-1])), np.float32)
        return Mlp(tuple(weights), tuple(biases), skip)


def deep(inputs: int, width: int, outputs: int, count: int = 1) -> Networks:
    return Networks(count, [inputs, width, width, width, outputs])
