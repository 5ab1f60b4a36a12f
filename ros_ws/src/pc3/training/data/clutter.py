"""Spoiling training frames as the world will, without moving the parts' centres.

Frames are (n, 3, h, w) from 0 to 255. A change of light and a knock to the camera are undone
before the encoder sees them, so only what that leaves behind is imitated.
"""

import torch
from torch import Tensor
from torch.nn import functional

SPOILT = 0.8  # of the frames
ALIKE = 0.35  # of the objects
OBJECTS = 3  # behind the rig in each of them


class Clutter:
    def __init__(self, background: Tensor, contrast: float, generator: torch.Generator) -> None:
        """`contrast` is how far, over three channels, a pixel that a part fills is from it."""
        self._background, self._contrast, self._generator = background, contrast, generator
        _, height, width = background.shape
        self._rows = torch.arange(height).float()[:, None]
        self._columns = torch.arange(width).float()

    def __call__(self, frames: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The frames, and the parts' weights (n, parts, h, w) blurred as they were."""
        n, background = len(frames), self._background
        amount = self._draw(n, high=1.5).clamp(max=1) * (self._draw(n) < SPOILT)
        change = frames - background
        covered = change.abs().sum(1, keepdim=True) * (weights.sum(1, keepdim=True) > 0)
        covered = (covered * self._draw(n, 0.8, 1.3) / self._contrast).clamp(max=1)

        down, across = torch.gradient(background, dim=(1, 2))
        slips = [0.15 * amount * self._normal(n, 1, 1, 1) for _ in range(2)]
        behind = background + slips[0] * down + slips[1] * across
        behind = behind + (behind - _blur(behind)) * amount * self._normal(n, 1, 1, 1) * 0.15
        for _ in range(OBJECTS):
            mask, colour = self._object(frames, weights)
            behind = torch.lerp(behind, colour, mask * (amount > 0))
        frames = frames + (1 - covered) * (behind - background)

        smear = [amount * self._draw(n) ** 3 * 0.35 for _ in range(2)]
        frames = frames + _blur(change, *smear) - change
        grey = frames.mean(1, keepdim=True)
        frames = grey + torch.lerp(frames - grey, _blur(frames - grey), amount * self._draw(n) / 2)
        gains = 0.015 * self._normal(n, 3, 1, 1) + 0.01 * self._normal(n, 1, len(self._rows), 1)
        frames = frames * (1 + amount * gains) + 2 * amount * self._normal(*frames.shape)
        ceiling = 255 / (1 + amount * self._draw(n, 0, 0.35))
        frames = torch.where(frames < ceiling, frames, torch.maximum(background, ceiling))
        return frames.clamp(min=0), _blur(weights, *smear)

    def _object(self, frames: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """A shaded ellipse or box of any colour. Half are put right behind the rig."""
        n, _, height, width = weights.shape
        odds = weights.sum(1).flatten(1)
        odds = odds / (odds.sum(1, keepdim=True) + 1e-6) + 1 / (height * width)
        place = (odds.cumsum(1) < self._draw(n, high=2)[..., 0, 0]).sum(1).view(n, 1, 1, 1)
        side = (height * width) ** 0.5
        radii = [side * self._draw(n, 0.05, 0.3) for _ in range(2)]
        y = self._rows - place // width + radii[0] * self._draw(n, -1, 1)
        x = self._columns - place % width + radii[1] * self._draw(n, -1, 1)
        turn = self._draw(n, -0.8, 0.8)
        u, v = (
            (y * turn.cos() + x * turn.sin()) / radii[0],
            (x * turn.cos() - y * turn.sin()) / radii[1],
        )
        distance = torch.where(self._draw(n) < 0.7, u.hypot(v), u.abs().maximum(v.abs()))
        mask = ((1 - distance) * radii[0].minimum(radii[1]) + 0.5).clamp(0, 1)
        rim = distance.clamp(max=1) ** self._draw(n, 2, 10)
        shade = 1 - self._draw(n, 0, 0.65) * rim + 0.1 * self._normal(n, 1, 1, 1) * u
        colour = 255 * torch.rand(n, 3, 1, 1, generator=self._generator)
        # The hard ones are nearly a part's colour, so that a dark rim passes for a rod.
        part = weights[:, int(self._draw(1) * weights.shape[1]), None]
        own = (frames * part).sum((2, 3), keepdim=True) / (part.sum((2, 3), keepdim=True) + 1e-6)
        own = own.mean(1, keepdim=True).lerp(own, self._draw(n, 0.5, 2.5)) * self._draw(n, 0.8, 1.6)
        own = (own + 20 * self._normal(n, 3, 1, 1)).clamp(0, 255)
        colour = torch.where(self._draw(n) < ALIKE, own, colour)
        if (self._background == self._background[0]).all():  # a grey camera
            colour = colour[:, :1].expand(-1, 3, -1, -1)
        return mask, colour * shade.clamp(0.3, 1.1)

    def _draw(self, n: int, low: float = 0, high: float = 1) -> Tensor:
        return low + (high - low) * torch.rand(n, 1, 1, 1, generator=self._generator)

    def _normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._generator)


def _blur(pictures: Tensor, down: Tensor | float = 0.25, across: Tensor | float = 0.25) -> Tensor:
    """Each pixel gives these shares to each of its neighbours."""
    p = functional.pad(pictures, (1, 1, 1, 1), "replicate")
    p = torch.lerp(p[..., 1:-1, :], (p[..., :-2, :] + p[..., 2:, :]) / 2, 2 * down)
    return torch.lerp(p[..., 1:-1], (p[..., :-2] + p[..., 2:]) / 2, 2 * across)
