"""The pendulum, the cart-pole and the three-link arm.

A state is each joint's position and then its velocity, joint by joint. An angle is 0 upright and
positive clockwise. A positive torque lowers it.
"""

import math
from abc import abstractmethod
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from PIL import ImageDraw

from pc3.sim.paper.domain import Domain
from pc3.support.arrays import Floats

GRAVITY, MASS, LENGTH = 9.81, 0.1, 0.5  # each pole's
SUBSTEPS = 4
PI = math.pi


class Pole(Domain):
    """Angles wrap and velocities are clipped only after a step, and not within it."""

    period = 0.02
    wraps: tuple[float, ...]  # each position's; infinite for a cart
    speeds: tuple[float, ...]

    def step(self, states: Floats, actions: Floats) -> Floats:
        def slope(at: Floats) -> Floats:
            rates = at[..., 1::2], self._accelerations(at[..., ::2], at[..., 1::2], actions)
            return np.stack(rates, -1).reshape(at.shape)

        h = self._seconds(states) / SUBSTEPS
        for _ in range(SUBSTEPS):
            a = slope(states)
            b = slope(states + h / 2 * a)
            c = slope(states + h / 2 * b)
            states = states + h / 6 * (a + 2 * b + 2 * c + slope(states + h * c))
        for joint, (wrap, speed) in enumerate(zip(self.wraps, self.speeds, strict=True)):
            if wrap < math.inf:
                states[..., 2 * joint] -= 2 * wrap * np.round(states[..., 2 * joint] / (2 * wrap))
            states[..., 2 * joint + 1] = states[..., 2 * joint + 1].clip(-speed, speed)
        return states

    def draw_states(self, rng: np.random.Generator, numbers: NDArray[np.int64]) -> Floats:
        bounds = np.column_stack([self._sampled_positions(), self.speeds]).ravel()
        return rng.uniform(-bounds, bounds, (len(numbers), len(bounds)))

    def _sampled_positions(self) -> tuple[float, ...]:
        return self.wraps

    def _seconds(self, states: Floats) -> Floats | float:
        return self.period

    @abstractmethod
    def _accelerations(self, positions: Floats, velocities: Floats, actions: Floats) -> Floats: ...


class Pendulum(Pole):
    """Gravity acts at the full length, though the inertia is a rod's."""

    size, actuators, limit, sampled_limit = 48, ("torque",), 0.65, 1.0
    wraps, speeds = (PI,), (3 * PI,)

    def in_goal(self, states: Floats, goal: Floats) -> NDArray[np.bool_]:
        return np.asarray(abs(states[..., 0]) <= PI / 6)

    def _accelerations(self, positions: Floats, velocities: Floats, actions: Floats) -> Floats:
        return (MASS * GRAVITY * LENGTH * np.sin(positions) - actions) / (MASS * LENGTH**2 / 3)

    def _draw(self, canvas: ImageDraw.ImageDraw, *state: float) -> None:
        _bar(canvas, 24, 24, state[0], length=22, width=4)


class Cartpole(Pole):
    """The pole's joint comes first. The rail has no ends, and the cart's place is not scored."""

    size, actuators, limit, sampled_limit = 80, ("force",), 10.0, 10.0
    wraps, speeds = (PI, math.inf), (2 * PI, 6.0)
    total_mass, half_rail = 1.1, 2.4

    def in_goal(self, states: Floats, goal: Floats) -> NDArray[np.bool_]:
        return np.asarray(abs(states[..., 0]) <= PI / 10)

    def _sampled_positions(self) -> tuple[float, ...]:
        return PI / 10, self.half_rail

    def _accelerations(self, positions: Floats, velocities: Floats, actions: Floats) -> Floats:
        sin, cos = np.sin(positions[..., 0]), np.cos(positions[..., 0])
        total, moment = self.total_mass, MASS * LENGTH
        push = actions[..., 0] + moment * velocities[..., 0] ** 2 * sin
        pole = (total * GRAVITY * sin - push * cos) / (4 * total * LENGTH / 3 - moment * cos**2)
        return np.stack([pole, (push - moment * pole * cos) / total], -1)

    def _draw(self, canvas: ImageDraw.ImageDraw, *state: float) -> None:
        x = 40 + 32 * state[2] / self.half_rail
        canvas.rectangle((x - 8, 66, x + 8, 74), 255)
        _bar(canvas, x, 70, state[0], length=52, width=6)


class Threepole(Pole):
    """Angles are relative, and the outer two wrap where they might have stopped."""

    size, actuators, limit, sampled_limit = 80, ("shoulder", "elbow", "wrist"), 1.0, 1.0
    period = 0.05  # but 0.02 in the goal region, which a stamp must not give away
    wraps, speeds = (PI, 2 * PI / 3, PI / 3), (PI / 2,) * 3

    _absolute = np.tri(3)  # from relative angles
    _inertia = np.array([[14, 9, 3], [9, 8, 3], [3, 3, 2]]) * MASS * LENGTH**2 / 6
    _weights = np.array([2.5, 1.5, 0.5]) * MASS * GRAVITY * LENGTH

    def in_goal(self, states: Floats, goal: Floats) -> NDArray[np.bool_]:
        return np.asarray((abs(states[..., ::2].cumsum(-1)) < PI / 6).all(-1))

    def _seconds(self, states: Floats) -> Floats:
        return np.where(self.in_goal(states, 0 * states), 0.02, self.period)[..., None]

    def _accelerations(self, positions: Floats, velocities: Floats, actions: Floats) -> Floats:
        angles, rates, absolute = positions.cumsum(-1), velocities.cumsum(-1), self._absolute
        apart = angles[..., :, None] - angles[..., None, :]
        spin = (self._inertia * np.sin(apart) * rates[..., None, :] ** 2).sum(-1)
        torques = (self._weights * np.sin(angles) - spin) @ absolute - actions
        mass = absolute.T @ (self._inertia * np.cos(apart)) @ absolute + 1e-6 * np.eye(3)
        return np.linalg.solve(mass, torques[..., None])[..., 0]

    def _draw(self, canvas: ImageDraw.ImageDraw, *state: float) -> None:
        x = y = 40.0
        for angle in accumulate(state[::2]):
            x, y = _bar(canvas, x, y, angle, length=34 / 3, width=5)


def _bar(
    canvas: ImageDraw.ImageDraw, x: float, y: float, angle: float, length: float, width: int
) -> tuple[float, float]:
    """Draw it, and return its far end."""
    end = x + length * math.sin(angle), y - length * math.cos(angle)
    canvas.line([(x, y), end], 255, width)
    return end
