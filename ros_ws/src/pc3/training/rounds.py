"""Record, train, and improve the model from its own runs, until trials show that it holds."""

import itertools
import logging
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pc3.analysis.report.of_learning import write_learning_page
from pc3.bundle.bundle import Bundle, is_bundle, load_manifest
from pc3.collect import trials
from pc3.collect.collector import Collector
from pc3.collect.rig import Rig, record
from pc3.collect.trials import PASSES
from pc3.control.safety import reasons
from pc3.support.errors import Pc3Error
from pc3.training.config import Recipe
from pc3.training.data.bags import FEWEST_FRAMES
from pc3.training.goal import ENOUGH
from pc3.training.journal import Journal, Round
from pc3.training.lesson import Lesson
from pc3.training.pipeline import train_on_bags
from pc3.training.workspace import reserved

log = logging.getLogger("pc3")

READY = 1.5  # seconds near the goal that a model must have learned from, to be worth a trial
TRYING = 80  # seconds that a model's trials may take
ADVICE = {
    trials.NEVER_NEAR: "raise the drive's limit or widen the region, or go on with more --rounds",
    trials.NOT_HELD: "raise the frame rate, cut the delay or any slack, or give more --rounds",
    trials.FENCED: "widen the region, if the end stops leave room",
    reasons.UNEXPLAINED: "give the parts more light, a shorter exposure or a plainer background",
    reasons.OUTSIDE: "widen the region, if the end stops leave room",
}


def learn_rig(
    rig: Rig,
    lesson: Lesson,
    folder: Path,
    seed: int,
    command: str = "",
    before_moving: Callable[[float], None] = lambda seconds: None,
    tell: Callable[[str], None] = log.info,
) -> Path:
    """Fill `folder` with bag1, model1, bag2 and so on, going on from those that it has.

    Returns `folder/model`, the best that held; or raises, with what to change.
    """
    with reserved(folder, folder):
        journal, verdict, best = Journal.read(folder), "it was interrupted", ""
        try:
            _improve(rig, lesson, folder, journal, seed, command, before_moving, tell)
            number, verdict = _judge(journal)
            best = f"model{number}"
            Bundle.load(folder / best).save(folder / "model", overwrite=bool(journal.best))
        except Pc3Error as error:
            verdict = str(error)
            raise
        finally:
            journal.model_copy(update={"best": best or journal.best, "verdict": verdict}).write(
                folder
            )
            tell(f"report: {write_learning_page(folder)}")
    tell(verdict)
    return folder / "model"


def _improve(
    rig: Rig,
    lesson: Lesson,
    folder: Path,
    journal: Journal,
    seed: int,
    command: str,
    before_moving: Callable[[float], None],
    tell: Callable[[str], None],
) -> None:
    """The recipe's rounds, and then one more recording for the last model's trials."""
    recipe, loop = lesson.recipe, rig.loop()
    collector = Collector(loop, lesson.region, seed + len(list(folder.glob("bag*"))), rig.live)
    for number in itertools.count(1):
        bag, model, start = folder / f"bag{number}", folder / f"model{number}", lesson.start
        last = number > recipe.rounds
        near = start.manifest.provenance.checks["seconds_near_goal"] if start else 0
        if not bag.exists() and not is_bundle(str(model)):
            first = max(recipe.first_seconds, 1.1 * FEWEST_FRAMES * loop.period)
            seconds, began = recipe.later_seconds if start else first, rig.seconds
            ready = near >= READY
            before_moving(max(seconds, TRYING) if ready or last else seconds)
            # One that was cut short keeps this name, and is not trained on.
            unfinished = Path(tempfile.mkdtemp(prefix="unfinished-", dir=folder))
            judged = ready or last
            explorer = record(rig, collector, unfinished, 0 if last else seconds, start, judged)
            tried = explorer.trials if explorer else []
            journal.rounds[number] = Round(seconds=rig.seconds - began, trials=tried)
            journal.write(folder)
            unfinished.rename(bag)
            if tried:
                held = journal.rounds[number].held
                tell(f"model{number - 1} held in {held} of {len(tried)} trials")
        # One that hardly saw the goal may hold, but beside it and with a steady effort.
        mastered = number in journal.rounds and journal.rounds[number].mastered
        if last or (mastered and near >= ENOUGH):
            return
        lesson = replace(lesson, bags=[*lesson.bags, *[bag] * bag.exists()])
        if not is_bundle(str(model)):
            steps = _draft(recipe) if number == 1 < recipe.rounds else recipe
            this = replace(lesson, recipe=steps, patient=True, new_encoder=True)
            train_on_bags(this, model, seed, command=command)
            tell(load_manifest(model).summary(model))
        lesson = replace(lesson, start=Bundle.load(model))


def _judge(journal: Journal) -> tuple[int, str]:
    """The best model's number, and the verdict."""
    tried = {number - 1: one for number, one in journal.rounds.items() if one.trials}
    if held := [number for number, one in tried.items() if one.held >= PASSES]:
        best = max(held, key=lambda number: (tried[number].mastered, number))
        return (
            best,
            f"model{best} held the goal in {tried[best].held} of {len(tried[best].trials)} trials",
        )
    failures = [t.failure for one in list(tried.values())[-2:] for t in one.trials if t.failure]
    cause = Counter(failures or [trials.NEVER_NEAR]).most_common(1)[0][0]
    advice = ADVICE.get(cause, "check the rig with `pc3 doctor`")
    raise Pc3Error(f"no model held the goal in {PASSES} trials, mostly because {cause}: {advice}")


def _draft(recipe: Recipe) -> Recipe:
    """The first model need only bring the rig near the goal, for the second to learn it there."""
    changes = {
        "dynamics_steps": recipe.dynamics_steps // 2 + 1,
        "max_prediction_error": 3 * recipe.max_prediction_error,
    }
    return recipe.model_copy(update=changes)
