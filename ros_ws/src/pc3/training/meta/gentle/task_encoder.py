"""Any number of rows (x, y) -> a task code."""

import torch
from torch import Tensor, nn

from pc3.control.adaptation.transitions import PRIOR
from pc3.training.meta.gentle.networks import deep


class TaskEncoder(nn.Module):
    """The mean of a feature of each row.

    With `weighted`, a second network says from x alone how much a row counts for each number of
    the code. Then rows that say nothing of the friction do not dilute those that do.
    """

    def __init__(self, x: int, y: int, size: int, width: int, weighted: bool = False) -> None:
        super().__init__()
        self.features = deep(x + y, width, size)
        self.weigher = deep(x, width // 2, size) if weighted else None

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """(..., rows, size) each -> (..., the code's size)."""
        features = self.features.shared(x, y)[0].tanh()
        if self.weigher is None:
            return features.mean(-2)
        weights = self.weights(x)
        return (weights * features).sum(-2) / (weights.sum(-2) + PRIOR)

    def weights(self, x: Tensor) -> Tensor:
        assert self.weigher
        return (1 + torch.tanh(self.weigher.shared(x)[0])) / 2
