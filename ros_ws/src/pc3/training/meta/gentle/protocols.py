"""GENTLE's two ways of scoring: from a task's log, and from one episode of its own."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from pc3.training.meta.gentle.offline import Gentle
from pc3.training.meta.gentle.rows import draw
from pc3.training.meta.gentle.td3bc import Log

EPISODES, MORE_ROWS = 30, 20

Play = Callable[[Callable[[Tensor], Tensor]], Log]
"""Runs one episode of every task, under a policy from states (tasks, n) to actions."""


def given_context(model: Gentle, play: Play, log: Log, generator: torch.Generator) -> Tensor:
    """Returns (episodes, tasks). Before each episode, the context gets 20 more rows of `log`."""
    rows, returns = draw(EPISODES * MORE_ROWS, generator, *log), []
    for known in range(MORE_ROWS, EPISODES * MORE_ROWS + 1, MORE_ROWS):
        code = model.encode(Log(*(field[:, :known] for field in rows)))
        returns.append(play(partial(model.act, code=code)).reward.sum((1, 2)))
    return torch.stack(returns)


def one_shot(model: Gentle, play: Play, generator: torch.Generator) -> Tensor:
    """The same, where the log is one episode of the sampled policy at a code of zero."""
    explored = play(partial(model.act, code=torch.zeros(model.code_size), generator=generator))
    return given_context(model, play, explored, generator)
