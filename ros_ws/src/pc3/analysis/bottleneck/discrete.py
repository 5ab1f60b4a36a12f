"""The bottleneck for N equally likely states and M actions."""

import numpy as np

from pc3.analysis.bottleneck.curve import Point
from pc3.support.arrays import Floats

TINY = 1e-300
SETTLED, MAX_ROUNDS, ROUND = 1e-5, 150, 8  # iterations between tidyings
SAME = 2e-3  # two values of y whose p(u|y) are this near become one


class Discrete:
    """`costs` (N, M) is C(f(x, u)). An encoder is p(y|x), as (N, values of y)."""

    def __init__(self, costs: Floats, temperature: float) -> None:
        self._temperature = temperature
        self._logits = -np.log(costs.shape[1]) - costs.astype(float) / temperature
        self.policy = _softmax(self._logits)  # q*(u|x)
        self.least_cost = -temperature * float(_log_sum(self._logits).mean())
        self.information = _information(self.policy / len(costs))  # I(X;U)

    @property
    def critical(self) -> float:
        """The beta above which no information stops being a local minimum."""
        scaled = self.policy / np.sqrt(len(self.policy) * self.policy.mean(0) + TINY)
        return float(1 / (np.linalg.svd(scaled, compute_uv=False)[1:2].sum() ** 2 + 1e-12))

    def curve(self, betas: Floats) -> list[Point]:
        return [self.measure(self.solve(beta)) for beta in betas]

    def solve(self, beta: float) -> Floats:
        """The better of two local minima: from nearly the identity, and from random rows."""
        count = len(self.policy)
        random = np.random.default_rng(0).dirichlet(np.full(count, 0.1), count)
        found = [self._settle(start, beta) for start in (0.9 * np.eye(count) + 0.1 / count, random)]
        return min(found, key=lambda encoder: self.objective(encoder, beta))

    def objective(self, encoder: Floats, beta: float) -> float:
        point = self.measure(encoder)
        return point.kept - beta * point.relevant

    def iterate(self, encoder: Floats, beta: float) -> Floats:
        mass = encoder.sum(0) + TINY
        decoder = self.policy.T @ encoder / mass
        return _softmax(np.log(mass) + beta * self.policy @ np.log(decoder + TINY))

    def measure(self, encoder: Floats) -> Point:
        encoder = encoder[:, encoder.any(0)] / len(encoder)
        mass, joint = encoder.sum(0), encoder.T @ self.policy
        decoder, logits = joint / mass[:, None], (encoder / mass).T @ self._logits
        return Point(
            _information(encoder),
            _information(joint),
            self._temperature * float(np.sum(joint * (np.log(decoder + TINY) - logits))),
            -self._temperature * float(mass @ _log_sum(logits)),
        )

    def _settle(self, encoder: Floats, beta: float) -> Floats:
        for _ in range(MAX_ROUNDS):
            for _ in range(ROUND):
                before, encoder = encoder, self.iterate(encoder, beta)
            if abs(encoder - before).max() < SETTLED:
                break
            encoder = self._merged(encoder)
        return encoder

    def _merged(self, encoder: Floats) -> Floats:
        """Without empty and repeated values of y, which change no measure and cost time."""
        encoder = encoder[:, encoder.sum(0) > 1e-9]
        roots = np.sqrt(encoder.T @ self.policy / encoder.sum(0)[:, None])
        first = (roots @ roots.T > 1 - SAME**2 / 2).argmax(1)
        merged: Floats = encoder @ (first[:, None] == np.unique(first))
        return merged


def _softmax(logits: Floats) -> Floats:
    weights: Floats = np.exp(np.maximum(logits - logits.max(1, keepdims=True), -600))
    weights /= weights.sum(1, keepdims=True)
    return weights


def _log_sum(logits: Floats) -> Floats:
    return np.asarray(np.logaddexp.reduce(logits, 1))


def _information(joint: Floats) -> float:
    apart = np.log(joint.sum(1, keepdims=True) + TINY) + np.log(joint.sum(0) + TINY)
    return max(0.0, float(np.sum(joint * (np.log(joint + TINY) - apart))))
