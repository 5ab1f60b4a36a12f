"""The one path from any source of clips to a bundle."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from pc3.bundle.bundle import Bundle, check_destination
from pc3.bundle.manifest import Manifest, Walls, scaled
from pc3.sim.task import Resettable, check_model_fits
from pc3.support.errors import InputError
from pc3.training import goal
from pc3.training.config import Recipe
from pc3.training.data.bags import Bags
from pc3.training.data.clips import Source
from pc3.training.data.dataset import Dataset
from pc3.training.data.runs import open_runs
from pc3.training.data.simulated import Simulation
from pc3.training.encoders.registry import KINDS
from pc3.training.export import calibrate
from pc3.training.export.packing import describe, pack
from pc3.training.lesson import Lesson
from pc3.training.meta.family import blind_recipe, fit_family
from pc3.training.model import Model, fit_model, train_on
from pc3.training.optimise import check_device
from pc3.training.paper import fit_as_published
from pc3.training.workspace import workspace

GLIMPSE = 1.5  # seconds near the goal, that are enough for an encoder though not for dynamics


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
    """On a simulated task, put into random states. With `start`, its encoder is kept.

    With `family`, the model is of all the task's variants.
    """
    check_destination(out, overwrite)
    check_device((recipe := task.recipe).device)
    if start:
        check_model_fits(task, start.manifest)
        if (has := start.manifest.view.frames) != (
            wanted := recipe.paper.frames if recipe.paper else 1
        ):
            stacks = f"{has} frame(s), and the recipe has {wanted}"
            raise InputError(f"--from: that model's encoder takes {stacks}")
    task = task.model_copy(update={"recipe": blind_recipe(recipe)}) if family else task
    source = Simulation(task, seed, jobs, family)
    return _run(source, recipe, start, bool(start), family, False, out, seed, overwrite, command)


def train_on_bags(
    lesson: Lesson, out: Path, seed: int = 0, overwrite: bool = False, command: str = ""
) -> Bundle:
    """On a rig's own recordings and a goal picture."""
    check_destination(out, overwrite)
    lesson.picture()  # before the wait
    with ExitStack() as stack:
        runs = open_runs(lesson.bags, lesson.reading, stack)
        source = Bags(runs, replace(lesson, name=lesson.name or out.name))
        keep = bool(lesson.start and _encoder_will_do(lesson.start) and not lesson.new_encoder)
        options = keep, bool(lesson.variants), lesson.patient
        return _run(source, lesson.recipe, lesson.start, *options, out, seed, overwrite, command)


def _run(
    source: Source,
    whole: Recipe,
    start: Bundle | None,
    keep: bool,
    family: bool,
    patient: bool,
    out: Path,
    seed: int,
    overwrite: bool,
    command: str,
) -> Bundle:
    """Write a bundle to `out`. After an interrupt, the same call resumes from `<out>.partial`.

    `keep` keeps the encoder of `start`. `patient` accepts clips that never come near the goal.
    """
    recipe = blind_recipe(whole) if family else whole
    settings = seed, source.fingerprint, whole, keep, start and start.manifest.digest
    with _one_thread(), workspace(out, *settings) as work:
        source.open(work / "clips")
        kind = None if start and keep else KINDS[recipe.encoder](source, recipe)
        if kind:
            data = kind.data
        elif start:
            data = Dataset(source, start.manifest.view, start.reference)
        pictured = goal.as_seen(data) if source.recorded else None
        if recipe.paper:
            model = fit_as_published(data, recipe, seed, work, start, keep)
        elif kind:
            model = fit_model(kind, recipe, seed, work, start)
        elif start:
            model = train_on(data, recipe, seed, work, start)
        code = None if pictured is None else goal.find_goal(model, data, pictured, patient)
        manifest = describe(model, data, _walls(model, data), recipe, command, seed)
        manifest = _fenced(manifest, model, data).model_copy(update={"goal_code": code})
        bundle = pack(model, data, manifest, source.goal, data.scene)
        if family:
            bundle = fit_family(bundle, model, data, whole, seed, work)
        bundle.save(out, overwrite)
    return bundle


@contextmanager
def _one_thread() -> Iterator[None]:
    """The networks are so small that torch's threads would only wait for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _encoder_will_do(bundle: Bundle) -> bool:
    """Not if it hardly saw the goal, or is of the paper's kind."""
    made = bundle.manifest.provenance
    return not made.recipe.get("paper") and made.checks.get("seconds_near_goal", GLIMPSE) >= GLIMPSE


def _walls(model: Model, data: Dataset) -> Walls:
    """Round what a recording covers, or round where filmed clips began."""
    frames = torch.from_numpy(data.lengths.cumsum() - data.lengths)
    frames = data.windows(1)[:, 0] if data.source.recorded else frames
    centres = model.seen.centres[frames]
    if data.view.fine and data.source.recorded:  # a hinge goes all the way round, seen or not
        centres = centres[:, : int(bool(data.source.region))]
    return calibrate.walls(model.seen.code[frames], centres)


def _fenced(manifest: Manifest, model: Model, data: Dataset) -> Manifest:
    source, frames = data.source, data.windows(1)[:, 0]
    if not (source.region and source.recorded):
        return manifest
    seen = type(model.seen)(*(field[frames] for field in model.seen))
    if data.view.fine:  # its first part is the driven one
        seen = seen._replace(centres=seen.centres[:, :1])
    box = scaled(source.region, data.view.width / source.width)
    size = [model.checks[key] for key in ("part_width", "part_height") if key in model.checks]
    inner, region = calibrate.region_walls(seen, box, size)
    outer = manifest.walls
    walls = Walls(normals=outer.normals + inner.normals, offsets=outer.offsets + inner.offsets)
    return manifest.model_copy(update={"walls": walls, "region": region})
