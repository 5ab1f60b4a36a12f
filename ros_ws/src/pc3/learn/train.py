"""A rig -> a bundle: collect, fit, check, export."""

import fcntl
import hashlib
import logging
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import torch

from pc3.arrays import Image
from pc3.bundle import Bundle, check_destination
from pc3.control.objective import GoalReader, make_cost, value_graph
from pc3.errors import InputError, Pc3Error
from pc3.learn import calibrate, checks, export
from pc3.learn.clips import read_shards
from pc3.learn.collect import collect, find_view
from pc3.learn.dataset import Dataset
from pc3.learn.distil import distil
from pc3.learn.dynamics import Dynamics
from pc3.learn.encoder import Encoder, Parts
from pc3.learn.fit import fit_jointly, refit_dynamics
from pc3.learn.tracker import Tracker
from pc3.manifest import FORMAT, Manifest, Provenance, Recipe, View
from pc3.plan.backends import open_predictor
from pc3.plan.value import fit_value
from pc3.plants.mujoco_plant import MujocoPlant
from pc3.plants.plant import Plant
from pc3.plants.rig import Rig

VELOCITY_SECONDS = 0.1  # the state's velocity is the code's change over this long
SAMPLES = 1000

log = logging.getLogger("pc3")


class Model(NamedTuple):
    encoder: Tracker
    dynamics: Dynamics
    parts: Parts  # of every training frame
    checks: dict[str, float]
    losses: dict[str, list[float]]
    errors: dict[str, list[float]]


def train(
    rig: Rig, out: Path, seed: int = 0, jobs: int = 1, overwrite: bool = False, command: str = ""
) -> Bundle:
    """Write a bundle to `out`. After an interrupt, the same call resumes from `<out>.partial`."""
    check_destination(out, overwrite)
    rig = rig.undisturbed()
    with closing(MujocoPlant(rig)) as plant:
        with _workspace(out, rig, seed) as work:
            view = find_view(plant, seed)
            plant.reset(seed, "goal")
            goal = plant.render()
            collect(rig, view, work / "clips", seed, jobs)
            data = Dataset(work / "clips")
            model = fit_model(data, rig.recipe, plant.period, seed, work)
            provenance = Provenance(
                command=command,
                seed=seed,
                version=version("pc3_ros"),
                recipe=rig.recipe.model_dump(),
                checks=model.checks,
                losses=model.losses,
                errors=model.errors,
            )
            bundle = make_bundle(model, data, plant, view, goal, rig.recipe, provenance)
            bundle.save(out, overwrite)
        return bundle


def fit_model(data: Dataset, recipe: Recipe, period: float, seed: int, work: Path) -> Model:
    """Train from fresh weights until a model passes its checks, or refuse."""
    for attempt in range(recipe.attempts):
        draw, folder = seed * 1000 + attempt, work / f"attempt{attempt}"
        with torch.random.fork_rng():
            torch.manual_seed(draw)
            encoder = Encoder(data.foreground, recipe.parts, recipe.code_size)
            sizes = recipe.code_size, data.actions.shape[1], recipe.width
            dynamics = Dynamics(*sizes, velocity_scale=VELOCITY_SECONDS / period)
            losses = fit_jointly(encoder, dynamics, data, recipe.encoder_steps, draw, folder)
        if not (fold := checks.fold(data.encode(encoder).code, data)) <= recipe.max_fold:
            flaw = (
                f"folded: {fold:.1%} of frames share a code with another pose, over "
                f"max_fold {recipe.max_fold:.1%}; try more parts or a larger code_size"
            )
        else:
            with torch.random.fork_rng():
                torch.manual_seed(draw)
                tracker, curves = distil(encoder, data, recipe.tracker_steps, draw, folder)
            parts = data.track(tracker)
            codes, losses = parts.code, losses | curves
            losses |= refit_dynamics(dynamics, codes, data, recipe.dynamics_steps, draw, folder)
            errors = checks.prediction_errors(dynamics, codes, data)
            error = errors["model"][-1] / errors["no motion"][-1]
            if error <= recipe.max_prediction_error:
                results = {"fold": fold, "prediction_error": error, "attempts": attempt + 1}
                return Model(tracker, dynamics, parts, results, losses, errors)
            flaw = (
                f"imprecise: its prediction error is {error:.3f}, over max_prediction_error "
                f"{recipe.max_prediction_error}; try a closer camera, or more clips or steps"
            )
        log.warning("attempt %d of %d is %s", attempt + 1, recipe.attempts, flaw)
    raise Pc3Error(f"no bundle written: the latent is {flaw}")


def make_bundle(
    model: Model,
    data: Dataset,
    plant: Plant,
    view: View,
    goal: Image,
    recipe: Recipe,
    provenance: Provenance,
) -> Bundle:
    """Export, check the export against torch, and fit the terminal value for the goal."""
    pairs = data.windows(2)
    pairs = pairs[torch.linspace(0, len(pairs) - 1, SAMPLES).long()]
    states = model.dynamics.first_state(model.parts.code[pairs], data.actions[pairs])
    frames = torch.from_numpy(next(read_shards(data.folder)).frames[::10])
    encoder = export.export_encoder(model.encoder, view)
    dynamics = export.export_dynamics(model.dynamics)
    export_error = max(
        export.check_encoder(model.encoder, encoder, view, frames),
        export.check_dynamics(model.dynamics, dynamics, states, data.actions[pairs[:, 1]]),
    )
    results = provenance.checks | {"export_error": export_error}
    manifest = Manifest(
        format=FORMAT,
        rig=plant.name,
        period=plant.period,
        actuators=plant.actuators,
        view=view,
        latent=calibrate.latent_settings(model.parts, data, model.dynamics.velocity_scale),
        weights=recipe.weights,
        walls=calibrate.walls(model.parts, data),
        search=recipe.search,
        provenance=provenance.model_copy(update={"checks": results}),
    )
    bundle = Bundle(manifest, encoder, dynamics, goal, states.numpy())
    cost = make_cost(manifest, GoalReader(bundle)(goal))
    value = fit_value(open_predictor(bundle), cost, bundle.samples)
    return replace(bundle, value=value_graph(manifest, cost, value))


@contextmanager
def _workspace(out: Path, rig: Rig, seed: int) -> Iterator[Path]:
    """The folder for clips and checkpoints, removed on success.

    Each rig and seed gets its own part of it, so that a resumed run never mixes two.
    """
    settings = f"{seed} {version('pc3_ros')} {rig.model_dump_json()}".encode()
    root = out.resolve().with_name(f"{out.resolve().name}.partial")
    work = root / hashlib.sha256(settings + rig.model.read_bytes()).hexdigest()[:16]
    if work.exists():
        log.warning("resuming from %s", root)
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another `pc3 train` is already making {out}") from None
        yield work
    shutil.rmtree(work)
    if not any(root.iterdir()):
        root.rmdir()
