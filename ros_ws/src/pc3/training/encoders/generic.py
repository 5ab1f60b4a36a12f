"""The paper's encoders, for scenes that centroids do not suit: an MLP or a CNN on whole frames."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from pc3.bundle.manifest import View
from pc3.training.config import Recipe
from pc3.training.encoders.centroids import Foreground

CHANNELS, STRIDES, DENSE = (32, 32, 32, 10), (1, 2, 2, 2), 200
SPARSE = 0.1  # the share of lit pixels below which a sparse product is the quicker


class GenericEncoder(nn.Module):
    def __init__(self, foreground: Foreground, view: View, colours: int, recipe: Recipe) -> None:
        """`colours` is 1 for a grey camera, and else 3."""
        super().__init__()
        assert recipe.code_size
        self.foreground, self._colours = foreground, colours
        frames, height, width, _ = view.input_shape
        if recipe.encoder == "mlp":
            self.first: nn.Module = _Dense(frames, height * width * colours, recipe.mlp_width)
            sizes = recipe.mlp_width, recipe.mlp_width, recipe.code_size
        else:
            self.first = _Convolutions(frames * colours)
            blank = torch.zeros(1, height, width, colours), torch.zeros(1, frames, dtype=torch.long)
            sizes = self.first(*blank).shape[1], DENSE, recipe.code_size
        self.rest = nn.Sequential(nn.ReLU(), _Wide(*sizes[:2]), nn.ReLU(), nn.Linear(*sizes[1:]))

    def encode(self, frames: Tensor, stacks: Tensor) -> Tensor:
        """The code of each of `stacks` (n, K), which number `frames` (f, h, w, colours)."""
        code: Tensor = self.rest(self.first(frames / 255, stacks))
        return code

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """From one stack (K, h, w, 3): its code, and as evidence how much is not background."""
        code = self.encode(frames[..., : self._colours], torch.arange(len(frames))[None])
        return code, self.foreground(frames[-1:]).strength.sum(-1)


class _Wide(nn.Linear):
    """Trains through oneDNN, which on an AMD processor is twice as fast as torch's default."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and torch.backends.mkldnn.is_available():
            return super().forward(input.to_mkldnn()).to_dense()
        return super().forward(input)


class _Dense(nn.Module):
    """A linear layer on stacked frames. Each frame is multiplied once, however many hold it."""

    def __init__(self, frames: int, inputs: int, width: int) -> None:
        super().__init__()
        bound = (frames * inputs) ** -0.5  # as nn.Linear has it
        self.weight = nn.Parameter(torch.empty(inputs, frames * width).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(width).uniform_(-bound, bound))

    def forward(self, frames: Tensor, stacks: Tensor) -> Tensor:
        pixels = frames.flatten(1)
        if self.training and pixels.count_nonzero() < SPARSE * pixels.numel():
            pixels = pixels.to_sparse()
        shares = (pixels @ self.weight).split(len(self.bias), 1)
        picked = (share.index_select(0, stacks[:, k]) for k, share in enumerate(shares))
        return sum(picked, self.bias)


class _Convolutions(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        sizes = zip(pairwise([channels, *CHANNELS]), STRIDES, strict=True)
        layers = [x for size, step in sizes for x in (nn.ReLU(), nn.Conv2d(*size, 5, step, 2))]
        self.layers = nn.Sequential(*layers[1:], nn.Flatten())

    def forward(self, frames: Tensor, stacks: Tensor) -> Tensor:
        stacked = frames[stacks].permute(0, 2, 3, 1, 4).flatten(3)
        features: Tensor = self.layers(stacked.permute(0, 3, 1, 2))
        return features
