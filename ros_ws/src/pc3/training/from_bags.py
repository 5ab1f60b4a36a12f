"""A rig's own recordings and a goal picture -> a bundle."""

import zlib
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

from pc3.bags.recording import Recording
from pc3.bundle.bundle import Bundle, check_destination
from pc3.bundle.manifest import Box, Loop, Manifest, View, Walls
from pc3.control.state import reach
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.training import goal
from pc3.training.config import Recipe
from pc3.training.data.bags import Footage
from pc3.training.data.dataset import Dataset
from pc3.training.data.delay import estimate_delay
from pc3.training.data.goal_picture import without_hand
from pc3.training.export import calibrate
from pc3.training.export.packing import describe, pack
from pc3.training.lesson import Lesson
from pc3.training.meta.family import blind_recipe, fit_family
from pc3.training.model import Model, fit_model, refit, reopen
from pc3.training.workspace import workspace
from pc3.vision.encoder import Encoder
from pc3.vision.picture_file import check_colour
from pc3.vision.stabiliser import Stabiliser

FEWEST_SECONDS, FEWEST_FRAMES = 30, 1000
GLIMPSE = 1.5  # seconds near the goal, that are enough for an encoder though not for dynamics


def train_on_bags(
    lesson: Lesson, out: Path, seed: int = 0, overwrite: bool = False, command: str = ""
) -> Bundle:
    """Write a bundle to `out`. After an interrupt, the same call resumes from `<out>.partial`."""
    check_destination(out, overwrite)
    start, recipe = lesson.start, blind_recipe(lesson.recipe) if lesson.variants else lesson.recipe
    picture = start.goal if start and lesson.goal is None else lesson.goal
    if picture is None:
        raise InputError("training on bags needs --goal: a picture of the pose to hold")
    with ExitStack() as stack:
        topics = lesson.image_topic, lesson.command_topic
        recordings = [stack.enter_context(Recording(bag, *topics)) for bag in lesson.bags]
        noted = next(filter(None, (r.settings().get("command") for r in recordings[::-1])), None)
        if not (lesson.limits or noted or start):
            raise InputError("these bags do not say the drive's limit: give --action-limit")
        footage = Footage(recordings)
        actuators = lesson.actuators(noted, footage.actions)
        period = start.manifest.period if start else footage.period()
        view, scene = footage.view, footage.scene
        if kept := start if start and _encoder_will_do(start, recipe) else None:
            view, scene = kept.manifest.view, kept.reference
        box = lesson.box(noted, view, footage.width)
        lesson.check_region(box)
        small_goal = _as_seen(picture, view, scene)
        settings = (
            seed,
            lesson.recipe,
            lesson.variants,
            actuators,
            view,
            start and start.manifest.digest,
        )
        work = stack.enter_context(workspace(out, *settings, zlib.crc32(footage.actions.tobytes())))
        footage.cut(view, scene, period, reach(actuators), work / "clips", lesson.variants)
        _check_amount(len(footage.times), period)
        data = Dataset(work / "clips", view)
        if empty := set(lesson.variants) - set(data.variants.tolist()):
            raise InputError(f"variant {min(empty) + 1} has no evenly spaced frames under commands")
        cleared = without_hand(torch.from_numpy(small_goal), data)
        if cleared is None and not lesson.patient:
            raise InputError(
                "the bags never come near the goal, or its picture hides the rig: record until the "
                "rig has passed through that pose a few times, or give `pc3 learn` more rounds"
            )

        def align(model: Model) -> None:
            codes = model.seen.code
            delay = estimate_delay(codes.numpy(), footage.times, data, footage.commands, period)
            data.actions = torch.from_numpy(footage.held(footage.times, delay))
            model.checks["delay"] = delay

        if kept:
            model, polish = reopen(kept, data, seed)
            align(model)
            model = refit(model, polish, data, recipe, seed, work)
        else:
            model = fit_model(data, recipe, period, seed, work, align)
        loop = Loop(period=period, actuators=actuators, delay=model.checks.pop("delay"))
        encoder = Encoder(model.encoder, view)
        encoder.frames[:] = small_goal if cleared is None else cleared.numpy()
        code = goal.equilibrium(model.dynamics, model.seen.code, torch.tensor(encoder()[0]), period)
        model.checks["seconds"] = period * len(footage.times)
        model.checks["goal_seen"] = seen = float(cleared is not None)
        model.checks["seconds_near_goal"] = seen * goal.seconds_near(model.seen.code, code, period)
        walls = calibrate.walls(model.seen.code, model.seen.centres)
        manifest = describe(
            model, data, lesson.name or out.name, loop, walls, recipe, command, seed
        )
        manifest = _fenced(manifest, model, box).model_copy(update={"goal_code": code.tolist()})
        bundle = pack(model, data, manifest, picture, scene)
        if lesson.variants:
            bundle = fit_family(bundle, model, data, lesson.recipe, seed, work)
        bundle.save(out, overwrite)
    return bundle


def _as_seen(picture: Image, view: View, scene: Image) -> Floats:
    check_colour(picture, scene)
    stabiliser = Stabiliser(view, scene)
    try:
        small = stabiliser(picture)
    except InputError as error:
        raise InputError(f"the goal picture: {error}") from None
    if stabiliser.lost:
        raise InputError("the goal picture does not show the bags' scene from the same place")
    return np.copy(small)


def _check_amount(frames: int, period: float) -> None:
    if frames < (needed := max(FEWEST_SECONDS / period, FEWEST_FRAMES)):
        raise InputError(
            f"the bags have only {frames * period:.0f} s of evenly spaced frames under commands, "
            f"and training needs {needed * period:.0f}: record 2 minutes more with `pc3 collect`"
        )


def _encoder_will_do(bundle: Bundle, recipe: Recipe) -> bool:
    """Not if it hardly saw the goal, was only a draft, or is of the paper's kind."""
    made = bundle.manifest.provenance
    if made.recipe.get("paper"):
        return False
    near = made.checks.get("seconds_near_goal", GLIMPSE)
    return bool(near >= GLIMPSE and made.recipe.get("tracker_steps", 0) >= recipe.tracker_steps)


def _fenced(manifest: Manifest, model: Model, box: Box | None) -> Manifest:
    if box is None:
        return manifest
    inner, region = calibrate.region_walls(model.seen, box)
    outer = manifest.walls
    walls = Walls(normals=outer.normals + inner.normals, offsets=outer.offsets + inner.offsets)
    return manifest.model_copy(update={"walls": walls, "region": region})
