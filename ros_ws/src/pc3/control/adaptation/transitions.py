"""The rows from which a task code is inferred. Training and running both make them here.

One step's acceleration is mostly the encoder's noise. A row is the tapered mean of several steps,
in which that noise cancels: of the points (state, action), and of a model's errors from them.
"""

import numpy as np

from pc3.bundle.manifest import Walls
from pc3.control.state import assemble
from pc3.support.arrays import Floats

STEPS = 8
FRAMES = STEPS + 2  # two make the first state
TAPER = (np.hanning(STEPS + 2)[1:-1] / np.hanning(STEPS + 2).sum()).astype(np.float32)
PRIOR = 0.25  # the weight of the code before any row; a row's is at most 1
BRISK = 0.2  # a speed in the state's units, or an action as a share of the reach


def points_of(codes: Floats, actions: Floats, velocity_scale: float) -> Floats:
    """Codes (..., FRAMES, c) and the actions between them -> points (..., STEPS, n + m)."""
    now = codes[..., 1:-1, :]
    states = assemble(now, now - codes[..., :-2, :], actions[..., :-1, :], velocity_scale)
    return np.concatenate([states, actions[..., 1:, :]], -1)


def mean_error(codes: Floats, predicted: Floats) -> Floats:
    """Of the states (..., STEPS, n) that a model predicts from those points: (..., c)."""
    error: Floats = TAPER @ (codes[..., 2:, :] - predicted[..., : codes.shape[-1]])
    return error


def informative(point: Floats, code_size: int) -> np.ndarray:
    """Of rows' points (..., n + m). While it balances, a rig shows only noise, and its echo."""
    return np.asarray(abs(point[..., code_size:]).max(-1) > BRISK)


class Clearance:
    """Call with codes (..., FRAMES, c): whether they keep away from where end stops may be."""

    MARGIN = 0.1  # past a wall, in the code's standard deviations

    def __init__(self, walls: Walls, size: int) -> None:
        self.size = size
        self._normals = np.reshape(walls.normals, (-1, size)).T
        self._offsets = np.array(walls.offsets) + self.MARGIN

    def __call__(self, codes: Floats) -> np.ndarray:
        return np.asarray((codes @ self._normals <= self._offsets).all((-2, -1)))
