"""The push that keeps the driven part from coasting into an end stop after a stop."""

import numpy as np

from pc3.bundle.bundle import Bundle
from pc3.control.filter import Filter
from pc3.control.history import History
from pc3.control.safety.braking import LONGEST
from pc3.control.signals import Latent
from pc3.control.state import limits, reach
from pc3.plan.backends import open_predictor
from pc3.plan.dynamics import make_batch
from pc3.support.arrays import Floats

CHOICES = 24  # lengths that are tried, for each actuator and each way
COASTING = 0.6  # seconds that each is followed for; over more, the model's own drift would count
WORTH = 0.2  # of the room to each side: the speed that a second at the limit must take off
CLEARANCE = 0.3, 0.7  # of that room, to keep from a side: meanwhile, and a second later
SPEED = 0.3  # seconds: the weight of the speed that is left, against those distances


class Brake:
    """Chooses one push on the model, from the last state that was seen.

    Impulses are (m,), in the actuators' units times seconds.
    """

    def __init__(self, bundle: Bundle) -> None:
        manifest = bundle.manifest
        assert manifest.region
        self.history = History(manifest.actuators, round(2 / manifest.period))
        self._filter, self._period = Filter(bundle, self.history), manifest.period
        self._normals = np.transpose(manifest.region.normals)
        self._offsets, self._reach = np.array(manifest.region.offsets), reach(manifest.actuators)
        bounds = (limits(manifest.actuators) / self._reach).astype(np.float32)
        pushes = np.vstack([np.diag(bound) for bound in bounds])
        lengths = LONGEST * np.linspace(0, 1, CHOICES) ** 1.5 / self._period
        self._coasting = round(COASTING / self._period)
        self._ends = np.ceil(lengths).astype(int).repeat(len(pushes))
        shares = np.clip(lengths - np.arange(lengths[-1] + self._coasting + 1)[:, None], 0, 1)
        actions = (shares[..., None, None] * pushes).reshape(len(shares), -1, len(self._reach))
        self._batch = make_batch(manifest.state_size, bounds, len(actions), actions.shape[1], 1)
        self._batch.points[:-1, :, manifest.state_size :] = actions
        self._impulses = actions.sum(0) * self._period
        self._dynamics = open_predictor(bundle)
        self._roll = self._dynamics.bind(self._batch).first_rollout
        self.impulse(Latent(0, bundle.samples[0], True, 0, None), 1)  # the first call is slow

    def impulse(self, latent: Latent, stamp: int) -> Floats:
        """For a command sent at `stamp`. Zero if the part rests near the middle."""
        if latent.task_code:
            for model in self._filter, self._dynamics:
                model.set_code(np.array(latent.task_code, np.float32))
        self.history.delay, end = latent.delay, max(stamp + latent.delay, latent.stamp + 1)
        self._batch.start[:] = self._filter.predict(latent.state, latent.stamp, end)
        self._roll()
        places = self._batch.tried[:, :, 0, : len(self._normals)] @ self._normals - self._offsets
        ends, each, room = self._ends + self._coasting, range(len(self._ends)), self._offsets.mean()
        speeds = (places[ends, each] - places[self._ends, each]) / COASTING
        furthest = np.maximum.accumulate(places)[ends, each]
        later = places[ends, each] + speeds
        nearest = np.maximum(furthest + CLEARANCE[0] * room, later + CLEARANCE[1] * room).max(1)
        costs = SPEED * abs(speeds).max(1) + np.maximum(nearest, 0)
        costs = np.nan_to_num(costs + WORTH * room * abs(self._impulses).sum(1), nan=np.inf)
        return np.asarray(self._impulses[costs.argmin()] * self._reach)


def open_brake(bundle: Bundle) -> Brake | None:
    """A rig with no region has nothing to hit."""
    return Brake(bundle) if bundle.manifest.region else None
