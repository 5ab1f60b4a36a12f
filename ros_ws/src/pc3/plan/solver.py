"""What the Planner needs from a way of finding actions."""

from collections.abc import Callable
from typing import Protocol

from pc3.plan.cost import StageCost
from pc3.plan.mlp import Mlp
from pc3.support.arrays import Floats

SEEDS = 251  # sets of random draws, made once

OutOfTime = Callable[[int], bool]
"""Asked after each iteration, given how many are done. The first always runs."""


def never(done: int) -> bool:
    return False


class Solver(Protocol):
    """Holds S affine policies, u = actions[t] + gains[t] @ (state - states[t]).

    Call `draw`, write `start` and any guess into these arrays, call `solve`, and read them.
    """

    start: Floats  # (S, n)
    states: Floats  # (H + 1, S, n)
    actions: Floats  # (H, S, m)
    gains: Floats  # (H, S, m, n)

    @property
    def costs(self) -> Floats:
        """(S,); infinite where the model diverged."""

    def set_cost(self, cost: StageCost, terminal: Mlp) -> None:
        """The limits must stay as they were."""

    def set_code(self, task_code: Floats, terminal: Mlp) -> None:
        """Quick, because `terminal` may differ from the last only in its biases."""

    def draw(self, seed: int) -> None:
        """Take the random guesses or noise of that number, which is below `SEEDS`."""

    def solve(self, iterations: int, out_of_time: OutOfTime = never) -> int:
        """Improve every policy, and return how many iterations that took."""
