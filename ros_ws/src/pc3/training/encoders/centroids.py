"""The first encoder: split the foreground into parts, and map the parts' centroids to a code.

The split sees only a pixel and isotropic blurs round it, so it cannot tell which way a part
points. Each centroid is then a fixed point on a rigid body, known to a fraction of a pixel, and
two poses cannot share a code by accident, as they do under a generic CNN or MLP.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

BLURS = (1.0, 2.0, 4.0)  # standard deviations, in input pixels
HIDDEN = 16


class Pixels(NamedTuple):
    """Some or all of each frame's pixels."""

    strength: Tensor  # (..., 1, p): how far from the background; 0 within the noise
    features: Tensor  # (..., 9, p)
    places: Tensor  # (..., p, 2), or (p, 2) where every frame lists the same pixels


class Foreground(nn.Module):
    """Compares frames with a fixed background. Nothing here is trained."""

    background: Tensor
    threshold: Tensor
    blur_rows: Tensor
    blur_columns: Tensor
    places: Tensor

    def __init__(self, frames: Tensor) -> None:
        """Take the background and the noise level from a sample of uint8 frames (n, h, w, 3)."""
        super().__init__()
        _, height, width, _ = frames.shape
        colours = frames.flatten(1, 2).mT.float()
        background = colours.median(0).values
        noise = (colours - background).abs().sum(1).median() / 255
        rows, columns = torch.arange(height).float(), torch.arange(width).float()
        grid = torch.cartesian_prod(rows - rows.mean(), columns - columns.mean())
        self.register_buffer("background", background)
        self.register_buffer("threshold", 0.04 + 4 * noise)
        self.register_buffer("blur_rows", _blurs(rows))
        self.register_buffer("blur_columns", _blurs(columns))
        self.register_buffer("places", 4 * grid / max(height, width))

    def forward(self, frames: Tensor) -> Pixels:
        """From frames (..., h, w, 3) of 0 to 255."""
        colours = frames.flatten(-3, -2).mT.float()
        change = colours - self.background
        strength = torch.relu(change.abs().sum(-2, keepdim=True) / 255 - self.threshold)
        blurred = self.blur_rows @ strength.unflatten(-1, frames.shape[-3:-1]) @ self.blur_columns
        return Pixels(strength, torch.cat([change, colours, blurred.flatten(-2)], -2), self.places)

    def strongest(self, frames: Tensor, count: int) -> Pixels:
        """Only `count` pixels a frame. The background has no weight, so training can skip it."""
        strength, features, places = self(frames)
        strength, index = strength.topk(count)
        features = features.gather(2, index.expand(-1, features.shape[1], -1))
        return Pixels(strength, features, places[index[:, 0]])


class Parts(NamedTuple):
    code: Tensor  # (..., code_size)
    centroids: Tensor  # (..., parts, 2)
    masses: Tensor  # (..., parts, 1)
    spreads: Tensor  # (..., parts, 1): the variance of their pixels' places

    @property
    def evidence(self) -> Tensor:
        """What stays in a narrow range while the code is right.

        A hidden part loses mass, and whatever else drags a centroid away widens its spread.
        """
        return torch.cat([self.masses, self.spreads], -2).squeeze(-1)

    def outputs(self, height: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
        """What a bundle's encoder gives: the code, the evidence, and the centres in pixels."""
        middle = (torch.tensor([height, width]) - 1) / 2
        return self.code, self.evidence, self.centroids * (max(height, width) / 4) + middle


class CentroidEncoder(nn.Module):
    def __init__(self, foreground: Foreground, parts: int, code_size: int) -> None:
        super().__init__()
        self.foreground = foreground
        self.hidden = nn.Linear(6 + len(BLURS), HIDDEN)
        self.split = nn.Linear(HIDDEN, parts)
        self.project = nn.Linear(2 * parts, code_size)
        nn.init.normal_(self.hidden.weight, std=2)
        nn.init.normal_(self.split.weight, std=0.3)
        nn.init.orthogonal_(self.project.weight, gain=2)

    def weigh(self, pixels: Pixels) -> Tensor:
        """How much of each part is in each pixel: (..., parts, p)."""
        weight = self.hidden.weight * torch.tensor([1 / 255] * 6 + [1] * len(BLURS))
        hidden = torch.relu(weight @ pixels.features + self.hidden.bias[:, None])
        return (
            torch.sigmoid(self.split.weight @ hidden + self.split.bias[:, None]) * pixels.strength
        )

    def locate(self, pixels: Pixels) -> Parts:
        return summarise(self.weigh(pixels), pixels.places, self.project)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From one frame (1, h, w, 3)."""
        return self.locate(self.foreground(frames)).outputs(*frames.shape[1:3])


def summarise(weights: Tensor, places: Tensor, project: nn.Linear) -> Parts:
    """The moments of each part's `weights` (..., parts, p), and the code that they make."""
    squares = places.square().sum(-1, keepdim=True)
    moments = weights @ torch.cat([torch.ones_like(squares), places, squares], -1)
    masses, firsts, seconds = moments.split([1, 2, 1], -1)
    centroids = firsts / (masses + 1e-3)
    spreads = seconds / (masses + 1e-3) - (centroids * centroids) @ torch.ones(2, 1)
    return Parts(project(centroids.flatten(-2)), centroids, masses, spreads)


def _blurs(positions: Tensor) -> Tensor:
    """One symmetric Gaussian blur matrix per scale: (scales, n, n)."""
    sigma = torch.tensor(BLURS)[:, None, None]
    distance = (positions[:, None] - positions).abs() / sigma
    # Cut off, because the tails are denormal numbers, which are very slow to multiply.
    return torch.exp(-0.5 * distance**2) * (distance < 4) / (2.5 * sigma) * sigma**0.5
