"""The encoder that a bundle ships: a small convolutional network that finds the same parts.

The first encoder takes anything unlike the background for the rig. This one is taught its answers
on frames with clutter added, so it knows the parts by their looks. With those answers given, a
convolution has no fold to fall into.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from pc3.training.encoders.centroids import Encoder, Parts, summarise

CHANNELS = 16
STRETCH = 0.055
MARGIN = 3  # input pixels round wherever a part was ever seen
REACH = 3.0  # standard deviations of a part's own spread, past which a pixel is not the part's
ANCHORS = 3  # input pixels between the places at which a part is looked for


class Network(nn.Module):
    """Each pixel's claim to each part, from its neighbours and from a wide, sparse surround."""

    def __init__(self, parts: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(6, CHANNELS, 3, padding=1)
        self.second = nn.Conv2d(CHANNELS, CHANNELS, 1)
        self.near = nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1, groups=CHANNELS)
        self.far = nn.Conv2d(CHANNELS, CHANNELS, 5, padding=6, dilation=3, groups=CHANNELS)
        self.third = nn.Conv2d(CHANNELS, CHANNELS, 1)
        self.last = nn.Conv2d(CHANNELS, parts, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        local = self.second(self.first(inputs).relu()).relu()
        shares: Tensor = self.last(self.third(local + self.far(self.near(local))).relu())
        return shares


class Tracker(nn.Module):
    background: Tensor
    threshold: Tensor
    territory: Tensor
    places: Tensor
    near_rows: Tensor
    near_columns: Tensor
    anchors: Tensor
    reach: Tensor

    def __init__(self, teacher: Encoder, weights: Tensor) -> None:
        """`weights` (n, parts, h, w) are the teacher's, for a sample of frames."""
        super().__init__()
        _, parts, height, width = weights.shape
        self.project = copy.deepcopy(teacher.project).requires_grad_(False)
        self.network = Network(parts)
        places = teacher.foreground.places
        visited = weights.amax(0) > 0.1 * weights.amax((0, 2, 3))[:, None, None]
        spreads = summarise(weights.flatten(2), places, self.project).spreads.median(0).values
        grid = places.view(height, width, 2)
        coarse = grid[1::ANCHORS, 1::ANCHORS]

        def near(fine: Tensor, chosen: Tensor) -> Tensor:
            return torch.relu(1 - (chosen[:, None] - fine) ** 2 / (4 * spreads[..., None]))

        for name, value in {
            "background": teacher.foreground.background.view(3, height, width),
            "territory": functional.max_pool2d(visited.float(), 2 * MARGIN + 1, 1, MARGIN),
            "threshold": teacher.foreground.threshold,
            "places": places,
            "near_rows": near(grid[:, 0, 0], coarse[:, 0, 0]),
            "near_columns": near(grid[0, :, 1], coarse[0, :, 1]).mT,
            "anchors": coarse.flatten(0, 1),
            "reach": REACH * spreads.sqrt() + 2 * (grid[0, 1, 1] - grid[0, 0, 1]),
        }.items():
            self.register_buffer(name, value.contiguous().clone())

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From one frame (1, h, w, 3): its code, the evidence for it, and the parts' centres."""
        parts = self.locate(self.scores(frames.permute(0, 3, 1, 2)))
        return parts.outputs(*frames.shape[1:3])

    def scores(self, colours: Tensor) -> Tensor:
        """From (n, 3, h, w) of 0 to 255 to (n, parts, h, w), positive on each part.

        The network only shares a pixel out. Its weight is its distance from the background, which
        is linear in how much of it a part covers: that is what makes a centroid precise.
        """
        change = colours - self.background
        strength = torch.relu(change.abs().sum(1, keepdim=True) / 255 - self.threshold)
        logits = self.network(torch.cat([change, colours - 128], 1) / 64)
        # Stretched, so that a share can be exactly 1, and below 0 for clutter.
        return (torch.sigmoid(4 * logits) * (1 + 2 * STRETCH) - STRETCH).clamp(max=1) * strength

    def locate(self, scores: Tensor) -> Parts:
        """Each part is its strongest patch: a few stray pixels far away would drag a centroid."""
        weights = torch.relu(scores) * self.territory
        patches = (self.near_rows @ weights.detach() @ self.near_columns).flatten(2)
        centres = self.anchors[patches.argmax(2)]
        closeness = (
            (self.reach**2 - self.places.square().sum(1))
            + centres @ (2 * self.places.T)
            - centres.square().sum(2, keepdim=True)
        )
        inside = torch.clamp(closeness * (4 / self.reach**2), 0, 1)
        return summarise(weights.flatten(2) * inside, self.places, self.project)
