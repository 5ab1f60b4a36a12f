"""Clips -> an encoder and dynamics that pass their checks."""

import itertools
import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor

from pc3.bundle.bundle import Bundle
from pc3.plan.mlp import Mlp
from pc3.support.errors import InputError
from pc3.training import checks
from pc3.training.config import Recipe
from pc3.training.data.dataset import Dataset, Sightings
from pc3.training.dynamics.extrapolation import guessed_clips
from pc3.training.dynamics.fit import fit_jointly, fit_polish, refit_dynamics, refit_windows
from pc3.training.dynamics.network import DynamicsNetwork
from pc3.training.encoders.learner import Kind, Learner
from pc3.training.encoders.polish import Polish
from pc3.training.flaws import Flawed, Folded
from pc3.vision.sequence import explained

VELOCITY_SECONDS = 0.1  # the state's velocity is the code's change over this long
OF_A_FAMILY = "variants", "blind_prediction_error"  # checks

log = logging.getLogger("pc3")


class Model(NamedTuple):
    encoder: onnx.ModelProto
    dynamics: DynamicsNetwork
    seen: Sightings  # in every training frame
    checks: dict[str, float]
    losses: dict[str, list[float]]
    errors: dict[str, list[float]]
    delay: float | None = None
    guessed: tuple[Tensor, Tensor] | None = None  # codes and actions, where no recording went


def fit_model(kind: Kind, recipe: Recipe, seed: int, work: Path, start: Bundle | None) -> Model:
    """Train new encoders until a model passes its checks, or refuse."""
    learners, unfolded = kind.learners(start), 0
    for attempt in itertools.count():
        draw, folder = seed * 1000 + attempt, work / f"attempt{attempt}"
        try:
            with torch.random.fork_rng():
                torch.manual_seed(draw)
                if unfolded == recipe.attempts or not (learner := next(learners, None)):
                    break
                model = _draw_model(kind.data, learner, recipe, draw, folder, start)
                polish = Polish(learner.code_size) if learner.polished and recipe.polish else None
            model.checks["attempts"] = attempt + 1
            return _refit(model, polish, kind.data, recipe, draw, folder)
        except Flawed as found:
            flaw = found
        log.warning("attempt %d is %s", attempt + 1, flaw.how)
        unfolded += not isinstance(flaw, Folded)  # a larger code would not help with those
    raise flaw


def train_on(data: Dataset, recipe: Recipe, seed: int, work: Path, start: Bundle) -> Model:
    """Keep the encoder of `start`, and train its dynamics and any polish further."""
    made = start.manifest.provenance
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        encoder, polish = Polish.detach(start.encoder, start.manifest.latent.code_size)
    results = {k: v for k, v in made.checks.items() if k not in OF_A_FAMILY}
    seen = data.sight(encoder)
    if seen.noise.numel() and data.usable is not None:
        data.usable &= torch.from_numpy(explained(seen.code.numpy(), seen.evidence.numpy()))
    if polish:
        polish.requires_grad_(recipe.polish)
    model = Model(encoder, _dynamics_of(start), seen, results, made.losses, {})
    return _refit(model, polish, data, recipe, seed, work)


def check_precision(errors: dict[str, list[float]], recipe: Recipe) -> float:
    if not (error := checks.relative(errors)) <= recipe.max_prediction_error:
        raise Flawed(
            f"imprecise: its prediction error is {error:.3f}, over max_prediction_error "
            f"{recipe.max_prediction_error:g}; try a closer camera, or more data or steps"
        )
    return error


def _draw_model(
    data: Dataset, learner: Learner, recipe: Recipe, seed: int, folder: Path, start: Bundle | None
) -> Model:
    """An encoder, with rough dynamics."""
    if start and learner.inherited:
        dynamics, losses = _dynamics_of(start), start.manifest.provenance.losses
    else:
        scale = VELOCITY_SECONDS / data.source.loop.period
        dynamics = DynamicsNetwork(learner.code_size, data.actions.shape[1], recipe.width, scale)
        steps = max(1, round(learner.effort * recipe.encoder_steps))
        losses = fit_jointly(learner, dynamics, steps, seed, folder)
    graph, seen, results = learner.finish()
    return Model(graph, dynamics, seen, results, losses, {})


def _refit(
    model: Model, polish: Polish | None, data: Dataset, recipe: Recipe, seed: int, folder: Path
) -> Model:
    """Find the delay, and fit the dynamics and any `polish`, which is then added to the encoder."""
    delay, actions = data.source.align(model.seen.code.numpy(), data)
    data.actions = torch.from_numpy(actions)
    codes, steps, losses, encoder = model.seen.code, recipe.dynamics_steps, {}, model.encoder
    if polish:
        losses = fit_polish(model.dynamics, polish, codes, data, steps // 2, seed, folder)
        codes, steps, encoder = (
            polish(codes)[0].detach(),
            steps - steps // 2,
            polish.attach(encoder),
        )
    timing = data.source.loop.period, refit_windows(data).shape[1], model.dynamics.velocity_scale
    guessed = guessed_clips(encoder, codes, data, *timing) if data.source.recorded else None
    checkpoint = folder / "dynamics.pt"
    losses |= refit_dynamics(
        model.dynamics, codes, data, steps, seed + 1, checkpoint, None, guessed, recipe.device
    )
    errors = checks.prediction_errors(model.dynamics, codes, data)
    results = model.checks | {"prediction_error": check_precision(errors, recipe)}
    seen = model.seen._replace(code=codes)
    return Model(
        encoder, model.dynamics, seen, results, model.losses | losses, errors, delay, guessed
    )


def _dynamics_of(bundle: Bundle) -> DynamicsNetwork:
    """To train further. A family's become those of the one rig of its own task code."""
    latent, task_code = bundle.manifest.latent, np.array(bundle.manifest.task_code, np.float32)
    try:
        mlp = Mlp.from_onnx(bundle.dynamics).with_fixed_inputs(task_code)
    except KeyError:
        raise InputError("that model's dynamics are not PC3's own, so cannot train on") from None
    return DynamicsNetwork.of(mlp, latent.code_size, latent.velocity_scale)
