"""The encoder for an arm whose links look alike: its parts are stretches of the way along it.

A flood from the arm's base orders the foreground's pixels. Any fixed weighting of that order gives
a centroid that is linear in the links' directions, wherever the joints are.
Nothing here is trained.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from pc3.training.encoders.centroids import Foreground, Parts, summarise

BASE = 2.0  # input pixels: the radius from which the flood starts
SOLID = 0.35  # of the strongest pixel; the flood does not pass through a fainter one
LONGEST = 0.75  # of the view's longer side


class ChainEncoder(nn.Module):
    base: Tensor

    def __init__(self, foreground: Foreground, frames: Tensor, parts: int, code_size: int) -> None:
        """The base is where the sample `frames` (n, h, w, 3) most often have the rig nearby."""
        super().__init__()
        self.foreground, self._parts, self._size = foreground, parts, frames.shape[1:3]
        self.project = nn.Linear(2 * parts, code_size).requires_grad_(False)
        crowd = sum(foreground(some).features[:, -1].sum(0) for some in frames.split(50))
        places = foreground.places * max(self._size) / 4
        apart = (places - places[torch.argmax(torch.as_tensor(crowd))]).norm(dim=1)
        self.register_buffer("base", (apart <= BASE).float().view(1, 1, *self._size))
        self._aim_projection(torch.cat([self.locate(some).centroids for some in frames.split(50)]))

    def locate(self, frames: Tensor) -> Parts:
        """From frames (n, h, w, 3) of 0 to 255."""
        strength = self.foreground(frames).strength
        along = self._along(strength.unflatten(-1, self._size)).flatten(2)
        middles = (torch.arange(self._parts)[:, None] + 0.5) / self._parts
        shares = torch.relu(
            1 - self._parts * (along.clamp(middles[0], middles[-1]) - middles).abs()
        )
        return summarise(shares * strength, self.foreground.places, self.project)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.locate(frames).outputs(*self._size)

    def _aim_projection(self, centroids: Tensor) -> None:
        """The code is the principal components of the steps from each centroid to the next.

        They share one scale. Whitening would magnify the zigzags, which are the least predictable.
        """
        points, size = centroids.flatten(1), self.project.out_features
        stepping = torch.eye(points.shape[1]) - torch.ones(points.shape[1] - 2).diag(-2)
        variances, axes = torch.linalg.eigh((stepping @ points.T).cov())
        self.project.weight[:] = axes.T[-size:] @ stepping / variances[-size:].mean().sqrt()
        self.project.bias[:] = -self.project.weight @ points.mean(0)

    def _along(self, strength: Tensor) -> Tensor:
        """For each pixel, the share of the foreground that the flood reaches before it."""
        solid = (strength > SOLID * strength.amax((2, 3), keepdim=True)).float().maximum(self.base)
        floods = [self.base.expand_as(strength)]
        for step in range(math.ceil(LONGEST * max(self._size))):
            floods.append(_spread(floods[-1] * solid, corners=step % 2 == 0).maximum(floods[-1]))
        reached = torch.cat(floods, 1).flatten(2)
        masses = (reached @ strength.flatten(2).mT).mT
        rings = masses - functional.pad(masses[..., :-1], (1, 0))
        halves = (rings + functional.pad(rings[..., 1:], (0, 1))) / 2
        after = halves @ reached  # all that comes later, and half of the pixel's own ring
        return (1 - after / (masses[..., -1:] + 1e-3)).view_as(strength)


def _spread(wet: Tensor, corners: bool) -> Tensor:
    """One pixel further. With the corners every other time, the front is nearly round."""
    padded = functional.pad(wet, (1, 1, 1, 1))
    across = padded[..., :-2].maximum(padded[..., 1:-1]).maximum(padded[..., 2:])
    rows = across if corners else padded[..., 1:-1]
    return rows[..., :-2, :].maximum(across[..., 1:-1, :]).maximum(rows[..., 2:, :])
