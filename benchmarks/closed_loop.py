"""The shipped models in lock-step: swing-up on both back ends, a push, and a knock."""

import math
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.harness import RIGS, UNSEEN, Figure, Run, at_least, main
from pc3 import Controller
from pc3.analysis.evaluate import evaluate
from pc3.analysis.score import score
from pc3.bundle.bundle import Bundle
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.rig_file import load_rig

PUSH, KNOCK = 1.0, 4.0  # rad/s added to the balanced pole
SETTLE, RECOVER, HOLD = 1, 5, 2  # seconds


class Response(NamedTuple):
    fell: bool  # past the horizontal
    recovered: bool


def disturbed(
    plant: MujocoPlant, controller: Controller | None, seed: int, speed: float
) -> Response:
    """Balance, then strike the pole; odd seeds from the other side. None is the open loop."""
    plant.reset(seed, "goal")
    if controller:
        controller.reset()
    struck, fell, truths = round(SETTLE / plant.period), False, []
    for step in range(round((SETTLE + RECOVER + HOLD) / plant.period)):
        if step == struck:
            plant.knock("hinge", speed * (-1) ** seed)
        action = controller.step(plant.render(), step * plant.period) if controller else np.zeros(1)
        plant.advance(action, plant.period)
        fell |= math.cos(plant.data.joint("hinge").qpos[0]) < 0
        truths.append(plant.truth())
    return Response(fell, score(seed, truths[struck:], plant.period, RECOVER).success)


def swing_ups(rig: str, backend: str, seeds: range) -> list[dict]:
    make = partial(Controller, device="cpu", backend=backend)
    return [o._asdict() for o in evaluate(load_rig(rig), Bundle.load(rig), seeds, make, jobs=2)]


def strikes(rig: str, speed: float, seeds: range, controlled: bool) -> list[Response]:
    controller = Controller.load(rig) if controlled else None
    with closing(MujocoPlant(load_rig(rig))) as plant:
        return [disturbed(plant, controller, seed, speed) for seed in seeds]


def measure(run: Run) -> Iterator[Figure]:
    many, few = (range(UNSEEN, UNSEEN + count) for count in ((5, 2) if run.quick else (100, 20)))
    for rig in RIGS:
        for backend in "compiled", "onnx":
            outcomes = run.once(f"{rig}-{backend}", swing_ups, rig, backend, many)
            name, times = f"{rig}, {backend}", [o["settled_s"] or math.inf for o in outcomes]
            won = sum(outcome["success"] for outcome in outcomes)
            yield at_least(f"{name}: successes of {len(many)}", won, 0.99 * len(many))
            yield Figure(
                f"{name}: median and slowest swing-up, s", [np.median(times).item(), max(times)]
            )
        for name, speed, controlled, wanted in [
            ("push, open loop: falls", PUSH, False, [True, False]),
            ("push: caught", PUSH, True, [False, True]),
            ("knock: falls and swings up again", KNOCK, True, [True, True]),
        ]:
            responses = run.once(f"{rig}-{name}", strikes, rig, speed, few, controlled)
            yield at_least(f"{rig}, {name}, of {len(few)}", responses.count(wanted), len(few))


if __name__ == "__main__":
    main("closed_loop", measure)
