"""Learning a rig from its own recordings: in lock-step, over ROS, and on DeepMind Control.

No simulator's state is set while learning, except for the goal picture. Two models train at once,
each on one thread, and training is timed by the CPU.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import mean

from joblib import Parallel, delayed

from benchmarks import hobbyist
from benchmarks.harness import UNSEEN, Figure, Run, at_least, at_most, main
from benchmarks.pendulum_optimum import optimal_returns
from pc3.analysis.evaluate import evaluate
from pc3.bundle.bundle import Bundle
from pc3.sim.lockstep import LockstepRig
from pc3.sim.tasks import load_task
from pc3.training.lesson import Lesson
from pc3.training.rounds import learn_rig

SEEDS = 21, 22, 23  # never used for tuning
RIGS = "pendulum", "cartpole", "furuta"
DOMAINS = {  # the task that is learned on, and its steps a second
    "cartpole": ("dmc/cartpole-swingup", 100),
    "pendulum": ("dmc/pendulum-swingup", 50),
}
RETURNS = {"cartpole-balance": 995, "cartpole-swingup": 860, "pendulum-swingup": None}


class TimedBench(LockstepRig):
    busy = 0.0  # seconds of simulating, which are the rig's time and not training's

    def record(self, collector, bag):
        began = time.process_time()
        super().record(collector, bag)
        self.busy += time.process_time() - began


def learn(name: str, seed: int, out: Path) -> dict[str, float]:
    """What `pc3 learn` does; `out` gets the model."""
    task, folder = load_task(name), out.with_suffix(".rounds")
    for path in out, folder:
        shutil.rmtree(path, ignore_errors=True)  # resuming would flatter the time
    began = time.process_time()
    with closing(TimedBench(task, seed)) as bench:
        picture, recipe = bench.goal_picture(), task.own_recipe
        lesson = Lesson([], picture, region=task.region, recipe=recipe, name=task.name)
        model = learn_rig(bench, lesson, folder, seed, f"pc3 learn {name} --seed {seed}")
    model.rename(out)
    shutil.rmtree(folder)
    training = time.process_time() - began - bench.busy
    return {"rig": bench.seconds, "training": training, "hit": int(bench.hit_stop)}


def outcomes(name: str, model: Path, seeds: range) -> list[dict]:
    return [outcome._asdict() for outcome in evaluate(load_task(name), Bundle.load(model), seeds)]


def one_rig(run: Run, rig: str, seed: int) -> list[Figure]:
    key, count, label = f"{rig}-{seed}", 5 if run.quick else 100, f"{rig}, seed {seed}"
    cost = run.once(f"{key}-learn", learn, rig, seed, run.folder / key)
    scored = run.once(key, outcomes, rig, run.folder / key, range(UNSEEN, UNSEEN + count))
    return [
        at_most(f"{label}: minutes of rig time", cost["rig"] / 60, 10),
        at_most(f"{label}: minutes of training", cost["training"] / 60, 15),
        at_most(f"{label}: end stops hit while learning", cost["hit"], 0),
        at_least(f"{label}: successes of {count}", sum(x["success"] for x in scored), 0.95 * count),
    ]


def starts(run: Run, seed: int) -> range:
    first = UNSEEN + 100 * seed
    return range(first, first + (2 if run.quick else 30))


def one_domain(run: Run, domain: str, seed: int) -> list[Figure]:
    key, (taught, rate) = f"dmc-{domain}-{seed}", DOMAINS[domain]
    cost = run.once(f"{key}-learn", learn, taught, seed, run.folder / key)
    figures = [
        at_most(f"dmc/{domain}, seed {seed}: environment steps", rate * cost["rig"], 100_000),
        at_most(f"dmc/{domain}, seed {seed}: end stops hit while learning", cost["hit"], 0),
    ]
    for task in (task for task in RETURNS if task.startswith(domain)):
        figures.append(Figure(f"dmc/{task}, seed {seed}: return", round(score(run, task, seed), 1)))
    return figures


def score(run: Run, task: str, seed: int) -> float:
    model = run.folder / f"dmc-{task.partition('-')[0]}-{seed}"
    scored = run.once(f"{task}-{seed}", outcomes, f"dmc/{task}", model, starts(run, seed))
    return mean(outcome["reward"] for outcome in scored)


def measure(run: Run) -> Iterator[Figure]:
    seeds, rigs = (SEEDS[:1], RIGS[:1]) if run.quick else (SEEDS, RIGS)
    jobs = [delayed(one_rig)(run, rig, seed) for seed in seeds for rig in rigs]
    jobs += [delayed(one_domain)(run, domain, seed) for seed in seeds for domain in DOMAINS]
    for figures in Parallel(2)(jobs):
        yield from figures
    episodes = [episode for seed in seeds for episode in starts(run, seed)]
    optimum = mean(run.once("optimum", optimal_returns, episodes))
    yield Figure("dmc/pendulum-swingup: the true-state optimum", round(optimum, 1))
    for task, target in RETURNS.items():
        returns = mean(score(run, task, seed) for seed in seeds)
        yield at_least(f"dmc/{task}: mean return", returns, target or round(0.97 * optimum, 1))
    if not run.quick:
        yield from hobbyist.measure(run, SEEDS[0])


if __name__ == "__main__":
    main("own_rig", measure)
