"""Rigs that look like a shipped one but differ, and what a controller does on them."""

from collections.abc import Callable
from contextlib import closing
from itertools import product
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.linalg import solve_discrete_are

from pc3 import Controller
from pc3.analysis.score import Outcome, score
from pc3.bundle.bundle import Bundle
from pc3.control.adaptation.nudges import PROBE
from pc3.control.filter import Filter
from pc3.control.history import History
from pc3.control.signals import SECOND, Command
from pc3.plan.cost import stage_cost
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.physics import Physics
from pc3.sim.rig_file import Rig, load_rig
from pc3.support.arrays import Floats

COUNT = 20
WITHIN, HELD = 10, 4  # seconds
AHEAD = 20  # steps of prediction
POLES = {"pendulum": "arm", "cartpole": "pole"}


def changed(name: str, ratio: float, damping: Floats, pole: float = 1) -> Rig:
    """`ratio` is its gain over its whole mass, against the shipped rig's."""
    rig = load_rig(name)
    model = mujoco.MjModel.from_xml_path(str(rig.model))
    share = float(model.body(POLES[name]).mass[0] / model.body_mass[model.body_dofnum > 0].sum())
    physics = Physics(
        gain=dict.fromkeys(rig.actuators, ratio * (1 + share * (pole - 1))),
        mass={POLES[name]: pole},
        damping=dict(zip(rig.goal, map(float, damping), strict=False)),
    )
    return rig.model_copy(update={"physics": physics})


def unseen(name: str, seed: int) -> list[Rig]:
    """From the weakest to the strongest."""
    rng = np.random.default_rng(seed)
    ratios = np.geomspace(0.5, 2, COUNT).tolist()
    return [changed(name, k, rng.uniform(0, 0.5, 2), rng.uniform(0.8, 1.6)) for k in ratios]


class Trial(NamedTuple):
    outcome: Outcome  # of the time after the probe, or after a change
    cost: float  # the planner's, likewise
    task_code: list[float]  # as the probe left it
    codes: Floats  # and each frame's, with the action that followed it
    actions: Floats
    flagged: bool


def trial(
    rig: Rig,
    controller: Controller,
    seed: int,
    change: Callable[[MujocoPlant], None] | None = None,
) -> Trial:
    """A probe from rest, and a swing-up. A model of one rig gets the probe's motion too."""
    rows, truths, flagged, period = [], [], False, controller.period
    armed, steps = int(PROBE.seconds / period) + 3, round((WITHIN + HELD) / period)
    first = armed + bool(change) * round(WITHIN / period)
    with closing(MujocoPlant(rig)) as plant:
        plant.reset(seed)
        controller.reset()
        controller.commander.disarm(0)
        for step in range(first + steps):
            if step == 2:
                controller.commander.nudge(PROBE, round(period * SECOND))
            if step == armed:
                controller.commander.arm(round((step - 1) * period * SECOND))
            if step == first:
                task_code = controller.task_code
                if change:
                    change(plant)
            action = controller.step(plant.render(), step * period)
            plant.advance(action, period)
            if step >= first:
                truths.append(plant.truth())
                rows.append(
                    (controller.latent.state, controller.estimator.encoder()[0].copy(), action)
                )
                flagged |= controller.outside_family
    states, codes, actions = map(np.array, zip(*rows, strict=True))
    points = np.hstack([states, actions / controller.manifest.actuators[0].reach], dtype=np.float32)
    cost = sum(float(stage_cost(controller.planner.cost, point)) for point in points)
    outcome = score(seed, truths, period, WITHIN, controller.commander.stopped)
    return Trial(outcome, cost, task_code, codes, actions, flagged)


def prediction_error(bundle: Bundle, run: Trial, task_code: list[float]) -> float:
    """The mean distance from the code that came, 20 steps after a state that this model filtered.

    It is taken over the swing-up, which came after the probe.
    """
    period = round(bundle.manifest.period * SECOND)
    history = History(bundle.manifest.actuators, len(run.actions))
    model = Filter(bundle, history)
    model.set_code(np.array(task_code, np.float32))
    steps = round(min(max(run.outcome.settled_s or WITHIN, 1), WITHIN) / bundle.manifest.period)
    for step, action in enumerate(run.actions[: steps + AHEAD]):
        history.add(Command(step * period, action, None, None, ""))
    state, size, errors = model.start(run.codes[0], 0), run.codes.shape[1], []
    for step in range(1, steps):
        state = model.predict(state, (step - 1) * period, step * period)
        model.correct(state, run.codes[step] - state[:size], period, step > 1)
        if step >= 8 and not step % 4:
            end = model.predict(state, step * period, (step + AHEAD) * period)
            errors.append(np.linalg.norm(end[:size] - run.codes[step + AHEAD]))
    return float(np.mean(errors))


def can_swing_up(rig: Rig, seed: int) -> bool:
    """Whether energy pumping and LQR manage it with any of a few tunings, given the true state."""
    return any(_pumps_up(rig, seed, *one) for one in product((1.05, 1.2, 1.4), (0.7, 1, 0.45)))


def _pumps_up(rig: Rig, seed: int, energy: float, effort: float) -> bool:
    with closing(MujocoPlant(rig)) as plant:
        model, data, limit = plant.model, plant.data, plant.actuators[0].high
        plant.reset(seed, "goal")
        a, b = np.zeros((2 * model.nv, 2 * model.nv)), np.zeros((2 * model.nv, 1))
        mujoco.mjd_transitionFD(model, data, 1e-6, True, a, b, None, None)
        price = np.eye(1) / limit**2
        value = solve_discrete_are(a, b, np.diag([4] * model.nv + [0.1] * model.nv), price)
        gain = np.linalg.solve(price + b.T @ value @ b, b.T @ value @ a)
        pole = model.body(POLES[rig.name])
        frequency = 9.81 * pole.mass[0] * np.linalg.norm(pole.ipos) / model.dof_M0[-1]  # squared
        plant.reset(seed)
        truths = []
        for _ in range(round((WITHIN + HELD) / plant.period)):
            state = np.r_[data.qpos, data.qvel]
            state[model.nv - 1] = angle = (data.qpos[-1] + np.pi) % (2 * np.pi) - np.pi
            lack, speed = energy - np.cos(angle) - state[-1] ** 2 / (2 * frequency), state[-1]
            if abs(angle) < 0.25:
                action = -gain @ state
            elif model.nv == 1:
                action = limit * np.clip([20 * lack * np.sign(speed)], -1, 1)
            else:
                pump = np.clip(-4 * lack * np.sign(speed * np.cos(angle)), -1, 1)
                most = min(1, 1 / rig.physics.gain["belt"])
                action = limit * most * np.array([effort * pump - 0.8 * state[0] - 0.3 * state[2]])
            plant.advance(action, plant.period)
            truths.append(plant.truth())
    return score(seed, truths, plant.period, WITHIN).success
