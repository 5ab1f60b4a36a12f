"""A simulated task, put into random states -> a bundle."""

from contextlib import closing
from pathlib import Path

import torch

from pc3.bundle.bundle import Bundle, check_destination
from pc3.sim.task import Resettable, check_model_fits
from pc3.support.errors import InputError
from pc3.training.data.dataset import Dataset
from pc3.training.data.simulated import film, survey
from pc3.training.export import calibrate
from pc3.training.export.packing import describe, pack
from pc3.training.meta.family import blind_recipe, fit_family
from pc3.training.model import fit_model, refit, reopen
from pc3.training.paper import fit_as_published
from pc3.training.workspace import workspace


def train(
    task: Resettable,
    out: Path,
    seed: int = 0,
    jobs: int = 1,
    overwrite: bool = False,
    command: str = "",
    start: Bundle | None = None,
    family: bool = False,
) -> Bundle:
    """Write a bundle to `out`. After an interrupt, the same call resumes from `<out>.partial`.

    With `start`, its encoder is kept. With `family`, the model is of all the task's variants.
    """
    check_destination(out, overwrite)
    task, recipe, loop = task.undisturbed(), task.recipe, task.loop()
    whole, variants = recipe, [task]
    if family:
        task = task.model_copy(update={"recipe": (recipe := blind_recipe(recipe))})
        variants = list(task.variants(seed))
    with closing(task.open()) as plant:
        plant.reset(seed, "goal")
        goal = plant.render()
    with workspace(
        out, seed, task.fingerprint, whole, family, start and start.manifest.digest
    ) as work:
        view, scene = survey(task, goal, seed)
        if start:
            check_model_fits(task, start.manifest)
            if start.manifest.view.frames != view.frames:
                stacks = f"{start.manifest.view.frames} frame(s), and the recipe has {view.frames}"
                raise InputError(f"--from: that model's encoder takes {stacks}")
            view = start.manifest.view
        film(variants, view, scene, work / "clips", seed, jobs)
        data = Dataset(work / "clips", view)
        if recipe.paper:
            kept = start.encoder if start else None
            model = fit_as_published(data, recipe, loop, seed, work, kept)
        elif start:
            model = refit(*reopen(start, data, seed), data, recipe, seed, work)
        else:
            model = fit_model(data, recipe, loop.period, seed, work)
        starts = torch.from_numpy(data.lengths.cumsum() - data.lengths)
        walls = calibrate.walls(model.seen.code[starts], model.seen.centres[starts])
        manifest = describe(model, data, task.name, loop, walls, recipe, command, seed)
        bundle = pack(model, data, manifest, goal, scene)
        if family:
            bundle = fit_family(bundle, model, data, whole, seed, work)
        bundle.save(out, overwrite)
    return bundle
