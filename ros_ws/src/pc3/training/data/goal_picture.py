"""Taking the hand out of a goal picture. To the encoder, an arm may look much like a pole."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from pc3.training.data.dataset import Dataset
from pc3.training.encoders.centroids import Foreground

FRAMES = 4000
RIG_PIXELS, PICTURE_PIXELS = 64, 600  # the strongest of each are compared
ALIKE = 0.3  # hundreds of grey levels, within which two colours are one
# Input pixels that another colour counts as. In choosing the pose, a shadow must not pass for a
# part; in judging it, a part may be under the hand.
UNLIKE = 12, 3
FURTHEST = 2.2  # input pixels, that the best pose may be from the picture


@torch.no_grad()
def without_hand(picture: Tensor, data: Dataset) -> Tensor | None:
    """Keep only what is round the recorded pose that the picture (h, w, 3) contains best.

    Each pixel of a pose is matched with the picture's nearest of a like colour, so whatever else
    is in the picture costs nothing. None if even that pose is far off.
    """
    foreground, side = data.foreground, max(picture.shape[:2])
    frames = data.sample(FRAMES)
    seen, targets = _points(foreground, picture[None], PICTURE_PIXELS, side)
    targets = targets[seen > 0]
    if not len(targets):
        return None
    scores = []
    for some in frames.split(50):
        weights, points = _points(foreground, some, RIG_PIXELS, side)
        apart = torch.cdist(points[..., :2], targets[None, :, :2]).square()
        unlike = (torch.cdist(points[..., 2:], targets[None, :, 2:]) - ALIKE).clamp(0, 1).square()
        nearest = torch.stack([(apart + far**2 * unlike).amin(-1) for far in UNLIKE])
        scores.append(((weights * nearest).sum(-1) + 1e-3 * side**2) / (weights.sum(1) + 1e-3))
    ranks, misses = torch.cat(scores, 1).sqrt()
    if (miss := misses[best := ranks.argmin()]) > FURTHEST:
        return None
    strength = foreground(frames[best]).strength.view(1, *picture.shape[:2])
    reach = 1 + math.ceil(miss)
    kept = functional.max_pool2d(strength, 2 * reach + 1, 1, reach)[0, ..., None] > 0
    return torch.where(kept, picture, foreground.background.T.view_as(picture))


def _points(foreground: Foreground, frames: Tensor, count: int, side: int) -> tuple[Tensor, Tensor]:
    """Weights (n, count), and each pixel's place and colour (n, count, 5)."""
    strength, features, places = foreground.strongest(frames, min(count, len(foreground.places)))
    return strength[:, 0], torch.cat([places * side / 4, features[:, 3:6].mT / 100], -1)
