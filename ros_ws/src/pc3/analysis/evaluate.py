"""Seeded episodes in lock-step, with no ROS."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from pc3.analysis.score import Outcome, score
from pc3.bundle.bundle import Bundle
from pc3.control.controller import Controller
from pc3.sim.plant import Plant, Truth
from pc3.sim.task import Task, check_model_fits
from pc3.support.progress import track
from pc3.support.workers import tied_workers

EPISODES_PER_JOB = 5
NEAR = 0.25  # the goal, in the code's standard deviations

Keeper = Callable[[Controller, int, Callable[[], Outcome]], Outcome]
"""Takes the controller, a seed and the function that runs that episode, and calls it."""


def episode(plant: Plant, controller: Controller, seed: int, seconds: float) -> Iterator[Truth]:
    """Run the loop, yielding the truth after each step; the caller may disturb the plant then."""
    plant.reset(seed)
    controller.reset()
    action = controller.commander.guard.safe
    for step in range(round(seconds / plant.frame_period)):
        if (frame := plant.capture()) is not None:
            action = controller.step(frame, step * plant.frame_period)
        plant.advance(action, plant.frame_period)
        yield plant.truth()
        if plant.ended:
            return


def sees_goal(controller: Controller) -> bool:
    """Whether the newest latent's code is near the one that the planner aims for."""
    goal, latent = controller.planner.aim.code, controller.latent
    return latent is not None and bool(np.linalg.norm(latent.state[: len(goal)] - goal) <= NEAR)


def evaluate(
    rig: Task,
    bundle: Bundle,
    seeds: Sequence[int],
    make_controller: Callable[..., Controller] = Controller,
    jobs: int = 1,
    keep: Keeper | None = None,
) -> list[Outcome]:
    """One outcome per seed. They do not depend on `jobs`."""
    from joblib import Parallel, delayed  # an extra, which `pc3 tune` on a robot does without

    check_model_fits(rig, bundle.manifest)
    batches = [seeds[i : i + EPISODES_PER_JOB] for i in range(0, len(seeds), EPISODES_PER_JOB)]
    with tied_workers():
        parallel = Parallel(jobs if rig.detach() and len(batches) > 1 else 1, return_as="generator")
    results = parallel(
        delayed(_run)(rig, bundle, batch, make_controller, keep) for batch in batches
    )
    return [outcome for batch in track(results, "episodes", len(batches)) for outcome in batch]


def _run(
    rig: Task,
    bundle: Bundle,
    seeds: Sequence[int],
    make_controller: Callable[..., Controller],
    keep: Keeper | None,
) -> list[Outcome]:
    controller, outcomes = make_controller(bundle, lag=rig.lag), []
    with closing(rig.open()) as plant:
        for seed in seeds:
            if (goal := rig.goal_picture(seed)) is not None:
                controller.set_goal(goal)
            run = partial(_judge, rig, plant, controller, seed)
            outcomes.append(keep(controller, seed, run) if keep else run())
    return outcomes


def _judge(rig: Task, plant: Plant, controller: Controller, seed: int) -> Outcome:
    """Run and score an episode. One that terminates fails, unless its info says `in_goal`."""
    truths, from_camera = [], False
    for truth in episode(plant, controller, seed, rig.success.until):
        if truth.in_goal is None:
            from_camera = True
            truth = truth._replace(in_goal=sees_goal(controller) and not truth.terminated)
        truths.append(truth)
        if controller.commander.stopped in rig.forgiven:
            controller.commander.force_arm()
    after, period = rig.success.after, plant.frame_period
    if truths[-1].terminated:
        after = math.inf
    elif plant.ended:  # if it was cut short, the same share of it must be in the goal
        after *= len(truths) / round(rig.success.until / period)
    stopped = controller.commander.stopped
    outcome = score(seed, truths, period, after, "" if stopped in rig.forgiven else stopped)
    return outcome._replace(stopped=stopped, from_camera=from_camera)
