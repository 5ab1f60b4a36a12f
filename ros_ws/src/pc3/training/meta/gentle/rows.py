"""Tables with the same number of rows for each task: (tasks, rows, size)."""

from collections.abc import Sequence

import torch
from torch import Tensor


def padded(tables: Sequence[Tensor]) -> Tensor:
    """Shorter tables repeat."""
    index = torch.arange(max(map(len, tables)))
    return torch.stack([table[index % len(table)] for table in tables])


def draw(count: int, generator: torch.Generator, *tables: Tensor) -> list[Tensor]:
    """That many random rows for each task, the same ones of every table."""
    tasks, rows = tables[0].shape[:2]
    index = torch.randint(rows, (tasks, count), generator=generator)
    return [table[torch.arange(tasks)[:, None], index] for table in tables]
