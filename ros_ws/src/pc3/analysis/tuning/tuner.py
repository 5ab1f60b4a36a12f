"""Successive halving: every setting gets one episode, and the contenders get more and more."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from pc3.analysis.tuning.arenas import Arena, Result, TimedPlanner
from pc3.support.progress import bar

Setting = dict[str, int | str]

GOOD_ENOUGH = 1.05
HEADROOM = 1.25  # on the measured p99, for another day's
FIRST_SHARE = 0.45  # of the time
ROUNDS = (0.2, 10, 1.2), (0.2, 4, 1.08)  # a share of the time, contenders, and their worst cost
LAST_SHARE, MOST_EPISODES = 0.13, 40
RETRIES = 3  # choices, if the fresh episodes show that one does not hold the goal after all
FRESH = 1000  # the first seed that no choice was made on


def settings(with_policy: bool) -> list[Setting]:
    """From the least work to the most. A horizon under 5 would not ride out three lost frames."""
    ilqr: list[Setting] = [
        {"planner": "ilqr", "horizon": horizon, "starts": starts, "iterations": iterations}
        for horizon, starts, iterations in product((5, 10, 20, 40), (1, 2, 4), (1, 2, 4))
        if starts * iterations <= 8
    ]
    mppi: list[Setting] = [
        {"planner": "mppi", "horizon": horizon, "samples": samples, "iterations": iterations}
        for horizon, samples, iterations in product((5, 10, 20), (16, 64, 256, 1024), (1, 2))
    ]

    def work(one: Setting) -> float:
        sizes = (value for value in one.values() if isinstance(value, int))
        return math.prod(sizes) * (10 if one["planner"] == "ilqr" else 1)

    policy: list[Setting] = [
        {"planner": "policy", "horizon": horizon} for horizon in (5, 10) if with_policy
    ]
    return sorted([*policy, *ilqr, *mppi], key=work)


@dataclass
class Trial:
    setting: Setting
    results: list[Result] = field(default_factory=list)
    failed: bool = False  # in other episodes

    @property
    def planner(self) -> str:
        return str(self.setting["planner"])

    @property
    def label(self) -> str:
        return ", ".join(f"{key} {value}" for key, value in self.setting.items())

    @property
    def works(self) -> bool:
        return not self.failed and all(result.success for result in self.results)

    @property
    def cost(self) -> float:
        return float(np.mean([result.cost for result in self.results]))

    @property
    def p99_ms(self) -> float:
        return self._ms(99)

    @property
    def median_ms(self) -> float:
        return self._ms(50)

    def over(self, other: "Trial") -> float:
        """Its cost as a multiple of the other's, in the episodes that both have had."""
        pairs = [(a.cost, b.cost) for a, b in zip(self.results, other.results, strict=False)]
        ours, theirs = np.sum(pairs, 0).tolist()
        return float(ours / max(theirs, 1e-9)) if math.isfinite(ours) else math.inf

    def _ms(self, percent: float) -> float:
        return 1e3 * float(np.percentile([s for r in self.results for s in r.seconds], percent))


class Tuning(NamedTuple):
    budget_ms: float
    trials: list[Trial]
    untried: int  # for lack of time
    best: Trial
    chosen: Trial  # or the closest
    fresh: Trial  # the chosen setting again, on other seeds

    @property
    def p99_ms(self) -> float:
        return max(self.chosen.p99_ms, self.fresh.p99_ms)

    @property
    def met(self) -> bool:
        return self.chosen.works and self.p99_ms <= self.budget_ms

    def excess(self, trial: Trial) -> float:
        return trial.over(self.best)


def tune(
    arena: Arena,
    make: Callable[[Setting], TimedPlanner],
    candidates: Sequence[Setting],
    budget_ms: float,
    seconds: float,
) -> Tuning:
    """Takes about `seconds`."""
    for setting in {one["planner"]: one for one in candidates[::-1]}.values():
        make(setting)  # a first run compiles
    began, trials, shown = time.monotonic(), [], 0

    def play(group: Sequence[Trial], until: float, first_seed: int = 0) -> None:
        """The same episodes for each, while that share of the time lasts."""
        nonlocal shown
        planners = [make(trial.setting) for trial in group]
        while (done := min(len(trial.results) for trial in group)) < MOST_EPISODES:
            for trial, planner in zip(group, planners, strict=True):
                if len(trial.results) == done:
                    trial.results.append(arena(planner, first_seed + done))
            used = (time.monotonic() - began) / seconds
            for _ in range(shown, shown := max(shown, int(100 * used))):
                advance()
            if used >= until or not any(trial.works for trial in group):
                break

    with bar("tune", 100) as advance:
        for setting in candidates:
            trials.append(Trial(setting))
            play(trials[-1:], 0)
            if time.monotonic() - began > FIRST_SHARE * seconds:
                break
        if (used := (time.monotonic() - began) / seconds) < FIRST_SHARE / 2:
            play(trials, FIRST_SHARE - used)
        contenders = trials
        for share, count, worst in ROUNDS:
            best, good = _shortlist(contenders, budget_ms, worst)
            others = sorted(good[count - 2 :], key=lambda trial: trial.over(best))
            contenders = good[: count - 2] + others[:2]
            play(contenders, (time.monotonic() - began) / seconds + share)
        for _ in range(RETRIES):
            contenders = contenders if any(trial.works for trial in contenders) else trials
            best, (chosen, *_) = _shortlist(contenders, budget_ms, GOOD_ENOUGH)
            fresh = Trial(chosen.setting)
            play([fresh], (time.monotonic() - began) / seconds + LAST_SHARE, FRESH)
            if fresh.works:
                break
            chosen.failed = True
        for _ in range(shown, 100):
            advance()
    return Tuning(budget_ms, trials, len(candidates) - len(trials), best, chosen, fresh)


def _shortlist(trials: list[Trial], budget_ms: float, worst: float) -> tuple[Trial, list[Trial]]:
    """The best that meets the budget, and all that are near it, the cheapest first.

    If none meets it, they are all that work, the quickest first.
    """
    working = [trial for trial in trials if trial.works] or trials
    for headroom in HEADROOM, 1:
        if quick := [trial for trial in working if headroom * trial.p99_ms <= budget_ms]:
            best = min(quick, key=lambda trial: trial.over(quick[0]))
            near = [trial for trial in quick if trial is best or trial.over(best) <= worst]
            return best, sorted(near, key=lambda trial: trial.median_ms)
    working = sorted(working, key=lambda trial: trial.p99_ms)
    return working[0], working
