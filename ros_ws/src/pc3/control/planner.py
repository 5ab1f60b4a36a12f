"""Latent states -> feedback policies, by receding-horizon iLQR."""

from collections.abc import Callable

import numpy as np

from pc3.arrays import Floats, Image
from pc3.bundle import Bundle
from pc3.control.objective import goal_code, make_cost, terminal_value
from pc3.control.signals import SECOND, Latent, Plan
from pc3.control.state import clip
from pc3.errors import InputError
from pc3.plan.backends import fastest_solver, open_predictor
from pc3.plan.ilqr import random_guess

SEEDS = 251  # sets of random starts, drawn once


class Planner:
    """Each plan starts `lag` steps after its frame, when the Commander will first use it."""

    def __init__(
        self, bundle: Bundle, device: str = "auto", backend: str = "auto", lag: int = 1
    ) -> None:
        self._bundle, self._choice, self._lag = bundle, (backend, device), lag
        self._search = search = bundle.manifest.search
        if not 0 <= lag < search.horizon:
            raise InputError(f"the lag must be from 0 to {search.horizon - 1}, not {lag}")
        self._period = round(bundle.manifest.period * SECOND)
        self._predictor = open_predictor(bundle)
        self.set_goal(bundle.goal)
        rng = np.random.default_rng(0)
        self._guesses = random_guess(rng, self.cost.limits, search.horizon, SEEDS + search.starts)
        self.reset()
        for step in range(2):  # the first calls are slow
            self.plan(Latent(step * self._period, self.cost.goal_state, True, 0, None))
        self.reset()

    def reset(self) -> None:
        self._plans: list[Plan] = []  # newest first, as far back as may still be in force

    def set_goal(self, picture: Image) -> None:
        """Aim for the pose in `picture`. For a new pose, this takes seconds."""
        cost = make_cost(self._bundle.manifest, goal_code(self._bundle, picture))
        terminal = terminal_value(self._bundle, self._predictor, cost)
        self.backend, self.solver = fastest_solver(
            self._bundle, self._predictor, cost, terminal, *self._choice
        )
        self.cost, (self._low, self._high) = cost, cost.limits

    def plan(
        self, latent: Latent, out_of_time: Callable[[int], bool] = lambda done: False
    ) -> Plan | None:
        """The best policy found, or None if the model diverges from this state."""
        solver, state = self.solver, latent.state
        if state.shape != solver.start.shape[1:]:
            raise InputError(f"a latent of size {len(state)} is from another model")
        start = latent.stamp + self._lag * self._period
        for stamp in range(latent.stamp, start, self._period):
            state = self._predictor.step(state, self._expected_action(stamp, state))
        solver.start[:] = state
        seed = start // self._period % SEEDS
        solver.guess(self._guesses[:, seed : seed + self._search.starts])
        warm_start = self._warm_start(start)
        iterations = solver.solve(self._search.iterations, out_of_time)
        best = solver.costs.argmin()
        if solver.costs[best] == np.inf:
            self._plans.clear()
            return None
        plan = Plan(
            latent.stamp,
            start,
            self._period,
            states=solver.states[:, best].copy(),
            actions=solver.actions[:, best].copy(),
            gains=solver.gains[:, best].copy(),
            cost=solver.costs.item(best),
            warm_start=warm_start,
            seed=seed,
            iterations=iterations,
            backend=self.backend,
        )
        self._plans = [plan, *self._plans[: self._lag]]
        return plan

    def _expected_action(self, stamp: int, state: Floats) -> Floats:
        """What the Commander will do with the plans that it already has."""
        for plan in self._plans:
            if (action := plan.action(stamp, state)) is not None:
                return clip(action, self._low, self._high)
        return np.zeros(len(self._low), np.float32)

    def _warm_start(self, start: int) -> int | None:
        """Make the first guess the rest of the last plan, or no action if there is none."""
        solver = self.solver
        if not self._plans or (shift := self._plans[0].step_at(start)) is None:
            solver.actions[:, 0] = 0
            return None
        last, kept = self._plans[0], self._search.horizon - shift
        solver.states[: kept + 1, 0] = last.states[shift:]
        solver.actions[:kept, 0] = last.actions[shift:]
        solver.actions[kept:, 0] = last.actions[-1]
        solver.gains[:kept, 0] = last.gains[shift:]
        return last.stamp
