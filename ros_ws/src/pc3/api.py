"""`pc3.learn` and `pc3.train`: the commands of those names, from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from pc3.bundle.manifest import Box
from pc3.collect.rig import choose_region
from pc3.control.camera_clock import Stamps
from pc3.sim.gym_task import GymTask
from pc3.sim.lockstep import LockstepRig
from pc3.sim.tasks import load_task
from pc3.support.arrays import Image
from pc3.support.errors import InputError, explain_missing_extra
from pc3.training.config import recipe_for_recordings
from pc3.training.data.runs import Arrays, Reading, with_logs
from pc3.vision.decode import as_frame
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
    sources: Where | Arrays | Sequence[Where | Arrays],
    *,
    goal: Image | Where,
    out: Where,
    region: Box | None = None,
    action_limit: float | Sequence[float] = (),
    seed: int = 0,
    recipe: Mapping[str, Any] | None = None,
    commands: Where | Sequence[Where] = (),
    command_column: str | Sequence[str] = (),
    time_column: str | None = None,
    image_topic: str | None = None,
    command_topic: str | None = None,
    command_scale: float | Sequence[float] = (),
    stamps: Stamps = "auto",
    offset: float | None = None,
    delay: float | None = None,
) -> Path:
    """Train on bags, videos or `Arrays`, and return the bundle's path, `out`. No rig tries it.

    `commands` is a CSV file for each video. It and the arguments after it are the options of
    `pc3 train`, which docs/recordings.md describes.
    """
    with explain_missing_extra():
        from pc3.training.lesson import Lesson
        from pc3.training.pipeline import train_on_bags
    given = [s if isinstance(s, Arrays) else _path(s) for s in _several(sources)]
    runs = with_logs(given, [_path(log) for log in _several(commands)])
    columns, scales = _several(command_column), np.ravel(command_scale).tolist()
    reading = Reading(
        image_topic, command_topic, columns, time_column, scales, stamps, offset, delay
    )
    chosen = recipe_for_recordings().edited(dict(recipe or {}), "recipe")
    limits, path = np.ravel(action_limit).tolist(), _path(out)
    lesson = Lesson(runs, _picture(goal), limits, region, recipe=chosen, reading=reading)
    train_on_bags(lesson, path, seed, command=f"pc3.train, seed {seed}")
    return path


def _several(given: Any) -> list[Any]:
    one = isinstance(given, str | Mapping | np.ndarray) or not isinstance(given, Iterable)
    return [given] if one else list(given)


def _path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"a path is needed, not a {type(given).__name__}; give what is in memory as "
            "pc3.Arrays(frames, commands, rate=...)"
        )
    return Path(given).expanduser()


def _picture(goal: Image | Where) -> Image:
    if isinstance(goal, str | os.PathLike):
        return read_picture(os.fspath(goal))
    picture = as_frame(goal, "the goal")
    return np.array(np.broadcast_to(picture, (*picture.shape[:2], 3)), order="C")
