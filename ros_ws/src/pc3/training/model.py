"""Clips -> an encoder and dynamics that pass their checks."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch

from pc3.bundle.bundle import Bundle
from pc3.plan.mlp import Mlp
from pc3.support.errors import InputError, Pc3Error
from pc3.training import checks
from pc3.training.config import Recipe
from pc3.training.data.dataset import Dataset, Foregrounds, Sightings
from pc3.training.dynamics.fit import fit_jointly, fit_polish, refit_dynamics
from pc3.training.dynamics.network import Dynamics
from pc3.training.encoders.centroids import Encoder
from pc3.training.encoders.distil import disagreement, distil
from pc3.training.encoders.polish import Polish
from pc3.training.encoders.registry import Size, make_learner
from pc3.training.export import graphs

VELOCITY_SECONDS = 0.1  # the state's velocity is the code's change over this long
SIZES = (2, 3), (2, 4), (3, 5), (4, 7)  # parts and code size, for a rig that one part is not
STRAIGHT = 0.05  # a path this much narrower than it is long needs one number
LOST = 0.3  # between a tracker's codes and its teacher's, in their standard deviations

log = logging.getLogger("pc3")


class Model(NamedTuple):
    encoder: onnx.ModelProto
    dynamics: Dynamics
    seen: Sightings  # in every training frame
    checks: dict[str, float]
    losses: dict[str, list[float]]
    errors: dict[str, list[float]]


class Flawed(Pc3Error):
    """A model failed a check."""

    def __init__(self, how: str) -> None:
        super().__init__(how)
        self.how = how

    def __str__(self) -> str:
        return f"no bundle written: the latent is {self.how}"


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
    unfolded = 0
    for attempt, size in enumerate(sizes):
        draw, folder = seed * 1000 + attempt, work / f"attempt{attempt}"
        try:
            with torch.random.fork_rng():
                torch.manual_seed(draw)
                model, polish = _draw_model(data, pixels, recipe, period, size, draw, folder)
            model.checks["attempts"] = attempt + 1
            prepare(model)
            return refit(model, polish, data, recipe, draw, folder)
        except Flawed as found:
            flaw = found
        log.warning("attempt %d is %s", attempt + 1, flaw.how)
        unfolded += not flaw.how.startswith("folded")
        if unfolded == recipe.attempts:  # a larger code would not help
            break
    raise flaw


def _draw_model(
    data: Dataset,
    pixels: Foregrounds,
    recipe: Recipe,
    period: float,
    size: Size,
    seed: int,
    folder: Path,
) -> tuple[Model, Polish]:
    """An encoder, with rough dynamics and a polish that changes nothing yet."""
    parts, code_size = size
    learner = make_learner(data, pixels, recipe, size)
    dynamics = Dynamics(code_size, data.actions.shape[1], recipe.width, VELOCITY_SECONDS / period)
    losses = fit_jointly(learner, dynamics, pixels, recipe.encoder_steps, seed, folder)
    if not (fold := checks.fold(learner.codes(len(pixels.actions)), pixels)) <= recipe.max_fold:
        more = f"more than {parts} part(s)" if parts else "the encoder parts"
        raise Flawed(
            f"folded: {fold:.1%} of frames share a code with another pose, over max_fold "
            f"{recipe.max_fold:.1%}; try {more} or a code_size over {code_size}, or a camera "
            "that sees every pose apart"
        )
    torch.manual_seed(seed)
    encoder = teacher = learner.encoder
    if isinstance(teacher, Encoder) and recipe.tracker_steps:
        encoder, curves = distil(teacher, data, recipe.tracker_steps, seed, folder)
        losses |= curves
        if not disagreement(teacher, encoder, data) <= LOST:
            raise Flawed("imprecise: the tracker has lost a part; try more tracker_steps")
    polish = Polish(code_size)
    graph, error = graphs.export_encoder(encoder, data)
    results = {"fold": fold, "export_error": error}
    return Model(graph, dynamics, data.sight(graph), results, losses, {}), polish


def refit(
    model: Model, polish: Polish, data: Dataset, recipe: Recipe, seed: int, folder: Path
) -> Model:
    """Fit the dynamics and `polish`, and add that to an encoder that has none."""
    polish.requires_grad_(recipe.polish and recipe.encoder != "chain")
    raw, steps = model.seen.code, recipe.dynamics_steps
    losses = fit_polish(model.dynamics, polish, raw, data, steps // 2, seed, folder)
    codes = polish(raw)[0].detach()
    losses |= refit_dynamics(
        model.dynamics, codes, data, steps - steps // 2, seed + 1, folder / "dynamics.pt"
    )
    errors = checks.prediction_errors(model.dynamics, codes, data)
    return model._replace(
        encoder=polish.attach(model.encoder),
        seen=model.seen._replace(code=codes),
        checks=model.checks | {"prediction_error": check_precision(errors, recipe)},
        losses=model.losses | losses,
        errors=errors,
    )


def check_precision(errors: dict[str, list[float]], recipe: Recipe) -> float:
    if not (error := checks.relative(errors)) <= recipe.max_prediction_error:
        raise Flawed(
            f"imprecise: its prediction error is {error:.3f}, over max_prediction_error "
            f"{recipe.max_prediction_error}; try a closer camera, or more data or steps"
        )
    return error


def reopen(bundle: Bundle, data: Dataset, seed: int) -> tuple[Model, Polish]:
    """A model to train on from. A family's becomes the one rig of its own task code."""
    latent, made = bundle.manifest.latent, bundle.manifest.provenance
    try:
        mlp = Mlp.from_onnx(bundle.dynamics).with_fixed_inputs(
            np.array(bundle.manifest.task_code, np.float32)
        )
    except KeyError:
        raise InputError("that model's dynamics are not PC3's own, so cannot train on") from None
    dynamics = Dynamics.of(mlp, latent.code_size, latent.velocity_scale)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        encoder, polish = Polish.detach(bundle.encoder, latent.code_size)
    results = {
        k: v for k, v in made.checks.items() if k not in ("variants", "blind_prediction_error")
    }
    return Model(encoder, dynamics, data.sight(encoder), results, made.losses, {}), polish


def _sizes(pixels: Foregrounds, recipe: Recipe) -> Iterator[Size]:
    """The recipe's parts and code size; or if it has none, all that may do, the smallest first."""
    if recipe.generic:
        yield 0, recipe.code_size or 0
        return
    if recipe.parts or recipe.code_size:
        parts = recipe.parts or (recipe.code_size or 0) // 2 + 1
        yield parts, recipe.code_size or max(2, 2 * parts - 1)
        return
    centroids = pixels.centroids()
    if checks.fold(centroids, pixels) <= recipe.max_fold:
        length, width = torch.linalg.svdvals(centroids - centroids.mean(0))
        yield 1, 1 if width < STRAIGHT * length else 2
    yield from SIZES
