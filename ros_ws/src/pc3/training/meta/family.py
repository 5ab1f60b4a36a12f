"""A task-blind bundle and clips of several variants -> a bundle that tells them apart."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from pc3.bundle.bundle import Bundle, FamilyGraphs
from pc3.bundle.manifest import Family
from pc3.control.adaptation.transitions import FRAMES
from pc3.support.errors import InputError
from pc3.training import checks
from pc3.training.config import Recipe
from pc3.training.data.dataset import Dataset
from pc3.training.dynamics.fit import refit_dynamics
from pc3.training.export import graphs
from pc3.training.export.packing import valued
from pc3.training.meta.calibration import calibrate
from pc3.training.meta.contexts import Contexts, Rows
from pc3.training.meta.family_policy import fit_policy
from pc3.training.meta.gentle.task_encoder import TaskEncoder
from pc3.training.model import Model, check_precision

CONTEXTS = 12, 32, 64  # rows, by turns
CODES = 48  # that the terminal value and the policy are fitted for
STRANGE = 2.5  # times the usual error


def blind_recipe(recipe: Recipe) -> Recipe:
    """For the model that comes first. It cannot be precise, and must not bend the code trying."""
    if recipe.paper:
        raise InputError("the paper's training cannot make a family")
    frames = max(recipe.clip_frames, FRAMES + 6)
    changes = {"clip_frames": frames, "polish": False, "max_prediction_error": 1}
    return recipe.model_copy(update=changes)


def fit_family(
    blind: Bundle, model: Model, data: Dataset, recipe: Recipe, seed: int, folder: Path
) -> Bundle:
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return _fit(blind, model, data, recipe, seed, folder)


def _fit(
    blind: Bundle, model: Model, data: Dataset, recipe: Recipe, seed: int, folder: Path
) -> Bundle:
    manifest, codes, count = blind.manifest, model.seen.code, int(data.variants.max()) + 1
    contexts = Contexts(Rows(codes, data, manifest, False), blind, model.dynamics, count, seed)
    x, y = contexts.logged
    encoder = TaskEncoder(x.shape[2], y.shape[2], recipe.task_size, recipe.width, weighted=True)
    decoder = model.dynamics.conditioned(recipe.task_size)
    assert decoder.task
    # It starts near the task-blind model, and not with a random shift to unlearn.
    nn.init.normal_(decoder.task.weight, std=0.15)

    def infer(generator: torch.Generator, step: int) -> Tensor:
        return encoder.forward(*contexts.draw(CONTEXTS[step % len(CONTEXTS)], generator))

    both = nn.ModuleList([decoder, encoder])
    steps, checkpoint = recipe.dynamics_steps, folder / "family.pt"
    losses = refit_dynamics(decoder, codes, data, steps, seed, checkpoint, (both, infer))
    with torch.no_grad():
        exact, generator = encoder(x, y), torch.Generator().manual_seed(seed)
        rough = torch.cat([infer(generator, 1) for _ in range(CODES // count + 1)])
    losses |= calibrate(encoder, decoder, exact, contexts, seed, folder / "task.pt")
    with torch.no_grad():
        usual = encoder.weights(x).mean((0, 1))
    errors = checks.prediction_errors(decoder, codes, data, exact)
    held = Rows(codes, data, manifest, True)
    misfit = held.errors(decoder.given(exact[held.variants, None])).norm(dim=1)
    family = Family(
        codes=torch.cat([exact, rough])[: max(CODES, count)].tolist(),
        weights=usual.tolist(),
        max_misfit=STRANGE * float(misfit.median()),
    )
    made = manifest.provenance
    results = {
        "prediction_error": check_precision(errors, recipe),
        "blind_prediction_error": made.checks["prediction_error"],
        "variants": count,
    }
    notes = {"checks": made.checks | results, "losses": made.losses | losses, "errors": errors}
    changes = {
        "task_code": exact.mean(0).tolist(),
        "family": family,
        "provenance": made.model_copy(update=notes | {"recipe": recipe.model_dump()}),
    }
    manifest, graph = manifest.model_copy(update=changes), graphs.export_dynamics(decoder)
    states = torch.from_numpy(blind.samples)
    graphs.check_dynamics(decoder, graph, states, states[:, -data.actions.shape[1] :], exact[0])
    bundle = valued(replace(blind, manifest=manifest, dynamics=graph, value=None))
    policy = fit_policy(bundle, recipe.policy_steps, seed, folder)
    exported = FamilyGraphs(blind.dynamics, *_exported(encoder, contexts), policy)
    return replace(bundle, family_graphs=exported)


def _exported(encoder: TaskEncoder, contexts: Contexts) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    assert encoder.weigher
    x, y = (table.shape[2] for table in contexts.logged)
    units = np.array([1] * x + [contexts.unit] * y, np.float32)
    features = encoder.features.mlp().standardising(0 * units, units)
    return (
        features.to_onnx({"point": x, "error": y}, "feature", x),
        encoder.weigher.mlp().to_onnx({"point": x}, "weight", x),
    )
