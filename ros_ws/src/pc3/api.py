"""`pc3.learn` and `pc3.train`: the commands of those names, from Python."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from pc3.bundle.manifest import Box
from pc3.collect.rig import choose_region
from pc3.sim.gym_task import GymTask
from pc3.sim.lockstep import LockstepRig
from pc3.sim.tasks import load_task
from pc3.support.arrays import Image
from pc3.support.errors import InputError, explain_missing_extra
from pc3.training.config import recipe_for_recordings
from pc3.vision.picture_file import check_shape, read_picture

Where = str | os.PathLike[str]


def learn(
    env: Any,
    *,
    goal: Image | Where | None = None,
    out: Where,
    region: Box | None = None,
    end_stops: bool = True,
    sensors: Sequence[str] = (),
    seed: int = 0,
    recipe: Mapping[str, Any] | None = None,
) -> Path:
    """Record `env`, train, and try the model on it. Returns the best bundle's path, `out/model`.

    `env` is a Gymnasium environment or a task's name, and `goal` a picture or its file. With
    `end_stops`, `region` is the box (x, y, width, height) that the driven part must stay inside.
    Raises `Pc3Error`, with what to change, if no model holds the goal.
    """
    if sensors:
        raise InputError("sensors beside the camera cannot be used yet: leave `sensors` out")
    picture = None if goal is None else _picture(goal)
    task = load_task(env) if isinstance(env, str) else GymTask.of(env)
    box = choose_region(region, not (end_stops or region), task.region, task.has_end_stops)
    chosen = task.own_recipe.edited(dict(recipe or {}), "recipe")
    with explain_missing_extra():
        from pc3.training.lesson import Lesson
        from pc3.training.rounds import learn_rig
    with closing(LockstepRig(task, seed)) as rig:
        picture = rig.goal_picture() if picture is None else picture
        check_shape(picture, rig.photograph())
        lesson = Lesson([], picture, region=box, recipe=chosen, name=task.name)
        return learn_rig(rig, lesson, Path(out).expanduser(), seed, f"pc3.learn, seed {seed}")


def train(
    sources: Where | Sequence[Where],
    *,
    goal: Image | Where,
    out: Where,
    region: Box | None = None,
    action_limit: float | Sequence[float] = (),
    seed: int = 0,
    recipe: Mapping[str, Any] | None = None,
) -> Path:
    """Train on one bag or several, and return the bundle's path, `out`. No rig tries the model."""
    with explain_missing_extra():
        from pc3.training.lesson import Lesson
        from pc3.training.pipeline import train_on_bags
    bags = [sources] if isinstance(sources, str | os.PathLike) else sources
    chosen = recipe_for_recordings().edited(dict(recipe or {}), "recipe")
    limits, path = np.ravel(action_limit).tolist(), Path(out).expanduser()
    lesson = Lesson([Path(bag) for bag in bags], _picture(goal), limits, region, recipe=chosen)
    train_on_bags(lesson, path, seed, command=f"pc3.train, seed {seed}")
    return path


def _picture(goal: Image | Where) -> Image:
    if isinstance(goal, str | os.PathLike):
        return read_picture(os.fspath(goal))
    picture = np.atleast_3d(goal)
    if picture.dtype != np.uint8 or picture.shape[2:] not in ((1,), (3,)):
        found = f"{picture.dtype} of shape {np.shape(goal)}"
        raise InputError(f"the goal must be a uint8 RGB or grey picture, or its file, not {found}")
    return np.array(np.broadcast_to(picture, (*picture.shape[:2], 3)), order="C")
