"""PC3's three losses (Shu et al., 2020), and two that keep the encoder from collapsing.

The dynamics are a diagonal Gaussian round the predicted code. Leading dimensions are averaged.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor


def log_density(value: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    error = (value - mean) * torch.exp(-log_std)
    return -(0.5 * error**2 + log_std + 0.5 * math.log(math.tau)).sum(-1)


def cpc(targets: Tensor, predictions: Tensor, log_std: Tensor, *, floor: float = 0) -> Tensor:
    """Contrastive predictive coding with the dynamics as critic, on (..., batch, code).

    Each target must be likelier under its own prediction than under the rest of the batch's.
    `floor` is added to that ratio.
    """
    scores = log_density(targets.unsqueeze(-2), predictions.unsqueeze(-3), log_std.unsqueeze(-3))
    own = scores.diagonal(dim1=-2, dim2=-1)
    surprise = scores.logsumexp(-1) - math.log(scores.shape[-1]) - own
    return (-torch.log(torch.exp(-surprise) + floor) if floor else surprise).mean()


def consistency(targets: Tensor, predictions: Tensor, log_std: Tensor) -> Tensor:
    """Negative log-likelihood. Noisy targets stop the encoder from shrinking the code to win."""
    return -log_density(targets, predictions, log_std).mean()


def curvature(
    dynamics: Callable[[Tensor, Tensor], Tensor],
    state: Tensor,
    action: Tensor,
    state_step: Tensor,
    action_step: Tensor,
) -> Tensor:
    """The squared error of a first-order expansion over the given steps.

    Half a central second difference equals the paper's Taylor remainder to third order,
    and needs no Jacobian.
    """
    states = torch.stack([state + state_step, state - state_step, state])
    actions = torch.stack([action + action_step, action - action_step, action])
    ahead, behind, centre = dynamics(states, actions)
    return torch.square((ahead + behind) / 2 - centre).sum(-1).mean()


def remainder(
    dynamics: Callable[[Tensor, Tensor], Tensor],
    state: Tensor,
    action: Tensor,
    state_step: Tensor,
    action_step: Tensor,
) -> Tensor:
    """Curvature as the paper defines it: the expansion is about the point that the steps reach."""
    moved, steps = (state + state_step, action + action_step), (state_step, action_step)
    ahead, slope, *_ = torch.func.jvp(dynamics, moved, steps)
    return torch.square(ahead - slope - dynamics(state, action)).sum(-1).mean()


def whitening(codes: Tensor) -> Tensor:
    """Twice the KL divergence of the codes' (n, size) Gaussian fit from the standard normal."""
    mean = codes.mean(0)
    covariance = (codes - mean).T @ (codes - mean) / len(codes)
    identity = torch.eye(len(mean))
    spread = torch.trace(covariance - identity) - torch.logdet(covariance + 1e-6 * identity)
    return spread + mean.square().sum()


def emptiness(masses: Tensor, total: Tensor, least: float = 0.1) -> Tensor:
    """Penalise a part (..., parts, 1) that holds under `least` of the foreground (..., 1)."""
    share = masses[..., 0] / (total + 1e-3)
    return torch.relu(torch.log(least / (share + 1e-6))).square().mean()
