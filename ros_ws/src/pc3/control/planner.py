"""Latent states -> feedback policies, by receding-horizon iLQR."""

from collections.abc import Callable

import numpy as np

from pc3.arrays import Image
from pc3.bundle import Bundle
from pc3.control.objective import goal_code, stage_cost, terminal_value
from pc3.control.signals import SECOND, Latent, Plan
from pc3.errors import InputError
from pc3.plan.backends import open_dynamics
from pc3.plan.ilqr import Problem, Trajectories, open_loop, random_guess, solve
from pc3.plan.mlp_kernel import pack


class Planner:
    """Each plan starts `lag` steps after its frame, when the Commander will first use it."""

    def __init__(
        self, bundle: Bundle, device: str = "auto", backend: str = "auto", lag: int = 1
    ) -> None:
        self._bundle, self._lag = bundle, lag
        self.search = bundle.manifest.search
        if not 0 <= lag < self.search.horizon:
            raise InputError(f"the lag must be from 0 to {self.search.horizon - 1}, not {lag}")
        self._period = round(bundle.manifest.period * SECOND)
        self._dynamics = open_dynamics(bundle, backend, device)
        self.backend = self._dynamics.name
        self.set_goal(bundle.goal)
        self.reset()
        self.plan(Latent(0, self.problem.cost.goal, True, 0, None))  # compiles, if need be
        self.reset()

    def reset(self) -> None:
        self._plans: list[Plan] = []  # newest first, as far back as may still be in force

    def set_goal(self, picture: Image) -> None:
        """Aim for the pose in `picture`. For a new pose, this takes seconds."""
        cost = stage_cost(self._bundle.manifest, goal_code(self._bundle, picture))
        terminal = terminal_value(self._bundle, self._dynamics, cost)
        self.problem = Problem(self._dynamics, cost, pack(terminal))

    def plan(
        self, latent: Latent, out_of_time: Callable[[int], bool] = lambda done: False
    ) -> Plan | None:
        """The best policy found, or None if the model diverges from this state."""
        problem, search = self.problem, self.search
        if latent.state.shape != problem.cost.goal.shape:  # the kernels do not check bounds
            raise InputError(f"a latent of size {len(latent.state)} is from another model")
        state = latent.state[None]
        start = latent.stamp + self._lag * self._period
        for stamp in range(latent.stamp, start, self._period):
            actions = (plan.action(stamp, state[0]) for plan in self._plans)
            action = next((a for a in actions if a is not None), 0 * problem.cost.low)
            action = np.minimum(np.maximum(action, problem.cost.low), problem.cost.high)
            state = problem.dynamics.step(state, action[None])
        seed = start // self._period % 2**32
        guess, warm_start = self._guess(start, seed)
        starts = state.repeat(search.starts, 0)
        found, costs, iterations = solve(problem, starts, guess, search.iterations, out_of_time)
        best = costs.argmin()
        if not np.isfinite(costs[best]):
            self._plans.clear()
            return None
        plan = Plan(
            latent.stamp,
            start,
            self._period,
            states=found.states[:, best],
            actions=found.actions[:, best],
            gains=found.gains[:, best],
            cost=float(costs[best]),
            warm_start=warm_start,
            seed=seed,
            iterations=iterations,
            backend=self.backend,
        )
        self._plans = [plan, *self._plans[: self._lag]]
        return plan

    def _guess(self, start: int, seed: int) -> tuple[Trajectories, int | None]:
        """The rest of the last plan, or no action without one; then random starts."""
        cost, horizon = self.problem.cost, self.search.horizon
        actions = random_guess(np.random.default_rng(seed), cost, horizon, self.search.starts)
        guess = open_loop(actions, len(cost.goal))
        if not self._plans or (shift := self._plans[0].step_at(start)) is None:
            guess.actions[:, 0] = 0
            return guess, None
        last, kept = self._plans[0], horizon - shift
        guess.states[: kept + 1, 0] = last.states[shift:]
        guess.actions[:kept, 0] = last.actions[shift:]
        guess.actions[kept:, 0] = last.actions[-1]
        guess.gains[:kept, 0] = last.gains[shift:]
        return guess, last.stamp
