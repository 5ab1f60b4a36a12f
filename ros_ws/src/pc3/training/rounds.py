"""Record, train, and then improve the model from its own runs."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pc3.bundle.bundle import Bundle, is_bundle
from pc3.collect.collector import Collector
from pc3.collect.rig import Bench, record
from pc3.training.config import Recipe
from pc3.training.lesson import Lesson
from pc3.training.pipeline import train_on_bags
from pc3.training.workspace import reserved


class Round(NamedTuple):
    model: Path
    held: float | None  # the share of its recording in which the last model was near the goal


def improve(
    bench: Bench,
    lesson: Lesson,
    folder: Path,
    seed: int,
    command: str = "",
    before_moving: Callable[[float], None] = lambda seconds: None,
) -> Iterator[Round]:
    """Fill `folder` with bag1, model1, bag2 and so on, going on from those that it has."""
    recipe = lesson.recipe
    with reserved(folder, folder):
        collector = Collector(bench.loop(), lesson.region, seed + len(list(folder.glob("bag*"))))
        for number in range(1, recipe.rounds + 1):
            bag, model, held = folder / f"bag{number}", folder / f"model{number}", None
            if not bag.exists() and not is_bundle(str(model)):
                seconds = recipe.later_seconds if lesson.start else recipe.first_seconds
                before_moving(seconds)
                # One that was cut short keeps this name, and is not trained on.
                unfinished = Path(tempfile.mkdtemp(prefix="unfinished-", dir=folder))
                near = record(bench, collector, unfinished, seconds, lesson.start)
                unfinished.rename(bag)
                held = near / seconds if lesson.start else None
            lesson = replace(lesson, bags=[*lesson.bags, *[bag] * bag.exists()])
            if not is_bundle(str(model)):
                more = number < recipe.rounds
                steps = _draft(recipe) if more and number == 1 else recipe
                train_on_bags(
                    replace(lesson, recipe=steps, patient=more), model, seed, command=command
                )
            lesson = replace(lesson, start=Bundle.load(model))
            yield Round(model, held)


def _draft(recipe: Recipe) -> Recipe:
    """The first model need only bring the rig near the goal, for the second to learn it there."""
    changes = {
        "encoder_steps": recipe.encoder_steps // 2 + 1,
        "tracker_steps": recipe.tracker_steps and recipe.tracker_steps // 6 + 1,
        "dynamics_steps": recipe.dynamics_steps // 2 + 1,
        "max_prediction_error": 2 * recipe.max_prediction_error,
    }
    return recipe.model_copy(update=changes)
