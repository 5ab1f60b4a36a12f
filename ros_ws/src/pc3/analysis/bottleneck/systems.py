"""Linear systems: a user's own, from a file, and the paper's cart-pole."""

from itertools import product
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from pc3.analysis.bottleneck.discrete import Discrete
from pc3.analysis.bottleneck.gaussian import Gaussian
from pc3.support.arrays import Floats
from pc3.support.schema import Schema

MAX_STATES, MAX_ACTIONS, LARGEST = 64, 16, 1e9
Square = float | list[float] | list[list[float]]  # times the identity; a diagonal; or whole

POLE, LENGTH, GRAVITY, STEP = 0.1, 0.5, 9.81, 0.1  # and the cart's mass is 1
GRID = np.array(list(product([-1, 0, 1], [-1, 0, 1], [-0.5, 0, 0.5], [-1, 0, 1])), float)
FORCES = np.linspace(-10, 10, 9)


class System(Schema):
    A: list[list[float]] = Field(min_length=1, max_length=MAX_STATES)
    B: list[list[float]] | list[float]
    Q: Square
    state_covariance: Square = 1
    action_covariance: Square = 1
    temperature: PositiveFloat = 1
    look_ahead: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.gaussian()
        return self

    def gaussian(self) -> Gaussian:
        n = len(self.A)
        if any(len(row) != n for row in self.A):
            raise ValueError(f"A has {n} rows, so each must have {n} numbers")
        widths = {np.size(row) for row in self.B}
        if len(self.B) != n or len(widths) != 1 or not 1 <= (m := widths.pop()) <= MAX_ACTIONS:
            raise ValueError(f"B must have {n} rows, each of the same 1 to {MAX_ACTIONS} numbers")
        sizes = {"Q": n, "state_covariance": n, "action_covariance": m}
        squares = [_square(name, getattr(self, name), size) for name, size in sizes.items()]
        a, b, q, sx, s0 = matrices = [np.array(self.A), np.reshape(self.B, (n, m)), *squares]
        if (
            max(abs(x).max() for x in matrices) > LARGEST
            or not 1 / LARGEST <= self.temperature <= LARGEST
        ):
            raise ValueError(f"a number is out of scale: keep them within {LARGEST:g} of 1")
        if np.linalg.eigvalsh(s0)[0] < 1 / LARGEST:
            raise ValueError("action_covariance must be positive definite")
        system = Gaussian(a, b, q, sx, s0, self.temperature)
        if self.look_ahead:
            with np.errstate(all="ignore"):
                system = system.looking_ahead()
            if not abs(system.q).max() < LARGEST**2:
                raise ValueError("look_ahead needs a system that B can stabilise")
        return system


def _square(name: str, value: Square, size: int) -> Floats:
    rows = value if isinstance(value, list) else [value] * size
    if len(rows) != size or any(isinstance(row, list) and len(row) != size for row in rows):
        raise ValueError(f"{name} must be one number, {size} for its diagonal, or {size} by {size}")
    matrix = np.array(rows, float)
    matrix = np.diag(matrix) if matrix.ndim == 1 else matrix
    if not np.allclose(matrix, matrix.T) or np.linalg.eigvalsh(matrix)[0] < -1e-9 * matrix.max():
        raise ValueError(f"{name} must be symmetric, with no negative eigenvalue")
    return matrix


def cart_pole(state: Floats, force: Floats) -> Floats:
    """One Euler step from (place, speed, angle, spin), where angle 0 is upright."""
    _, speed, angle, spin = np.moveaxis(state, -1, 0)
    sin, cos = np.sin(angle), np.cos(angle)
    push = (force + POLE * sin * (LENGTH * spin**2 - GRAVITY * cos)) / (1 + POLE * sin**2)
    rates = np.broadcast_arrays(speed, push, spin, (GRAVITY * sin - cos * push) / LENGTH)
    return np.asarray(state + STEP * np.stack(rates, -1))


def linear_cart_pole() -> Gaussian:
    nudges = 1e-7 * np.eye(5)
    slopes = cart_pole(nudges[:, :4], nudges[:, 4]).T / 1e-7
    return Gaussian(slopes[:, :4], slopes[:, 4:], np.eye(4), 4 * np.eye(4), 16 * np.eye(1), 1)


def discrete_cart_pole() -> Discrete:
    return Discrete(np.square(cart_pole(GRID[:, None], FORCES)).sum(-1) / 2, 1)
