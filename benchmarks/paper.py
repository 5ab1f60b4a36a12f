"""The PC3 paper's five tasks with our recipe, and its ablations with its own.

Two models train at once, each on one thread, and training is timed by the CPU.
"""

import time
from collections.abc import Iterator
from math import radians
from pathlib import Path
from statistics import mean

from joblib import Parallel, delayed

from benchmarks import latent_maps
from benchmarks.harness import Figure, Run, at_least, at_most, main
from pc3.analysis.evaluate import evaluate
from pc3.bundle.bundle import Bundle
from pc3.sim.paper.task import PUBLISHED_EPISODES, TRIALS, PaperTask
from pc3.training.pipeline import train

SEEDS = 31, 32, 33, 34, 35  # never used for tuning
TILT = radians(15)
TILTED = "balance from up to 15 degrees"
TASKS = {name: PaperTask.of(trial) for name, trial in TRIALS.items()}
TASKS[TILTED] = PaperTask.of(TRIALS["balance"]._replace(starts=((-TILT, 0), (TILT, 0))))
TARGETS = {"planar": 75, "balance": 100, "swing": 83, "cartpole": 97.5, "threepole": 85}
MINUTES = {"planar": 5, "swing": 5, "cartpole": 15, "threepole": 15}  # by the task trained on

ABLATION_SEEDS, EPOCHS = SEEDS[:3], 100
WHOLE = "PC3"
ABLATIONS = {
    WHOLE: {},
    "no consistency": {"losses": {"consistency": 0}},
    "no noise": {"noise": 0},
    "neither": {"losses": {"consistency": 0}, "noise": 0},
    "no curvature": {"losses": {"curvature": 0}},
}
RETRAINED = {  # new dynamics, on the whole method's encoder
    "retrained, no consistency": {"losses": {"consistency": 0}},
    "retrained, no CPC": {"losses": {"cpc": 0}},
}
MEASURES = "map_size", "cpc", "consistency", "curvature", "fold", "balance", TILTED, "swing"


def train_and_score(
    name: str, preset: str, changes: dict, seed: int, out: Path, start: Path | None = None
) -> dict[str, float]:
    """The checks, the minutes of training, and the score on each task of that one's domain."""
    task, began = TASKS[name], time.process_time()
    base = task.published_recipe if preset == "paper" else task.recipe
    task = task.model_copy(update={"recipe": base.edited(changes, name)})
    command = f"pc3 train paper/{name} --seed {seed}" + " --preset paper" * (preset == "paper")
    bundle = train(task, out, seed, 1, True, command, start and Bundle.load(start))
    figures = bundle.manifest.provenance.checks | {"minutes": (time.process_time() - began) / 60}
    for label, other in TASKS.items():
        if other.name == task.name:
            outcomes = evaluate(other, bundle, range(PUBLISHED_EPISODES))
            figures[label] = mean(outcome.percent_in_goal for outcome in outcomes)
    return figures


def ours(run: Run, name: str, seed: int) -> dict[str, float]:
    key = f"{TASKS[name].name}-{seed}"
    changes = {"encoder_steps": 300, "dynamics_steps": 1000} if run.quick else {}
    return run.once(key, train_and_score, name, "default", changes, seed, run.folder / key)


def ablated(run: Run, label: str, seed: int) -> dict[str, float]:
    paper = (ABLATIONS | RETRAINED)[label] | {"epochs": 1 if run.quick else EPOCHS}
    out = folder_of(run, label, seed)
    start = folder_of(run, WHOLE, seed) if label in RETRAINED else None
    return run.once(out.name, train_and_score, "swing", "paper", {"paper": paper}, seed, out, start)


def folder_of(run: Run, label: str, seed: int) -> Path:
    return run.folder / f"{label.replace(',', '').replace(' ', '-')}-{seed}"


def measure(run: Run) -> Iterator[Figure]:
    seeds = SEEDS[:1] if run.quick else SEEDS
    for name, limit in MINUTES.items():
        models = Parallel(2)(delayed(ours)(run, name, seed) for seed in seeds)
        slowest = max(model["minutes"] for model in models)
        yield at_most(f"{TASKS[name].name}: minutes of training, at most", slowest, limit)
        for task in (task for task in TASKS if task in models[0]):
            scores = [model[task] for model in models]
            yield Figure(f"{task}: % in the goal, by seed", _listed(scores))
            if task in TARGETS:
                yield at_least(f"{task}: mean", round(mean(scores), 6), TARGETS[task])
    seeds = seeds[: len(ABLATION_SEEDS)]
    for labels in ABLATIONS, RETRAINED:
        cases = [(label, seed) for label in labels for seed in seeds]
        Parallel(2)(delayed(ablated)(run, *case) for case in cases)
        for label in labels:
            for figure in MEASURES:
                values = [ablated(run, label, seed)[figure] for seed in seeds]
                yield Figure(f"{label}: {figure}, by seed", _listed(values))
    maps = {label: [folder_of(run, label, seed) for seed in seeds] for label in ABLATIONS}
    maps["ours"] = [run.folder / f"{TASKS['swing'].name}-{seed}" for seed in seeds]
    yield Figure("latent maps", str(latent_maps.draw(maps, run.folder / "latent_maps.png")))


def _listed(values: list[float]) -> str:
    return ", ".join(f"{value:.4g}" for value in values)


if __name__ == "__main__":
    main("paper", measure)
