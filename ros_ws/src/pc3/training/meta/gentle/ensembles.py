"""One ensemble of models x -> y for each task, and relabelling with them."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pc3.support.progress import track
from pc3.training.meta.gentle.networks import Networks
from pc3.training.meta.gentle.rows import draw, padded

MEMBERS, BATCH, RATE = 7, 64, 5e-3
DECAYS = 2.5e-5, 5e-5, 7.5e-5, 7.5e-5  # by layer
PATIENCE, MAX_EPOCHS = 5, 30
EPOCH = 20, 100  # the fewest and most updates in one
DONORS = 3


class Ensembles:
    """Fitted to each task's rows. The first fifth is held out, because neighbours are alike."""

    def __init__(
        self,
        x: Sequence[Tensor],
        y: Sequence[Tensor],
        hidden: Sequence[int],
        generator: torch.Generator,
    ) -> None:
        self.tasks, sizes = len(x), [x[0].shape[1], y[0].shape[1]]
        self._networks = Networks(
            self.tasks * MEMBERS, [sizes[0], *hidden, sizes[1]], nn.functional.silu
        )
        tables = [torch.cat(pair, 1) for pair in zip(x, y, strict=True)]
        split = (table.tensor_split([min(len(table) // 5, 1000)]) for table in tables)
        held, rest = (padded(part) for part in zip(*split, strict=True))
        (resamples,) = draw(rest.shape[1], generator, rest.repeat_interleave(MEMBERS, 0))
        self._fit(resamples, held.repeat_interleave(MEMBERS, 0), sizes, generator)
        points, labels = held.split(sizes, -1)
        self.misses: Tensor = labels - self(points)  # on the held-out rows

    @torch.no_grad()
    def __call__(self, x: Tensor) -> Tensor:
        """Each task's label for its own points (tasks, rows, size): its members' mean."""
        labels = [self._networks(some.repeat_interleave(MEMBERS, 0)) for some in x.split(256, 1)]
        return torch.cat([y.unflatten(0, (self.tasks, MEMBERS)).mean(1) for y in labels], 1)

    def relabel(self, x: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Each task's points and those of three others, all with that task's labels."""
        others = 1 + torch.randperm(self.tasks - 1, generator=generator)[:DONORS]
        points = torch.cat([x.roll(shift, 0) for shift in [0, *others.tolist()]], 1)
        return points, self(points)

    def _fit(
        self, rows: Tensor, held: Tensor, sizes: list[int], generator: torch.Generator
    ) -> None:
        """Each member keeps its best weights. A task ends when none gains 1% for a while."""
        best, networks = self._networks, copy.deepcopy(self._networks)
        groups: list[dict[str, Any]] = [
            {"params": [weight], "weight_decay": decay}
            for weight, decay in zip(networks.weights, DECAYS, strict=False)
        ]
        adam = torch.optim.Adam([*groups, {"params": networks.biases}], RATE, fused=True)

        def errors(table: Tensor) -> Tensor:
            points, labels = table.split(sizes, -1)
            return torch.square(networks(points) - labels).mean((1, 2))

        least, idle = torch.full([len(rows)], torch.inf), torch.zeros(self.tasks)
        updates = min(max(rows.shape[1] // BATCH, EPOCH[0]), EPOCH[1])
        for _ in track(range(MAX_EPOCHS), "ensembles", MAX_EPOCHS):
            if not (going := idle < PATIENCE).any():
                continue
            for _ in range(updates):
                adam.zero_grad()
                errors(*draw(BATCH, generator, rows)).sum().backward()
                adam.step()
            with torch.no_grad():
                error = errors(held)
                saved = (error < 0.99 * least) & going.repeat_interleave(MEMBERS)
                for kept, new in zip(best.parameters(), networks.parameters(), strict=True):
                    kept[saved] = new[saved]
            least = error.where(saved, least)
            idle = (idle + 1) * ~saved.view(self.tasks, MEMBERS).any(1)
