"""`pc3 learn`."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from pc3 import names
from pc3.support.errors import InputError
from pc3_cli import rig_access
from pc3_cli.options import (
    Image,
    Namespace,
    NoEndStops,
    RecipeFile,
    Region,
    Seed,
    TrainingDevice,
    Yes,
)
from pc3_cli.train import read_recipe


def learn(
    task: str | None = None,
    /,
    *,
    out: Path,
    goal: Path | None = None,
    region: Region = None,
    no_end_stops: NoEndStops = False,
    rounds: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=100))] = None,
    recipe: RecipeFile = None,
    device: TrainingDevice = None,
    image: Image = names.IMAGE,
    namespace: Namespace = "/",
    seed: Seed = 0,
    yes: Yes = False,
) -> None:
    """Record a rig, train, and try the model on it, until one holds. Run it again to go on.

    Args:
        task: A simulated task or gym:ID, in lock-step. Leave it out for the rig running on ROS.
        out: A folder for each round's bag and model, the best as `model`, and a report.
        goal: The goal picture, from `pc3 collect --goal`. A simulated task takes its own.
        rounds: How many times to record and train, at most: 6 by default.
        seed: Fixes the pushes and the initial weights.
    """
    from pc3.vision.picture_file import check_shape, read_picture

    settings = rig_access.simulated(task)
    box = rig_access.region_for(region, no_end_stops, settings)
    if not (goal or task):
        raise InputError("give --goal: the picture that `pc3 collect --goal FILE.png` took")
    picture = read_picture(str(goal)) if goal else None
    chosen = read_recipe(recipe, settings.own_recipe if settings else None, device)

    from pc3.support.progress import waiting

    with waiting("loading torch"):
        from pc3.training.lesson import Lesson
        from pc3.training.rounds import learn_rig

    chosen = chosen.model_copy(update={"rounds": rounds or chosen.rounds})
    command = shlex.join(["pc3", "learn", *filter(None, [task]), "--seed", str(seed)])
    with rig_access.open_bench(settings, namespace, image, seed) as bench:
        name = settings.name if settings else out.resolve().name
        picture = bench.goal_picture() if picture is None else picture
        check_shape(picture, bench.photograph())
        lesson = Lesson([], picture, region=box, recipe=chosen, name=name)

        def confirm(seconds: float) -> None:
            rig_access.confirm(bench, out, seconds, yes or bool(task))

        model = learn_rig(bench, lesson, out, seed, command, confirm, partial(print, flush=True))
        print(f"{bench.seconds:.0f} s of rig time; the model is {model}")
