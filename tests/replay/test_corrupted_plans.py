"""The planner stage must fail a plan that the solver did not make, however touchy the solver is."""

from functools import cache

import numpy as np
import pytest

from pc3.bundle.bundle import Bundle
from pc3.control.settings import Settings
from pc3.control.signals import Latent
from pc3.replay.setup import Setup
from pc3.replay.stages import PlannerStage
from pc3.replay.verdict import TOLERANCE, Verdict

CORRUPTIONS = {
    "negated": lambda plan: {"actions": -plan.actions},
    "nudged": lambda plan: {"actions": plan.actions + np.float32(0.01)},
    "a step late": lambda plan: {"start": plan.start + plan.period},
    "states": lambda plan: {"states": plan.states + np.float32(0.01)},
    "not a number": lambda plan: {"actions": plan.actions * np.nan},
}


@cache
def cold_starts(model, planner="ilqr"):
    """A stage, and 60 latents with the plans that it would make for them."""
    bundle = Bundle.load(model)
    settings = Settings(
        role="planner", model=model, digest="", actuators=[], search={"planner": planner}
    )
    setup, pairs = Setup(bundle), []
    recorded = setup.planner(settings)
    for number, state in enumerate(bundle.samples[:60]):
        recorded.reset()
        pairs.append(
            (latent := Latent(number * 10**8, state, True, 0, None), recorded.plan(latent))
        )
    return PlannerStage(setup, settings, Verdict(np.ones(1), TOLERANCE)), pairs


def judge(stage, pairs):
    stage._verdict = verdict = Verdict(np.ones(1), TOLERANCE)
    for frame, (latent, plan) in enumerate(pairs):
        stage(plan, latent, None, frame)
    verdict.conclude()
    return verdict


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("model", ["cartpole", "dmc-cartpole"])
def test_every_corrupted_plan_diverges(model, corruption):
    stage, pairs = cold_starts(model)
    assert judge(stage, pairs).divergence is None
    for latent, plan in pairs:
        verdict = judge(stage, [(latent, plan._replace(**CORRUPTIONS[corruption](plan)))])
        assert verdict.divergence and not verdict.ties and not verdict.unchecked


@pytest.mark.parametrize(
    ("model", "planner"),
    [("cartpole", "ilqr"), ("cartpole", "mppi"), ("pendulum-family", "policy")],
)
def test_every_planners_own_plans_follow_from_their_actions(model, planner):
    stage, pairs = cold_starts(model, planner)
    for _, plan in pairs:
        assert stage._flaw(plan, plan._replace(actions=plan.actions + 1)) == ""


def test_a_sound_plan_that_is_not_reproduced_is_unchecked_and_too_many_fail():
    stage, pairs = cold_starts("dmc-cartpole")

    def forgeries():
        """The solver's plan from other random guesses, claiming the right cost."""
        for latent, plan in pairs:
            other = stage._solve(plan, latent._replace(stamp=latent.stamp + 7 * plan.period), None)
            if abs(other.actions - plan.actions).max() > 0.1:
                yield latent, other._replace(stamp=plan.stamp, start=plan.start, cost=plan.cost)

    for doubtful in forgeries():
        verdict = judge(stage, [doubtful])
        assert verdict.divergence and not verdict.ties
        if verdict.unchecked:
            break
    few, many = (judge(stage, [*pairs[:count], doubtful]) for count in (20, 18))
    assert (few.divergence, few.checked, few.unchecked) == (None, {"planner": 20}, {"planner": 1})
    assert "1 of 19 are not reproduced" in many.divergence.detail
