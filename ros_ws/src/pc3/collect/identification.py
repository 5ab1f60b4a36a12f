"""How commands accelerate whatever is measured, and how late."""

from typing import NamedTuple

import numpy as np

from pc3.support.arrays import Floats


class Commands:
    """`actions` (n, m), each held from its time in seconds until the next; zero before them."""

    def __init__(self, times: Floats, actions: Floats) -> None:
        self._times = np.append(times[0] - 1, times)
        self._actions = np.vstack([0 * actions[:1], actions]).astype(float)
        spans, held = np.diff(self._times)[:, None], self._actions[:-1]
        self._once = np.vstack([held[:1], np.cumsum(spans * held, 0)])
        areas = spans * (self._once[:-1] + spans * held / 2)
        self._twice = np.vstack([held[:1], np.cumsum(areas, 0)])

    def integrals(self, times: Floats) -> tuple[Floats, Floats]:
        """The speed and the position (..., m) of a unit mass that they push."""
        last = np.maximum(np.searchsorted(self._times, times, "right") - 1, 0)
        since, held = (times - self._times[last])[..., None], self._actions[last]
        speed = self._once[last]
        return speed + since * held, self._twice[last] + since * (speed + since * held / 2)

    def mean(self, starts: Floats, ends: Floats) -> Floats:
        return (self.integrals(ends)[0] - self.integrals(starts)[0]) / (ends - starts)[:, None]


class Response(NamedTuple):
    delay: float
    gains: Floats  # (poses * m, outputs)
    others: Floats  # (others, outputs)
    explained: float  # the share of the acceleration that only the commands explain


def bend(times: Floats, values: Floats) -> Floats:
    """The second derivative through each three `values` (n, 3, k) at `times` (n, 3)."""
    slopes = np.diff(values, axis=1) / np.diff(times)[..., None]
    return np.asarray(2 * (slopes[:, 1] - slopes[:, 0]) / (times[:, 2:] - times[:, :1]))


def fit_response(
    times: Floats, values: Floats, poses: Floats, others: Floats, commands: Commands, delays: Floats
) -> Response:
    """Least squares for acceleration = gains @ (poses x delayed action) + others' share.

    `poses` and `others` (n, any) are features of the middle one of each three samples.
    """
    accelerations, unmix = bend(times, values), np.linalg.pinv(others, 1e-8)
    unexplained = accelerations - others @ (unmix @ accelerations)

    def fit(delay: float) -> Response:
        pushes = bend(times, commands.integrals(times - delay)[1])
        inputs = (poses[:, :, None] * pushes[:, None]).reshape(len(times), -1)
        fresh = inputs - others @ (unmix @ inputs)
        gains = np.linalg.lstsq(fresh, unexplained, rcond=1e-6)[0]
        explained = np.square(fresh @ gains).sum() / (np.square(unexplained).sum() + 1e-12)
        return Response(delay, gains, unmix @ (accelerations - inputs @ gains), float(explained))

    return max(map(fit, delays.tolist()), key=lambda response: response.explained)
