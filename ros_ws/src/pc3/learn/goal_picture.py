"""Taking the hand out of a goal picture. To the encoder, an arm may look much like a pole."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from pc3.errors import InputError
from pc3.learn.dataset import Dataset
from pc3.learn.encoder import Foreground

FRAMES = 4000
RIG_PIXELS, PICTURE_PIXELS = 64, 600  # the strongest of each are compared
UNLIKE = 3.0  # input pixels: a quite different colour counts as this far away
FURTHEST = 3.5  # input pixels, that the best pose may be from the picture

NEVER_NEAR = (
    "the bags never come near the goal, or its picture hides the rig: record for longer or with "
    "higher limits, until the rig passes through that pose a few times"
)


@torch.no_grad()
def without_hand(picture: Tensor, data: Dataset, patient: bool = False) -> Tensor:
    """Keep only what is round the recorded pose that the picture (h, w, 3) contains best.

    Each pixel of a pose is matched with the picture's nearest of a like colour, so whatever else
    is in the picture costs nothing. If that pose is far off, it is refused; or if `patient`, it
    stands in for the goal, so that exploring gets nearer.
    """
    foreground, side = data.foreground, max(picture.shape[:2])
    frames = data.sample(FRAMES)
    seen, targets = _points(foreground, picture[None], PICTURE_PIXELS, side)
    targets = targets[0, seen[0] > 0]
    if not len(targets):
        raise InputError(NEVER_NEAR)
    misses = []
    for some in frames.split(50):
        weights, points = _points(foreground, some, RIG_PIXELS, side)
        apart = torch.cdist(points[..., :2], targets[None, :, :2]).square()
        unlike = torch.cdist(points[..., 2:], targets[None, :, 2:]).clamp(max=1).square()
        nearest = (apart + UNLIKE**2 * unlike).amin(-1)
        misses.append(((weights * nearest).sum(1) + 1e-3 * side**2) / (weights.sum(1) + 1e-3))
    miss, best = torch.cat(misses).sqrt().min(0)
    if miss > FURTHEST:
        if patient:
            return frames[best].float()
        raise InputError(NEVER_NEAR)
    strength = foreground(frames[best]).strength.view(1, *picture.shape[:2])
    reach = 1 + math.ceil(miss)
    kept = functional.max_pool2d(strength, 2 * reach + 1, 1, reach)[0, ..., None] > 0
    return torch.where(kept, picture, foreground.background.T.view_as(picture))


def _points(foreground: Foreground, frames: Tensor, count: int, side: int) -> tuple[Tensor, Tensor]:
    """Weights (n, count), and each pixel's place and colour (n, count, 5)."""
    strength, features, places = foreground.strongest(frames, min(count, len(foreground.places)))
    return strength[:, 0], torch.cat([places * side / 4, features[:, 3:6].mT / 100], -1)
