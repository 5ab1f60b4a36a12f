"""An episode's outcome, from the simulator's truth. The controller never sees any of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pc3.sim.plant import Truth


class Outcome(NamedTuple):
    seed: int
    success: bool
    settled_s: float | None  # when it entered the goal region for good
    percent_in_goal: float
    hit_stop: bool
    stopped: str = ""  # why the guard cut the command off, if it did
    reward: float | None = None
    from_camera: bool = False  # the model judged the goal, because the simulator does not say


def score(
    seed: int, truths: Sequence[Truth], period: float, after: float, stopped: str = ""
) -> Outcome:
    """Score the truth after each step: in the goal from `after` seconds on, with no stop."""
    outside = np.flatnonzero([not truth.in_goal for truth in truths])
    entered = int(outside[-1]) + 1 if len(outside) else 0
    settled = round((entered + 1) * period, 6) if entered < len(truths) else None
    hit_stop = any(truth.hit_stop for truth in truths)
    success = settled is not None and settled <= max(after, period) and not hit_stop
    share = 100 * (len(truths) - len(outside)) / len(truths)
    return Outcome(
        seed, success and not stopped, settled, share, hit_stop, stopped, truths[-1].reward
    )


def summarise(outcomes: Sequence[Outcome]) -> dict[str, object]:
    rewards = [outcome.reward for outcome in outcomes if outcome.reward is not None]
    return {
        **({"mean_return": float(np.mean(rewards))} if rewards else {}),
        "success_rate": float(np.mean([outcome.success for outcome in outcomes])),
        "percent_in_goal": float(np.mean([outcome.percent_in_goal for outcome in outcomes])),
        "episodes": [outcome._asdict() for outcome in outcomes],
    }


def describe(outcome: Outcome) -> str:
    held = "not in the goal at the end"
    if outcome.settled_s is not None:
        held = f"in the goal from {outcome.settled_s:.2f} s to the end"
    stop = ", hit an end stop" if outcome.hit_stop else ""
    stop += f", stopped: {outcome.stopped}" if outcome.stopped else ""
    stop += "" if outcome.reward is None else f", return {outcome.reward:.1f}"
    return f"{'success' if outcome.success else 'FAILURE'}, {held}{stop}"
