"""TD3+BC (Fujimoto and Gu, 2021): a policy of state and task code, from fixed logs."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pc3.training.meta.gentle.networks import Networks, deep

REWARD_SCALE, TAU = 5.0, 0.005
SMOOTHING, MOST_SMOOTHING = 0.2, 0.5


class Log(NamedTuple):
    """Transitions, each field (..., rows, size). Actions are within -1 to 1."""

    state: Tensor
    action: Tensor
    reward: Tensor
    next_state: Tensor
    done: Tensor


class Td3Bc(nn.Module):
    def __init__(
        self, states: int, actions: int, code: int, width: int, discount: float, greed: float = 2.5
    ) -> None:
        """`greed` weighs the critics' value against copying the logs."""
        super().__init__()
        self._discount, self._greed = discount, greed
        self.actor = deep(states + code, width, 2 * actions)  # the mean, then the log of its spread
        self.critics = deep(states + actions + code, width, 1, count=2)
        self.slow_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.slow_critics = copy.deepcopy(self.critics).requires_grad_(False)

    def losses(
        self, log: Log, code: Tensor, generator: torch.Generator, step: int
    ) -> dict[str, Tensor]:
        """Their sum trains both: neither has a gradient by the other's weights, or by the code."""
        code = code.detach()
        with torch.no_grad():
            if step % 2:  # the actor has just been updated
                self._follow()
            noise = SMOOTHING * torch.randn(log.action.shape, generator=generator)
            noise = noise.clamp(-MOST_SMOOTHING, MOST_SMOOTHING)
            action = (act(self.slow_actor, log.next_state, code) + noise).clamp(-1, 1)
            later = self.slow_critics.shared(log.next_state, action, code).amin(0)
            target = REWARD_SCALE * log.reward + self._discount * (1 - log.done) * later
        values = self.critics.shared(log.state, log.action, code)
        terms = {"critics": 2 * (values - target).square().mean(), "actor": torch.zeros(())}
        if not step % 2:
            action = act(self.actor, log.state, code, generator)
            value = self.critics.shared(log.state, action, code, frozen=True).amin(0)
            cloning = (action - log.action).square().mean()
            terms["actor"] = cloning - self._greed * value.mean() / value.abs().mean().detach()
        return terms

    def _follow(self) -> None:
        for slow, fast in (self.slow_actor, self.actor), (self.slow_critics, self.critics):
            for old, new in zip(slow.parameters(), fast.parameters(), strict=True):
                old.lerp_(new, TAU)


def act(
    actor: Networks, state: Tensor, code: Tensor, generator: torch.Generator | None = None
) -> Tensor:
    """The mean action; or with a generator, a sample."""
    mean, log_std = actor.shared(state, code)[0].chunk(2, -1)
    if generator:
        mean = mean + log_std.clamp(-20, 0).exp() * torch.randn(mean.shape, generator=generator)
    return mean.tanh()
