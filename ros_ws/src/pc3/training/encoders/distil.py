"""Teaching the tracker what the first encoder found, on cluttered frames."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from pc3.training.data.clutter import Clutter
from pc3.training.data.dataset import Dataset
from pc3.training.encoders.centroids import Encoder, summarise
from pc3.training.encoders.tracker import Tracker
from pc3.training.optimise import Adam, optimise

FRAMES = 4000
BATCH = 8
PRECISE = 0.003  # a centroid's error, in places, past which it counts for less and less


def distil(
    teacher: Encoder, data: Dataset, steps: int, seed: int, folder: Path
) -> tuple[Tracker, dict[str, list[float]]]:
    frames = data.sample(FRAMES)
    with torch.no_grad():
        weights = torch.cat([teacher.weigh(teacher.foreground(some)) for some in frames.split(50)])
        weights = weights.unflatten(2, frames.shape[1:3])
        tracker = Tracker(teacher, weights)
    frames, background = frames.permute(0, 3, 1, 2), tracker.background
    contrast = float((frames[:200] - background).abs().sum(1).amax((1, 2)).median())

    def terms(generator: torch.Generator, _: int) -> dict[str, Tensor]:
        index = torch.randint(len(frames), (BATCH,), generator=generator)
        clutter = Clutter(background, contrast, generator)
        spoilt, wanted = clutter(frames[index].float().contiguous(), weights[index])
        scores = tracker.scores(spoilt.contiguous(memory_format=torch.channels_last)).contiguous()
        misses = torch.where(wanted > 0.01, scores - wanted, torch.relu(scores))
        misses = functional.smooth_l1_loss(misses, 0 * misses, reduction="none", beta=0.2)
        truth = summarise(wanted.flatten(2), tracker.places, tracker.project).centroids
        errors = (tracker.locate(scores).centroids - truth).square().sum(-1)
        return {
            "pixels": 10
            * ((misses * tracker.territory).sum((0, 2, 3)) / wanted.sum((0, 2, 3))).mean(),
            "centroids": 0.3 * torch.log1p(errors / PRECISE**2).mean(),
        }

    tracker.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    losses = optimise(tracker.network, terms, steps, Adam(1e-2), seed, folder / "tracker.pt")
    return tracker, losses


@torch.no_grad()
def disagreement(teacher: Encoder, tracker: Tracker, data: Dataset) -> float:
    """The median distance between their codes. A tracker can lose a part early, and for good."""
    frames = data.sample(100)
    learned = tracker.locate(tracker.scores(frames.permute(0, 3, 1, 2).float())).code
    return float((learned - teacher.locate(teacher.foreground(frames)).code).norm(dim=1).median())
