"""Where a setting is tried: on a simulated rig through its camera, or on the learned model."""

import math
import time
from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from pc3.analysis.evaluate import NEAR, episode
from pc3.analysis.imagine import Imagination
from pc3.analysis.score import score
from pc3.bundle.bundle import Bundle
from pc3.control.controller import Controller
from pc3.control.planner import Planner
from pc3.control.safety.limits import Hardware
from pc3.control.signals import Latent, Plan
from pc3.control.state import reach
from pc3.plan.cost import stage_cost
from pc3.plan.objective import GoalReader, make_aim
from pc3.plan.solver import OutOfTime, never
from pc3.sim.task import Task
from pc3.support.arrays import Floats

HOLD, IMAGINED = 1, 6  # seconds after the rig's time limit, and in all on the learned model


class TimedPlanner(Planner):
    def reset(self) -> None:
        super().reset()
        self.seconds: list[float] = []

    def plan(self, latent: Latent, out_of_time: OutOfTime = never) -> Plan | None:
        began = time.perf_counter()
        plan = super().plan(latent, out_of_time)
        self.seconds.append(time.perf_counter() - began)
        return plan


class Result(NamedTuple):
    cost: float  # the planner's own, summed over the episode's latents and actions
    success: bool
    seconds: list[float]  # of each plan


class Arena(Protocol):
    def __call__(self, planner: TimedPlanner, seed: int) -> Result: ...


class Planners:
    """Call with changes to the bundle's search."""

    def __init__(self, bundle: Bundle, device: str, backend: str) -> None:
        self._bundle, self._where = bundle, (device, backend)
        self._aim = make_aim(bundle, GoalReader(bundle)(), bundle.manifest.weights)

    def __call__(self, search: Mapping[str, object]) -> TimedPlanner:
        return TimedPlanner(self._bundle.adjusted(None, search), *self._where, aim=self._aim)


class Simulated:
    def __init__(
        self, bundle: Bundle, rig: Task, delay: float, hardware: Hardware | None = None
    ) -> None:
        self._rig, self._reach = rig, reach(bundle.manifest.actuators)
        self._controller = Controller(bundle, "cpu", hardware=hardware, delay=delay)
        self._plant = rig.open()
        self.close = self._plant.close

    def __call__(self, planner: TimedPlanner, seed: int) -> Result:
        controller, after = self._controller, self._rig.success.after
        controller.planner, truths, points = planner, [], []
        for truth in episode(self._plant, controller, seed, after + HOLD):
            truths.append(truth)
            if controller.latent:
                points.append(np.r_[controller.latent.state, controller.action / self._reach])
        stopped = controller.commander.stopped
        outcome = score(seed, truths, self._plant.frame_period, after, stopped)
        return Result(_cost(planner, points), outcome.success, planner.seconds)


class Imagined:
    def __init__(self, bundle: Bundle) -> None:
        self._model, self._manifest = Imagination(bundle), bundle.manifest
        self._starts = self._model.at_rest(8, np.random.default_rng(0))

    def __call__(self, planner: TimedPlanner, seed: int) -> Result:
        rng, period = np.random.default_rng(seed), self._manifest.period
        start = np.asarray(rng.choice(self._starts))
        points = list(self._model.control(planner, start, IMAGINED, rng))
        if len(points) < IMAGINED / period - 1:
            return Result(math.inf, False, planner.seconds)
        away = np.array(points[-math.ceil(HOLD / period) :]) - planner.cost.goal
        held = np.linalg.norm(away[:, : self._manifest.latent.code_size], axis=1).max() < NEAR
        return Result(_cost(planner, points), bool(held), planner.seconds)


def _cost(planner: Planner, points: list[Floats]) -> float:
    return sum(float(stage_cost(planner.cost, point.astype(np.float32))) for point in points)
