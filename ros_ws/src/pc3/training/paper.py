"""Training as the PC3 paper does it. The checks are reported, but refuse nothing."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pc3.bundle.bundle import Bundle
from pc3.control.state import reach
from pc3.support.errors import Pc3Error
from pc3.training import checks, losses
from pc3.training.config import Paper, Recipe
from pc3.training.data.dataset import Dataset, Foregrounds
from pc3.training.data.pictures import Pictures
from pc3.training.dynamics.fit import CURVATURE_STEP
from pc3.training.dynamics.gaussian import GaussianDynamics
from pc3.training.encoders.generic import GenericEncoder
from pc3.training.export import graphs
from pc3.training.model import Model
from pc3.training.optimise import Adam, optimise

BATCH = 256
ADAM = Adam(5e-4, beta=0.999, decay=1e-3, steady=True, clip=False)
CPC_FLOOR = 1e-8


def fit_as_published(
    data: Dataset,
    recipe: Recipe,
    seed: int,
    work: Path,
    start: Bundle | None,
    keep: bool,
) -> Model:
    """Each clip is one sample. To `keep` the encoder of `start`, only the dynamics are trained."""
    graph, loop = start.encoder if start and keep else None, data.source.loop
    assert recipe.paper
    pictures = Pictures(data, np.ones(len(data.lengths), bool))
    pairs = torch.from_numpy(data.lengths.cumsum())[:, None] - torch.tensor([2, 1])
    scale = torch.tensor(reach(loop.actuators), dtype=torch.float32)
    actions, results = scale * data.actions[pairs[:, 0]], {}
    fit = partial(_fit, recipe.paper, actions, seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        if graph:
            seen = pictures.sight(graph)
            dynamics = GaussianDynamics(seen.code.shape[1], len(scale), recipe.width)
            curves = fit(dynamics, dynamics, lambda i: seen.code[pairs[i]], work / "dynamics.pt")
        else:
            encoder = GenericEncoder(data.foreground, data.view, pictures.colours, recipe)
            dynamics = GaussianDynamics(recipe.code_size or 0, len(scale), recipe.width)
            both = nn.ModuleList([encoder, dynamics])
            curves = fit(
                both, dynamics, lambda i: pictures.encode(encoder, pairs[i]), work / "encoder.pt"
            )
            graph, results["export_error"] = graphs.export_encoder(encoder, data)
            seen = pictures.sight(graph)
        planned = dynamics.for_planning(scale)
    pixels, codes = Foregrounds(data), seen.code[pairs]
    results |= _measure(dynamics, codes, actions, recipe.paper.noise)
    results["fold"] = checks.fold(seen.code[pixels.chosen], pixels)
    guess = dynamics(codes[:, 0], actions)[0].detach()
    errors = checks.median_errors(guess[:, None], codes)
    results["prediction_error"] = checks.relative(errors)
    return Model(graph, planned, seen, results, curves, errors)


def _fit(
    paper: Paper,
    actions: Tensor,
    seed: int,
    trained: nn.Module,
    dynamics: GaussianDynamics,
    codes_of: Callable[[Tensor], Tensor],
    checkpoint: Path,
) -> dict[str, list[float]]:
    batches = math.ceil(len(actions) / BATCH)
    weights = {name: weight for name, weight in paper.losses if weight}

    @lru_cache(1)
    def shuffled(epoch: int) -> tuple[Tensor, ...]:
        order = np.random.default_rng([seed, epoch]).permutation(len(actions))
        return tuple(torch.from_numpy(order).split(BATCH))

    def terms(generator: torch.Generator, step: int) -> dict[str, Tensor]:
        index = shuffled(step // batches)[step % batches]
        each = _losses(dynamics, codes_of(index), actions[index], paper.noise, generator)
        return {name: weight * each[name]() for name, weight in weights.items()}

    return optimise(trained, terms, paper.epochs * batches, ADAM, seed, checkpoint)


def _losses(
    dynamics: GaussianDynamics,
    codes: Tensor,
    action: Tensor,
    noise: float,
    generator: torch.Generator,
) -> dict[str, Callable[[], Tensor]]:
    """On codes (n, 2, size), before and after `action`. Each is computed when it is called."""
    code, after = codes.unbind(1)
    jitter, *steps = (torch.randn(x.shape, generator=generator) for x in (after, code, action))
    gaussian = after + noise * jitter, *dynamics(code, action)
    steps = [CURVATURE_STEP * step for step in steps]
    return {
        "cpc": partial(losses.cpc, *gaussian, floor=CPC_FLOOR),
        "consistency": partial(losses.consistency, *gaussian),
        "curvature": partial(losses.remainder, lambda *x: dynamics(*x)[0], code, action, *steps),
        "centring": lambda: code.mean(0).square().sum(),
    }


@torch.no_grad()
def _measure(
    dynamics: GaussianDynamics, codes: Tensor, actions: Tensor, noise: float
) -> dict[str, float]:
    """The figures of the paper's ablations, unweighted."""
    generator = torch.Generator().manual_seed(0)
    batches = torch.randperm(len(codes), generator=generator).split(BATCH)
    each = [_losses(dynamics, codes[i], actions[i], noise, generator) for i in batches]
    figures = {name: float(np.mean([batch[name]() for batch in each])) for name in each[0]}
    figures["map_size"] = float(codes[:, 0].square().sum(1).mean())
    if not all(map(math.isfinite, figures.values())):
        raise Pc3Error("no bundle written: the losses are not finite")
    return figures
