"""A trained model -> a bundle."""

from dataclasses import replace
from importlib.metadata import version

import torch

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import FORMAT, Manifest, Provenance, Walls
from pc3.plan.objective import GoalReader, fit_bundle_value, make_cost, value_graph
from pc3.plan.value import HORIZON, horizon_for
from pc3.support.arrays import Image
from pc3.training.config import Recipe
from pc3.training.data.dataset import Dataset
from pc3.training.export import calibrate, graphs
from pc3.training.model import Model

SAMPLES = 1000
CELL = 0.25  # in the state's units; one sample is taken from each, at most


def describe(
    model: Model,
    data: Dataset,
    walls: Walls,
    recipe: Recipe,
    command: str,
    seed: int,
) -> Manifest:
    loop = data.source.loop.model_copy(update={"delay": model.delay})
    provenance = Provenance(
        command=command,
        seed=seed,
        version=version("pc3_ros"),
        recipe=recipe.model_dump(),
        checks=model.checks,
        losses=model.losses,
        errors=model.errors,
    )
    search = recipe.search
    if search.horizon == HORIZON:
        search = search.model_copy(update={"horizon": horizon_for(loop.period)})
    gains, weights = recipe.gains, recipe.weights
    if data.view.fine:
        gains, weights = calibrate.for_the_rig(gains, weights, loop.period, _authority(model, data))
    doubt = recipe.caution * model.checks["prediction_error"] ** 2
    return Manifest(
        format=FORMAT,
        rig=data.source.name,
        **dict(loop),
        view=data.view,
        latent=calibrate.latent_settings(model.seen, data, model.dynamics.velocity_scale, gains),
        weights=weights.model_copy(update={"velocity": weights.velocity + doubt}),
        walls=walls,
        terminal=recipe.terminal,
        search=search,
        provenance=provenance,
    )


@torch.no_grad()
def _authority(model: Model, data: Dataset) -> float:
    """The usual change of the state's velocity in 0.1 s, from the actions at their reach."""
    pairs, size = data.windows(2)[::20], model.dynamics.code_size
    states = model.dynamics.first_state(model.seen.code[pairs], data.actions[pairs])
    ends = []
    for push in 0.5, -0.5:
        states[:, 2 * size :] = push
        ends.append(model.dynamics(states, states[:, 2 * size :])[:, size : 2 * size])
    return float((ends[0] - ends[1]).norm(dim=1).median()) * model.dynamics.velocity_scale


def pack(
    model: Model, data: Dataset, manifest: Manifest, goal: Image, scene: Image | None = None
) -> Bundle:
    """Export the dynamics, check them against torch, and fit the terminal value for the goal."""
    pairs = data.windows(2)
    states = model.dynamics.first_state(model.seen.code[pairs], data.actions[pairs])
    chosen = calibrate.spread_out(states[:, : 2 * manifest.latent.code_size], CELL)
    chosen = chosen[torch.linspace(0, len(chosen) - 1, SAMPLES).long()]
    dynamics, states = graphs.export_dynamics(model.dynamics), states[chosen]
    error = graphs.check_dynamics(model.dynamics, dynamics, states, data.actions[pairs[chosen, 1]])
    results = manifest.provenance.checks
    results["export_error"] = max(results.get("export_error", 0), error)
    if model.guessed:  # the way to a goal that was hardly seen leads through those
        near = results.get("seconds_near_goal", 0)
        guesses = model.dynamics.first_state(*model.guessed)[: round(SAMPLES / (3 + near))]
        states[torch.linspace(0, SAMPLES - 1, len(guesses)).long()] = guesses
    return valued(Bundle(manifest, model.encoder, dynamics, goal, states.numpy(), None, scene))


def valued(bundle: Bundle) -> Bundle:
    cost = make_cost(bundle.manifest, GoalReader(bundle)())
    if bundle.manifest.terminal == "stage":
        return bundle
    value = fit_bundle_value(bundle, cost)
    return replace(bundle, value=value_graph(bundle.manifest, cost, value))
