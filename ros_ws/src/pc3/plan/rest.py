"""Where a rig comes to rest, by its model."""

import numpy as np

from pc3.plan.dynamics import Dynamics
from pc3.support.arrays import Floats

DRAG, SETTLING = 0.85, 400  # what is left of the velocity after each step, and how many steps


def settled(dynamics: Dynamics, states: Floats, code_size: int) -> Floats:
    """Where `states` (count, n) end with no action and much drag; the most central first."""
    states, rest = states.copy(), np.zeros(states.shape[1] - 2 * code_size, np.float32)
    for state in states:
        for _ in range(SETTLING):
            state[code_size : 2 * code_size] *= DRAG
            state[:] = dynamics.step(state, rest)
    ordered: Floats = states[np.linalg.norm(states, axis=1).argsort()]
    return ordered
