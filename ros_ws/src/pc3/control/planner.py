"""Latent states -> feedback policies, over a receding horizon."""

from functools import lru_cache

import numpy as np

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Weights
from pc3.control.signals import SECOND, Latent, Plan
from pc3.control.state import clip
from pc3.plan.backends import fastest_solver, open_policy, open_predictor
from pc3.plan.objective import Aim, GoalReader, make_aim, make_cost
from pc3.plan.solver import SEEDS, OutOfTime, Solver, never
from pc3.plan.value import value_for
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError

GOALS = 16  # that are remembered, so that going back to one is quick


class Planner:
    """Each plan starts `lag` steps after its frame, when the Commander will first use it."""

    def __init__(
        self,
        bundle: Bundle,
        device: str = "auto",
        backend: str = "auto",
        lag: int = 1,
        aim: Aim | None = None,
    ) -> None:
        self._bundle, self.lag = bundle, lag
        self._search = search = bundle.manifest.search
        if not 0 <= lag < search.horizon:
            raise InputError(f"the lag must be from 0 to {search.horizon - 1}, not {lag}")
        self._period = round(bundle.manifest.period * SECOND)
        self._predictor = open_predictor(bundle)
        self._task_code = bundle.manifest.task_code
        aim = aim or make_aim(bundle, GoalReader(bundle)(), bundle.manifest.weights)
        cost = make_cost(bundle.manifest, aim.code)
        problem = self._predictor, cost, value_for(aim.value, self._code(), cost.goal_state)
        self.backend, self.solver = fastest_solver(bundle, *problem, backend, device)
        proposes = bundle.family_graphs and search.planner == "ilqr" and search.starts > 1
        self._policy = open_policy(bundle, *problem) if proposes else None
        self.set_aim(aim, 0)
        self._aim_for = lru_cache(GOALS)(self._make_aim)
        self.reset()
        for step in range(2):  # the first calls are slow
            self.plan(Latent(step * self._period, self.cost.goal_state, True, 0, None))
        self.reset()

    def reset(self) -> None:
        self._plans: list[Plan] = []  # newest first, as far back as may still be in force

    def set_goal(self, picture: Image) -> None:
        """Aim for the pose in `picture`. For a new pose, this takes seconds."""
        code = GoalReader(self._bundle).goal(picture)
        self.set_aim(self._aim_for(tuple(code.tolist()), self.aim.weights), self.aim_number + 1)

    def set_aim(self, aim: Aim, number: int) -> None:
        """Quick enough to call between two frames. Plans carry the `number`."""
        manifest = self._bundle.manifest.model_copy(update={"weights": aim.weights})
        self.aim, self.aim_number, self.cost = aim, number, make_cost(manifest, aim.code)
        self._low, self._high = self.cost.limits
        self.solver.set_cost(self.cost, value_for(aim.value, self._code(), self.cost.goal_state))

    def resume(self, plan: Plan | None) -> None:
        """Go on from a recorded plan, or from none."""
        self._plans = [plan] if plan else []

    def plan(self, latent: Latent, out_of_time: OutOfTime = never) -> Plan | None:
        """The best policy found, or None if the model diverges from this state."""
        solver, state = self.solver, latent.due
        if state.shape != solver.start.shape[1:]:
            raise InputError(f"a latent of size {len(state)} is from another model")
        if latent.task_code and latent.task_code != self._task_code:
            self._set_code(latent.task_code)
        start = latent.stamp + self.lag * self._period
        if self._plans and self._plans[0].step_at(start) is None:
            self.reset()
        for stamp in range(latent.stamp, start, self._period):
            state = self._predictor.step(state, self._expected_action(stamp, state))
        solver.start[:] = state
        seed = start // self._period % SEEDS
        solver.draw(seed)
        if self._policy and self.aim.stored and seed % 2:
            self._propose(self._policy, state)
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
            aim=self.aim_number,
        )
        self._plans = [plan, *self._plans[: self.lag]]
        return plan

    def _make_aim(self, code: tuple[float, ...], weights: Weights) -> Aim:
        return make_aim(self._bundle, np.array(code, np.float32), weights)

    def _code(self) -> Floats:
        return np.array(self._task_code, np.float32)

    def _set_code(self, task_code: list[float]) -> None:
        if len(task_code) != len(self._task_code):
            raise InputError(f"a task code of size {len(task_code)} is from another model")
        self._task_code = task_code
        code = self._code()
        terminal = value_for(self.aim.value, code, self.cost.goal_state)
        self._predictor.set_code(code)
        for solver in filter(None, [self.solver, self._policy]):
            solver.set_code(code, terminal)

    def _propose(self, policy: Solver, state: Floats) -> None:
        """Make the last guess the policy's, which then has to beat the others on cost."""
        policy.start[0] = state
        policy.solve(1)
        self.solver.states[:, -1], self.solver.actions[:, -1] = (
            policy.states[:, 0],
            policy.actions[:, 0],
        )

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
