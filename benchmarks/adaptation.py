"""GENTLE on Point-Robot, and on rigs that look alike but differ in gain, mass and damping.

Every model here keeps the shipped model's encoder, so their costs and errors compare.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import mean

import numpy as np
from joblib import Parallel, delayed

from benchmarks import point_robot
from benchmarks.family_rigs import COUNT, can_swing_up, changed, prediction_error, trial, unseen
from benchmarks.harness import RIGS, UNSEEN, Figure, Run, at_least, at_most, main
from benchmarks.problems import seconds
from pc3 import Controller
from pc3.bundle.bundle import Bundle
from pc3.control.signals import SECOND, Latent
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.rig_file import Rig, load_rig
from pc3.training.export.packing import valued
from pc3.training.meta.gentle.offline import GentleSettings
from pc3.training.pipeline import train

SEEDS = 41, 42, 43  # never used for tuning
POINT_SEEDS = 44, 45, 46  # nor these; Point-Robot was tuned on other goals
EPISODES = UNSEEN + 100  # the hundred before have informed the adapter
RECIPES = {
    "ours": GentleSettings(),
    "every context relabelled": GentleSettings(logged=0),
    "no relabelling": GentleSettings(relabel=False),
}
RETURNS = {"given context, training goals": -5.5, "given context, held-out goals": -7.5}
BASELINES = 0, 5, 10, 15, 19  # the unseen rigs that also get a model of their own
CHANGES = {"weaker": (1.9, 0.55), "stronger": (0.55, 1.9)}  # in gain over mass
STRANGERS = {"a quarter of the gain": (0.25, 0.2), "damping of 3/s": (1, 3)}
BRIEF = {"clips": 600, "dynamics_steps": 1500, "policy_steps": 300}


def model(run: Run, rig: Rig, key: str, seed: int, family: bool) -> Bundle:
    out = run.folder / key

    def make() -> float:
        recipe = rig.recipe.edited({"polish": False} | (BRIEF if run.quick else {}), key)
        command = f"pc3 train {rig.name} --seed {seed}{' --family' * family} --from {rig.name}"
        began, task = time.process_time(), rig.model_copy(update={"recipe": recipe})
        train(task, out, seed, 1, True, command, Bundle.load(rig.name), family)
        return time.process_time() - began

    run.once(f"{key}-train", make)
    return Bundle.load(out)


def task_blind(bundle: Bundle) -> Bundle:
    manifest = bundle.manifest.model_copy(update={"family": None, "task_code": []})
    baseline = bundle.family_graphs.baseline
    return valued(replace(bundle, manifest=manifest, dynamics=baseline, family_graphs=None))


def controller(bundle: Bundle, planner: str = "ilqr", adapt: bool = True) -> Controller:
    return Controller(bundle.adjusted(None, {"planner": planner}), "cpu", "compiled", adapt=adapt)


def own_costs(run: Run, name: str) -> list[float]:
    rigs = unseen(name, UNSEEN)
    models = {i: model(run, rigs[i], f"{name}-rig{i}", SEEDS[0], False) for i in _baselines(run)}
    return [trial(rigs[i], controller(own), EPISODES + i).cost for i, own in models.items()]


def one_family(run: Run, name: str, seed: int) -> dict:
    bundle = model(run, load_rig(name), f"{name}-{seed}", seed, True)
    blind, rigs = task_blind(bundle), dict(enumerate(unseen(name, UNSEEN)))
    rigs = {i: rigs[i] for i in _baselines(run)} if run.quick else rigs
    ours, policy, unaware = controller(bundle), controller(bundle, "policy"), controller(blind)
    runs = {i: trial(rig, ours, EPISODES + i) for i, rig in rigs.items()}
    others = np.roll([run.task_code for run in runs.values()], len(runs) // 2, 0)
    errors = [
        [
            prediction_error(b, one, code)
            for b, code in ((bundle, one.task_code), (blind, []), (bundle, other))
        ]
        for one, other in zip(runs.values(), others, strict=True)
    ]

    def mid_run(gains: tuple[float, float], driver: Controller) -> float | None:
        before, after = (changed(name, gain, [0.2, 0.2]) for gain in gains)
        outcome = trial(before, driver, EPISODES + seed, partial(_change, after)).outcome
        return outcome.settled_s if outcome.success else None

    fixed = controller(bundle, adapt=False)
    return {
        "failed": [i for i, one in runs.items() if not one.outcome.success],
        "flagged": sum(one.flagged for one in runs.values()),
        "errors": np.mean(errors, 0).tolist(),
        "costs": [runs[i].cost for i in _baselines(run)],
        "blind": [trial(rigs[i], unaware, EPISODES + i).cost for i in _baselines(run)],
        "policy": sum(trial(rig, policy, EPISODES + i).outcome.success for i, rig in rigs.items()),
        "changes": {k: [mid_run(gains, c) for c in (ours, fixed)] for k, gains in CHANGES.items()},
        "strangers": {
            label: trial(changed(name, gain, [damping] * 2), ours, EPISODES + seed).flagged
            for label, (gain, damping) in STRANGERS.items()
        },
    }


def _change(rig: Rig, plant: MujocoPlant) -> None:
    plant.set_physics(rig.physics)


def _baselines(run: Run) -> tuple[int, ...]:
    return BASELINES[:: 4 if run.quick else 1]


def plan_ms(bundle: Bundle, planner: str) -> float:
    plan, period = controller(bundle, planner).planner.plan, round(bundle.manifest.period * SECOND)
    latents = [Latent(i * period, x, True, 0, None) for i, x in enumerate(bundle.samples[:200])]
    return 1e3 * seconds(lambda: list(map(plan, latents)), 0.3) / len(latents)


def point_returns(run: Run, label: str, seed: int) -> dict[str, float]:
    settings = RECIPES[label]._replace(updates=200) if run.quick else RECIPES[label]
    return run.once(f"point-{label}-{seed}", point_robot.returns, seed, settings)


def family_figures(run: Run, name: str, seeds: tuple[int, ...]) -> Iterator[Figure]:
    own = sum(run.once(f"{name}-own", own_costs, run, name))
    count, rigs = len(_baselines(run)) if run.quick else COUNT, unseen(name, UNSEEN)
    hopeless = [i for i, rig in enumerate(rigs) if not can_swing_up(rig, EPISODES + i)]
    yield Figure(f"{name}: rigs that the true-state controller cannot swing up", hopeless)
    for seed in seeds:
        found, label = (
            run.once(f"{name}-{seed}", one_family, run, name, seed),
            f"{name}, seed {seed}",
        )
        ours, blind, wrong = found["errors"]
        yield Figure(
            f"{label}: minutes of training", round(run.once(f"{name}-{seed}-train", float) / 60, 1)
        )
        yield at_least(f"{label}: successes of {count}", count - len(found["failed"]), 0.95 * count)
        yield Figure(f"{label}: the policy's", found["policy"])
        yield at_most(f"{label}: prediction error over the task-blind model's", ours / blind, 0.5)
        yield at_least(f"{label}: error with another rig's code, over its own", wrong / ours, 1)
        gap = (sum(found["blind"]) - sum(found["costs"])) / (sum(found["blind"]) - own)
        yield at_least(f"{label}: share of the gap in cost recovered", gap, 0.8)
        for change, (adapted, fixed) in found["changes"].items():
            yield Figure(f"{label}: suddenly {change}, unadapted: s to the goal", fixed or "never")
            yield at_most(f"{label}: suddenly {change}: s to the goal", adapted or np.inf, 10)
        yield Figure(f"{label}: members flagged as strangers", found["flagged"])
        for stranger, flagged in found["strangers"].items():
            yield Figure(f"{label}: {stranger} is flagged", flagged)
    for planner in "ilqr", "policy":
        bundle = Bundle.load(run.folder / f"{name}-{seeds[0]}")
        yield Figure(f"{name}: ms a plan, {planner}", round(plan_ms(bundle, planner), 3))


def measure(run: Run) -> Iterator[Figure]:
    seeds = SEEDS[:1] if run.quick else SEEDS
    point_seeds = POINT_SEEDS[: len(seeds)]
    once = delayed(run.once)
    jobs = [once(f"{name}-{s}", one_family, run, name, s) for s in seeds for name in RIGS]
    jobs += [once(f"{name}-own", own_costs, run, name) for name in RIGS]
    Parallel(2)(jobs + [delayed(point_returns)(run, k, s) for k in RECIPES for s in point_seeds])
    for label in RECIPES:
        found = [point_returns(run, label, seed) for seed in point_seeds]
        for score in found[0]:
            values = [round(one[score], 2) for one in found]
            yield Figure(f"Point-Robot, {label}: {score}, by seed", values)
            if label == "ours" and score in RETURNS:
                yield at_least(f"Point-Robot: {score}", mean(values), RETURNS[score])
    for name in RIGS:
        yield from family_figures(run, name, seeds)


if __name__ == "__main__":
    main("adaptation", measure)
