"""GENTLE's Point-Robot: reach a goal that only the rewards reveal.

The logs come from the optimal policy with noise, where the paper's come from SAC.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pc3.training.meta.gentle.offline import GentleSettings, fit_gentle
from pc3.training.meta.gentle.protocols import given_context, one_shot
from pc3.training.meta.gentle.td3bc import Log

STEPS, STRIDE, EPISODES, NOISE = 20, 0.1, 100, 0.5
PUBLISHED_GOALS = 1337


def goals(seed: int = PUBLISHED_GOALS) -> Tensor:
    """Ten to train on, and ten held out."""
    return torch.tensor(np.random.RandomState(seed).uniform(-1, 1, (20, 2))).float()


def play(goal: Tensor, generator: torch.Generator, policy: Callable[[Tensor], Tensor]) -> Log:
    state, rows = 2 * torch.rand(goal.shape, generator=generator) - 1, []
    for step in range(1, STEPS + 1):
        action = policy(state).clamp(-1, 1)
        after = state + STRIDE * action
        reward = -(after - goal).norm(dim=-1, keepdim=True)
        rows.append((state, action, reward, after, torch.full_like(reward, step == STEPS)))
        state = after
    return Log(*(torch.stack(field, -2) for field in zip(*rows, strict=True)))


def optimal(goal: Tensor, state: Tensor) -> Tensor:
    return ((goal - state) / STRIDE).clamp(-1, 1)


def logs(goal: Tensor, generator: torch.Generator) -> Log:
    repeated = goal[:, None].expand(-1, EPISODES, -1)

    def noisy(state: Tensor) -> Tensor:
        return optimal(repeated, state) + NOISE * torch.randn(state.shape, generator=generator)

    return Log(*(field.flatten(1, 2) for field in play(repeated, generator, noisy)))


def returns(
    seed: int, settings: GentleSettings, goal_seed: int = PUBLISHED_GOALS
) -> dict[str, float]:
    generator, goal = torch.Generator().manual_seed(seed), goals(goal_seed)
    log = logs(goal, generator)
    with tempfile.TemporaryDirectory() as folder:
        training = [Log(*(field[task] for field in log)) for task in range(10)]
        model = fit_gentle(training, settings, seed, Path(folder))
    episode = partial(play, goal, generator)
    scores = {
        "given context": given_context(model, episode, log, generator),
        "one-shot": one_shot(model, episode, generator),
    }
    return {
        f"{protocol}, {goals} goals": float(part.mean())
        for protocol, score in scores.items()
        for goals, part in zip(("training", "held-out"), score.split(10, 1), strict=True)
    }
