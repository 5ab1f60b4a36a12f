"""Fitting the task encoder to the finished decoder, on contexts like those of a running rig.

A variant's ensemble knows only where that variant went. A strong motor under random pushes spins,
and is hardly ever slow at the bottom, where the probe works: its labels there can have the wrong
sign. The decoder has learned each place from all the variants, so its labels are used here.
"""

from pathlib import Path

import torch
from torch import Tensor

from pc3.control.adaptation.transitions import TAPER
from pc3.support.arrays import Floats
from pc3.training.dynamics.network import DynamicsNetwork
from pc3.training.meta.contexts import Contexts, rows_of
from pc3.training.meta.gentle.task_encoder import TaskEncoder
from pc3.training.optimise import Adam, optimise

STEPS, BATCH = 600, 32  # updates, and contexts from each source in one
LENGTHS = 8, 16, 24  # of contexts in rows, by turns
STRIDE = 2  # steps between the rows that a running rig takes


def calibrate(
    encoder: TaskEncoder,
    decoder: DynamicsNetwork,
    task_codes: Tensor,
    contexts: Contexts,
    seed: int,
    checkpoint: Path,
) -> dict[str, list[float]]:
    """Make each short run of consecutive rows give its variant's code, one of `task_codes`."""
    count, rows = len(task_codes), contexts.rows
    misses = rows.errors(decoder.given(task_codes[rows.variants, None])) / contexts.unit
    probes = _probed(decoder, task_codes, contexts)
    imagined = [
        (
            torch.from_numpy(TAPER) @ points,
            torch.stack([_surplus(decoder.given(code), contexts, points) for code in task_codes]),
        )
        for points in (rows_of(runs, decoder.code_size) for runs in (probes, contexts.swings))
    ]

    def terms(generator: torch.Generator, step: int) -> dict[str, Tensor]:
        variants = torch.randint(count, (BATCH, 1), generator=generator)
        offsets = STRIDE * torch.arange(LENGTHS[step % len(LENGTHS)])

        def runs(size: int) -> Tensor:
            return (torch.randint(size, (BATCH, 1), generator=generator) + offsets) % size

        index = runs(contexts.logged[0].shape[1])
        drawn = [tuple(table[variants, index] for table in contexts.logged)]
        for x, y in imagined:
            index = runs(len(x))
            drawn.append((x[index], y[variants, index] + misses[runs(len(misses))]))
        inferred = encoder(*map(torch.stack, zip(*drawn, strict=True)))
        return {"code": (inferred - task_codes[variants[:, 0]]).square().sum(-1).mean()}

    return optimise(encoder, terms, STEPS, Adam(5e-3), seed, checkpoint)


@torch.no_grad()
def _probed(decoder: DynamicsNetwork, task_codes: Tensor, contexts: Contexts) -> Floats:
    """The probes again, on the variants by turns: a strong one swings much further."""
    probes = torch.from_numpy(contexts.probes)
    turns = torch.arange(max(len(probes), len(task_codes)))
    points, size = probes[turns % len(probes)], contexts.rows.state_size
    variants = decoder.given(task_codes[turns % len(task_codes)])
    for step in range(points.shape[1] - 1):
        points[:, step + 1, :size] = variants(*points[:, step].tensor_split([size], -1))
    return points.numpy()


@torch.no_grad()
def _surplus(variant: DynamicsNetwork, contexts: Contexts, points: Tensor) -> Tensor:
    """The y of rows with these points (rows, STEPS, n + m), if the rig were exactly `variant`."""
    state, action = points.tensor_split([contexts.rows.state_size], -1)
    gap: Tensor = variant(state, action) - contexts.baseline(state, action)
    return torch.from_numpy(TAPER) @ gap[..., : variant.code_size] / contexts.unit
