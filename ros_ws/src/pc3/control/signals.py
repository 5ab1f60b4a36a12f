"""What passes between the Estimator, the Planner and the Commander.

Times are integer nanoseconds on the camera's clock. Each signal is named by its stamp and names
the signals that it came from, so that a run can be recomputed.
"""

from typing import NamedTuple

import numpy as np

from pc3.support.arrays import Floats

SECOND = 1_000_000_000


class Latent(NamedTuple):
    stamp: int  # its frame's
    state: Floats  # (n,)
    explained: bool  # False: the frame made no sense, and `state` is only a prediction
    surprise: float  # distance from the predicted code to the frame's
    applied: int | None  # the last command that the estimate used
    ahead: Floats | None = None  # the state once the loop's delay has passed, if there is one
    delay: int = 0
    fault: str = ""  # why it is unexplained, or why the rig must stop
    previous: int | None = None  # the latent before it, on the same clock
    warp: list[float] | None = None  # the homography of a camera that has moved
    frame: int | None = None  # the frame's fingerprint, if `stamp` is its arrival and not its own
    took: float = 0  # seconds of computing, where a node timed it
    task_code: list[float] | None = None  # with which it was estimated, for a family's model
    outside_family: bool = False

    @property
    def due(self) -> Floats:
        """The state that this frame's command will meet."""
        return self.state if self.ahead is None else self.ahead


class Plan(NamedTuple):
    """An affine feedback policy. Actions are fractions of the actuators' reach."""

    stamp: int  # its latent's
    start: int  # when the first action is due
    period: int
    states: Floats  # (H + 1, n)
    actions: Floats  # (H, m)
    gains: Floats  # (H, m, n)
    cost: float
    warm_start: int | None  # the plan that it grew from
    seed: int
    iterations: int
    backend: str
    aim: int = 0  # which goal and weights it is for
    took: float = 0

    def step_at(self, stamp: int) -> int | None:
        """The nearest step, or None outside the plan."""
        step = round((stamp - self.start) / self.period)
        return step if 0 <= step < len(self.actions) else None

    def action(self, stamp: int, state: Floats) -> Floats | None:
        """The policy at `state`, before clipping, or None outside the plan."""
        step = self.step_at(stamp)
        if step is None:
            return None
        error = state - self.states[step]
        if late := (stamp - self.start) / self.period - step:
            error = error - late * (self.states[step + 1] - self.states[step])
        action: Floats = self.actions[step] + np.dot(self.gains[step], error)
        return action


class Command(NamedTuple):
    stamp: int  # its latent's, or the time of a stop
    action: Floats  # (m,), in the actuators' units
    latent: int | None
    plan: int | None
    reason: str  # why the action does not follow the plan; empty when it does
