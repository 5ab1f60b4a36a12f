"""The bottleneck for x' = A x + B u, a cost x''Q x' / 2, x ~ N(0, Sx) and a prior u ~ N(0, S0)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.linalg import cholesky, inv, solve

from pc3.analysis.bottleneck.curve import Point
from pc3.analysis.bottleneck.discrete import Discrete
from pc3.support.arrays import Floats

SETTLED, MAX_ITERATIONS = 1e-9, 5000
LOOKAHEAD = 300  # steps
CANDIDATES = 500  # actions, that stand in for all


@dataclass(frozen=True)
class Gaussian:
    a: Floats
    b: Floats
    q: Floats
    sx: Floats
    s0: Floats
    temperature: float

    def looking_ahead(self) -> Self:
        """With Riccati's cost to go in place of Q, so that the policy's gain is LQR's."""
        value, price = self.q, self.temperature * inv(self.s0)
        for _ in range(LOOKAHEAD):
            gain = solve(price + self.b.T @ value @ self.b, self.b.T @ value @ self.a)
            closed = self.a - self.b @ gain
            value = self.q + gain.T @ price @ gain + closed.T @ value @ closed
        return replace(self, q=value)

    @cached_property
    def spread(self) -> Floats:
        """S, where the path-integral policy is N(K x, S)."""
        return inv(inv(self.s0) + self.b.T @ self.q @ self.b / self.temperature)

    @cached_property
    def gain(self) -> Floats:
        return -self.spread @ self.b.T @ self.q @ self.a / self.temperature

    @cached_property
    def su(self) -> Floats:
        """The actions' marginal covariance, which is not the prior's."""
        return self.gain @ self.sx @ self.gain.T + self.spread

    @property
    def information(self) -> float:
        return float(_log_det(self.su) - _log_det(self.spread)) / 2

    @property
    def least_cost(self) -> float:
        saved = self.temperature * self.gain.T @ solve(self.spread, self.gain)
        left = np.trace((self.a.T @ self.q @ self.a - saved) @ self.sx)
        return float(left + self.temperature * (_log_det(self.s0) - _log_det(self.spread))) / 2

    @property
    def critical(self) -> float:
        least = np.linalg.eigvals(solve(self.su, self.spread)).real.min()
        return 1 / max(1 - float(least), 1e-12)

    def curve(self, betas: Floats) -> list[Point]:
        # In a whitened state, so that Sx may be singular. Only dim u of its directions matter.
        left, singular, _ = np.linalg.svd(self.gain @ root(self.sx), full_matrices=False)
        cross = (left * singular).T  # cov(x, u)
        identity = np.eye(len(cross))
        unexplained = identity - cross @ solve(self.su, cross.T)
        points = []
        for g in squeeze(unexplained, betas):
            sy, t = g @ g.T + identity, g @ unexplained @ g.T + identity
            ratio = solve(self.spread, self.su - cross.T @ g.T @ solve(sy, g @ cross))
            excess = self.temperature * float(np.trace(ratio) - len(ratio))
            cost = self.least_cost + excess - self.temperature * _log_det(ratio) / 2
            kept, relevant = _log_det(sy) / 2, (_log_det(sy) - _log_det(t)) / 2
            points.append(Point(kept, relevant, cost, self.least_cost + excess / 2))
        return points

    def at(self, states: Floats, rng: np.random.Generator) -> Discrete:
        """For those states, with actions drawn from their marginal and weighted to the prior."""
        draws = rng.standard_normal((CANDIDATES, len(self.su)))
        actions = draws @ cholesky(self.su).T
        odds = (np.sum(draws**2, 1) - np.sum(actions @ inv(self.s0) * actions, 1)) / 2
        free, pushes = states @ self.a.T, actions @ self.b.T
        costs = free @ self.q @ pushes.T + np.sum(pushes @ self.q * pushes, 1) / 2
        return Discrete(costs - self.temperature * odds, self.temperature)


def squeeze(unexplained: Floats, betas: Floats) -> Floats:
    """G for each beta, where y = G x + N(0, I), x ~ N(0, I) and `unexplained` is cov(x|u).

    This is the paper's iteration (13), with y rescaled after each step so that its noise is white.
    """
    identity = np.eye(len(unexplained))
    start = np.diag(np.random.default_rng(0).uniform(0.5, 1.5, len(identity)))
    encoders, moving = np.tile(start, (len(betas), 1, 1)), np.arange(len(betas))
    for _ in range(MAX_ITERATIONS):
        g, beta = encoders[moving], betas[moving, None, None]
        across = g.swapaxes(1, 2)
        t_inverse = inv(g @ unexplained @ across + identity)
        precision = beta * t_inverse - (beta - 1) * inv(g @ across + identity)
        encoders[moving] = new = beta * solve(
            cholesky(precision), t_inverse @ g @ (identity - unexplained)
        )
        change = abs(new.swapaxes(1, 2) @ new - across @ g).max((1, 2))
        if not len(moving := moving[change > SETTLED * (1 + abs(new).max((1, 2)) ** 2)]):
            break
    return encoders


def root(covariance: Floats) -> Floats:
    """R, with R R' the covariance, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(values.clip(0)))


def _log_det(matrix: Floats) -> float:
    return float(np.linalg.slogdet(matrix)[1])
