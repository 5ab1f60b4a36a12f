"""Regression of a value as |r(state) - r(goal)|^2 for a small network r, in plain NumPy.

That form is zero at the goal, positive elsewhere, and gives iLQR a convex quadratic model.
For a family of rigs, a state is followed by its task code, and the goal by the same code.
"""

from itertools import pairwise

import numpy as np

from pc3.plan.mlp import Mlp, squareplus
from pc3.support.arrays import Floats

WIDTH = 64
STEPS = 800
BATCH = 128
FLOOR = 0.1  # errors are relative to the value plus this
OUTPUT_SCALE = 4.0


class ValueNetwork:
    def __init__(self, goal: Floats, rng: np.random.Generator, code_size: int = 0) -> None:
        self._goal, self._rng = goal, rng
        n, inputs = len(goal), len(goal) + code_size
        self._steps = STEPS * (2 if code_size else 1)
        shapes = [*pairwise([inputs, WIDTH, WIDTH, n]), (inputs, n), (WIDTH,), (WIDTH,)]
        scales = [0.7, WIDTH**-0.5, 0.01, 0.01, 1, 0]
        draws = [rng.normal(0, s, shape) for s, shape in zip(scales, shapes, strict=True)]
        self._flat = np.concatenate([draw.ravel() for draw in draws]).astype(np.float32)
        pieces = np.split(self._flat, np.cumsum([draw.size for draw in draws[:-1]]))
        self.parameters = [p.reshape(shape) for p, shape in zip(pieces, shapes, strict=True)]

    def fit(self, states: Floats, values: Floats, rate: float) -> None:
        """Adam, from the present weights."""
        mean, square = np.zeros_like(self._flat), np.zeros_like(self._flat)
        for step in range(1, self._steps + 1):
            batch = self._rng.integers(len(states), size=BATCH)
            gradients = self.loss_and_gradients(states[batch], values[batch])[1]
            gradient = np.concatenate([g.ravel() for g in gradients])
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            size = rate * min(step / 50, 1 - step / self._steps)
            self._flat -= size * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)

    def loss_and_gradients(self, states: Floats, values: Floats) -> tuple[float, list[Floats]]:
        """Mean squared error of the value's logarithm, and its gradient by each parameter."""
        _, second, last, _, _, _ = self.parameters
        n = len(self._goal)
        goals = states[: len(states) if states.shape[1] > n else 1].copy()
        goals[:, :n] = self._goal
        x = np.concatenate([goals, states])
        h1, h2, out = self._forward(x)
        residual = OUTPUT_SCALE * (out[len(goals) :] - out[: len(goals)])
        guess = np.square(residual).sum(1) + FLOOR
        error = np.log(guess / (values + FLOOR))
        d_out = (4 * OUTPUT_SCALE / len(states) * error / guess)[:, None] * residual
        d_out = np.concatenate([-d_out.reshape(-1, len(goals), n).sum(0), d_out])
        d2 = d_out @ last.T * _slope(h2)
        d1 = d2 @ second.T * _slope(h1)
        gradients = [x.T @ d1, h1.T @ d2, h2.T @ d_out, x.T @ d_out, d1.sum(0), d2.sum(0)]
        return float(np.square(error).mean()), gradients

    def mlp(self) -> Mlp:
        """r, which is not yet zero at the goal."""
        first, second, last, skip, bias1, bias2 = (p.copy() for p in self.parameters)
        biases = bias1, bias2, np.zeros_like(self._goal)
        return Mlp((first, second, OUTPUT_SCALE * last), biases, OUTPUT_SCALE * skip)

    def _forward(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        first, second, last, skip, bias1, bias2 = self.parameters
        h1 = squareplus(x @ first + bias1)
        h2 = squareplus(h1 @ second + bias2)
        return h1, h2, h2 @ last + x @ skip


def _slope(h: Floats) -> Floats:
    """The activation's derivative, from its output."""
    return h * h / (h * h + 0.25)
