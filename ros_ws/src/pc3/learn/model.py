"""Clips -> an encoder and dynamics that pass their checks."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import onnx
import torch

from pc3.errors import Pc3Error
from pc3.learn import checks, export
from pc3.learn.dataset import Dataset, Foregrounds, Sightings
from pc3.learn.distil import distil
from pc3.learn.dynamics import Dynamics
from pc3.learn.encoder import Encoder
from pc3.learn.fit import fit_jointly, fit_polish, refit_dynamics
from pc3.learn.polish import Polish
from pc3.manifest import Recipe

VELOCITY_SECONDS = 0.1  # the state's velocity is the code's change over this long
SIZES = (2, 3), (2, 4), (3, 5), (4, 7)  # parts and code size, for a rig that one part is not
STRAIGHT = 0.05  # a path this much narrower than it is long needs one number

log = logging.getLogger("pc3")


class Model(NamedTuple):
    encoder: onnx.ModelProto
    dynamics: Dynamics
    seen: Sightings  # in every training frame
    checks: dict[str, float]
    losses: dict[str, list[float]]
    errors: dict[str, list[float]]


Prepare = Callable[[Model], None]
"""Called once there are codes, and before the dynamics are fitted to them."""


def fit_model(
    data: Dataset,
    recipe: Recipe,
    period: float,
    seed: int,
    work: Path,
    prepare: Prepare = lambda _: None,
) -> Model:
    """Train from fresh weights until a model passes its checks, or refuse."""
    pixels = Foregrounds(data)
    sizes = [size for size in _sizes(pixels, recipe) for _ in range(recipe.attempts)]
    imprecise = 0
    for attempt, (parts, code_size) in enumerate(sizes):
        draw, folder = seed * 1000 + attempt, work / f"attempt{attempt}"
        with torch.random.fork_rng():
            torch.manual_seed(draw)
            encoder = Encoder(pixels.foreground, parts, code_size)
            shape = code_size, data.actions.shape[1], recipe.width
            dynamics = Dynamics(*shape, velocity_scale=VELOCITY_SECONDS / period)
            losses = fit_jointly(encoder, dynamics, pixels, recipe.encoder_steps, draw, folder)
        if not (fold := checks.fold(pixels.encode(encoder).code, pixels)) <= recipe.max_fold:
            flaw = (
                f"folded: {fold:.1%} of frames share a code with another pose, over max_fold "
                f"{recipe.max_fold:.1%}; try more than {parts} part(s) or a code_size over "
                f"{code_size}, or a camera that sees every pose apart"
            )
        else:
            with torch.random.fork_rng():
                torch.manual_seed(draw)
                tracker, curves = distil(encoder, data, recipe.tracker_steps, draw, folder)
                polish = Polish(code_size)
            graph = export.export_encoder(tracker, data.view)
            error = export.check_encoder(tracker, graph, data.view, data.sample(100))
            results = {"fold": fold, "attempts": attempt + 1, "export_error": error}
            model = Model(graph, dynamics, data.sight(graph), results, losses | curves, {})
            prepare(model)
            model = refit(model, polish, data, recipe, draw, folder)
            if not (flaw := imprecision(model, recipe)):
                return model
            imprecise += 1
        log.warning("attempt %d is %s", attempt + 1, flaw)
        if imprecise == recipe.attempts:  # a larger code would not help
            break
    raise Pc3Error(f"no bundle written: the latent is {flaw}")


def refit(
    model: Model, polish: Polish, data: Dataset, recipe: Recipe, seed: int, folder: Path
) -> Model:
    """Fit the dynamics and `polish`, and add that to an encoder that has none."""
    raw, steps = model.seen.code, recipe.dynamics_steps
    losses = fit_polish(model.dynamics, polish, raw, data, steps // 2, seed, folder)
    codes = polish(raw)[0].detach()
    losses |= refit_dynamics(model.dynamics, codes, data, steps - steps // 2, seed + 1, folder)
    errors = checks.prediction_errors(model.dynamics, codes, data)
    results = {"prediction_error": errors["model"][-1] / errors["no motion"][-1]}
    return model._replace(
        encoder=polish.attach(model.encoder),
        seen=model.seen._replace(code=codes),
        checks=model.checks | results,
        losses=model.losses | losses,
        errors=errors,
    )


def imprecision(model: Model, recipe: Recipe) -> str:
    if (error := model.checks["prediction_error"]) <= recipe.max_prediction_error:
        return ""
    return (
        f"imprecise: its prediction error is {error:.3f}, over max_prediction_error "
        f"{recipe.max_prediction_error}; try a closer camera, or more data or steps"
    )


def _sizes(pixels: Foregrounds, recipe: Recipe) -> Iterator[tuple[int, int]]:
    """The recipe's parts and code size; or if it has none, all that may do, the smallest first."""
    if recipe.parts or recipe.code_size:
        parts = recipe.parts or (recipe.code_size or 0) // 2 + 1
        yield parts, recipe.code_size or max(2, 2 * parts - 1)
        return
    centroids = pixels.centroids()
    if checks.fold(centroids, pixels) <= recipe.max_fold:
        length, width = torch.linalg.svdvals(centroids - centroids.mean(0))
        yield 1, 1 if width < STRAIGHT * length else 2
    yield from SIZES
