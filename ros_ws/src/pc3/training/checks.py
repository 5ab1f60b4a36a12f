"""Judging a latent without labels. The training losses look healthy even when it is useless."""

import math

import torch
from torch import Tensor

from pc3.training.data.dataset import Dataset, Foregrounds
from pc3.training.dynamics.fit import refit_windows
from pc3.training.dynamics.network import DynamicsNetwork
from pc3.training.encoders.centroids import Pixels

FOLD_FRAMES = 2000
APART = 10  # frames
MOVING = 0.2  # in the code's standard deviations, over a window
UNLIKE = 0.5  # cosine similarity below which two foregrounds show different poses


@torch.no_grad()
def prediction_errors(
    dynamics: DynamicsNetwork, codes: Tensor, data: Dataset, task_codes: Tensor | None = None
) -> dict[str, list[float]]:
    """How imprecise the latent is: the median error at each step of a held-out window.

    Beside it is the error of predicting no motion, so that a still or shrunken code does not pass.
    """
    index = refit_windows(data, held_out=True)
    moves = (codes[index[:, -1]] - codes[index[:, 1]]).norm(dim=-1)
    index = index[moves >= moves.quantile(0.75).clamp(max=MOVING)]  # at rest, there is only noise
    truth, actions = codes[index], data.actions[index]
    if task_codes is not None:
        dynamics = dynamics.given(task_codes[data.variants[index[:, 0]]])
    guess = dynamics.predict(dynamics.first_state(truth, actions), actions[:, 1:-1])
    return median_errors(guess, truth[:, 1:])


def median_errors(guess: Tensor, truth: Tensor) -> dict[str, list[float]]:
    """Of `guess` (n, steps, size), which was made at the first of `truth` (n, 1 + steps, size)."""
    return {
        name: (x - truth[:, 1:]).norm(dim=-1).median(0).values.clamp(min=1e-9).tolist()
        for name, x in {"model": guess, "no motion": truth[:, :1]}.items()
    }


def relative(errors: dict[str, list[float]]) -> float:
    return errors["model"][-1] / errors["no motion"][-1]


def fold(codes: Tensor, data: Foregrounds) -> float:
    """How folded the latent is: the share of frames that look unlike their nearest code's frame.

    Neighbours in time are left out, so that they cannot stand in for neighbours in the latent.
    """
    index = torch.arange(0, len(codes), math.ceil(len(codes) / FOLD_FRAMES))
    distances = torch.cdist(codes[index], codes[index])
    distances[(index[:, None] - index).abs() < APART] = torch.inf
    neighbours = index[distances.argmin(1)]
    pairs = zip(index.split(20), neighbours.split(20), strict=True)
    alike = torch.cat([_similarity(data.select(a), data.select(b)) for a, b in pairs])
    return float((alike < UNLIKE).float().mean())


def _similarity(a: Pixels, b: Pixels) -> Tensor:
    """Cosine similarity of two sets of foregrounds, each blurred over 2% of the view."""

    def overlap(p: Pixels, q: Pixels) -> Tensor:
        near = torch.exp(-(torch.cdist(p.places, q.places) / 0.1).square().clamp(max=30))
        return (p.strength @ near @ q.strength.mT).flatten()

    return overlap(a, b) / (overlap(a, a) * overlap(b, b) + 1e-9).sqrt()
