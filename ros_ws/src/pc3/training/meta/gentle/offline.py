"""The whole method: logs of several tasks -> a task encoder and a policy."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pc3.training.meta.gentle.ensembles import Ensembles
from pc3.training.meta.gentle.networks import deep
from pc3.training.meta.gentle.rows import draw, padded
from pc3.training.meta.gentle.task_encoder import TaskEncoder
from pc3.training.meta.gentle.td3bc import Log, Td3Bc, act
from pc3.training.optimise import Adam, optimise

ROUND, STATES = 400, 2560  # updates between relabellings, and states a task in each
RELABELLED = 0.95  # of a context
RECONSTRUCTION = 10.0


class GentleSettings(NamedTuple):
    dynamics_differ: bool = False  # or only the rewards do
    code_size: int = 10
    width: int = 64
    discount: float = 0.9
    updates: int = 4000
    rows: int = 64  # a task, in a context and in a batch
    rate: float = 6e-3
    decay: float = 2e-3
    relabel: bool = True
    logged: float = 0.75  # the share of contexts that are encoded from logged rows alone


class Gentle(nn.Module):
    def __init__(self, log: Log, settings: GentleSettings) -> None:
        """`log` sets the sizes, and the scale of the states."""
        super().__init__()
        self._dynamics_differ, self.code_size = settings.dynamics_differ, settings.code_size
        self._spread, self._mean = torch.std_mean(log.state.flatten(0, -2), 0)
        self._spread += 1e-6
        x, y = (part.shape[-1] for part in self.rows(log))
        n, size, width = len(self._mean), settings.code_size, settings.width
        self.encoder, self.decoder = TaskEncoder(x, y, size, width), deep(x + size, width, y)
        self.policy = Td3Bc(n, x - n, size, width, settings.discount)

    def standard(self, state: Tensor) -> Tensor:
        return (state - self._mean) / self._spread

    def rows(self, log: Log) -> tuple[Tensor, Tensor]:
        change = [(log.next_state - log.state) / self._spread] * self._dynamics_differ
        x = torch.cat([self.standard(log.state), log.action], -1)
        return x, torch.cat([log.reward, *change], -1)

    @torch.no_grad()
    def encode(self, context: Log) -> Tensor:
        return self.encoder.forward(*self.rows(context))

    @torch.no_grad()
    def act(self, state: Tensor, code: Tensor, generator: torch.Generator | None = None) -> Tensor:
        return act(self.policy.actor, self.standard(state), code, generator)


def fit_gentle(logs: Sequence[Log], settings: GentleSettings, seed: int, folder: Path) -> Gentle:
    """`logs` has one for each training task. `folder` gets a checkpoint."""
    log = Log(*map(padded, zip(*logs, strict=True)))
    with torch.random.fork_rng():
        generator = torch.manual_seed(seed)
        model = Gentle(log, settings)
        hidden = [settings.width] * (2 + settings.dynamics_differ)
        by_task = zip(*map(model.rows, logs), strict=True)
        ensembles = (
            Ensembles(next(by_task), next(by_task), hidden, generator) if settings.relabel else None
        )
    x, y = model.rows(log)
    log = log._replace(state=model.standard(log.state), next_state=model.standard(log.next_state))
    borrowed = round(RELABELLED * settings.rows) * settings.relabel
    buffers: list[Tensor] = []

    @torch.no_grad()
    def relabel(generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Logged states, with the actions that the policy would now take there."""
        state, *context = draw(STATES, generator, log.state, x, y)
        action = act(model.policy.slow_actor, state, model.encoder(*context)[:, None])
        return ensembles.relabel(torch.cat([state, action], -1), generator) if ensembles else (x, y)

    def terms(generator: torch.Generator, step: int) -> dict[str, Tensor]:
        if not (buffers and step % ROUND):
            buffers[:] = relabel(generator)
        parts = draw(borrowed, generator, *buffers), draw(settings.rows - borrowed, generator, x, y)
        mixed = [torch.cat(pair, 1) for pair in zip(*parts, strict=True)]
        logged = draw(settings.rows, generator, x, y)
        own = torch.rand(len(x), 1, 1, generator=generator) < settings.logged
        context = [a.where(own, b) for a, b in zip(logged, mixed, strict=True)]
        code = model.encoder(*context)[:, None]
        # From logged rows too, the code must explain relabelled ones.
        points, labels = (torch.cat(pair, 1)[:, ::2] for pair in zip(context, mixed, strict=True))
        error = (model.decoder.shared(points, code)[0] - labels).square().mean()
        batch = Log(*draw(settings.rows, generator, *log))
        control = model.policy.losses(batch, code, generator, step)
        return {"reconstruction": RECONSTRUCTION * error} | control

    adam = Adam(settings.rate, decay=settings.decay, clip=False)
    optimise(model, terms, settings.updates, adam, seed, folder / "gentle.pt")
    return model
