"""What iLQR needs from a dynamics model. All arrays are float32 and C-contiguous.

Shapes: n state size, m actuators, H horizon, S starts, A step sizes.
"""

from typing import Protocol

from pc3.arrays import Floats


class Dynamics(Protocol):
    name: str

    def step(self, states: Floats, actions: Floats) -> Floats:
        """(batch, n), (batch, m) -> next states (batch, n)."""

    def linearise(self, states: Floats, actions: Floats) -> Floats:
        """(batch, n), (batch, m) -> [A B] transposed, (batch, n + m, n)."""

    def rollout(
        self,
        start: Floats,
        reference: Floats,
        feedforward: Floats,
        gains: Floats,
        low: Floats,
        high: Floats,
    ) -> tuple[Floats, Floats]:
        """Run u = clip(feedforward + gains @ (state - reference), low, high) from `start`.

        (S, n), (H, S, n), (H, S, A, m), (H, S, m, n), (m,), (m,)
        -> states (H + 1, S, A, n) and actions (H, S, A, m).
        """
