"""An alpha-beta filter on the encoder's code, with the learned dynamics as its prediction."""

from functools import cache

import numpy as np

from pc3.bundle.bundle import Bundle
from pc3.control.history import History
from pc3.control.signals import SECOND
from pc3.control.state import assemble
from pc3.plan.backends import open_predictor
from pc3.support.arrays import Floats


class Filter:
    def __init__(self, bundle: Bundle, history: History) -> None:
        self._settings, self._history = bundle.manifest.latent, history
        self._period = round(bundle.manifest.period * SECOND)
        self._actuators = len(bundle.manifest.actuators)
        self._dynamics = open_predictor(bundle)
        self._gain = cache(self._make_gain)
        self.set_code = self._dynamics.set_code

    def start(self, code: Floats, stamp: int) -> Floats:
        """The state at a first frame, which says nothing of the velocity."""
        held = self._history.mean(stamp - self._period, stamp)
        return assemble(code, 0 * code, held, self._settings.velocity_scale)

    def predict(self, state: Floats, start: int, end: int, gains: Floats | None = None) -> Floats:
        """Roll on through the commands, or those times `gains`, over any number of steps."""
        elapsed = (end - start) / self._period
        steps = max(1, round(elapsed))
        for step in range(steps):
            times = (start + (end - start) * k // steps for k in (step, step + 1))
            held = self._history.mean(*times)
            held = held if gains is None else gains * held
            before, state = state, self._dynamics.step(state, held)
        if elapsed != steps:
            state += (elapsed - steps) * (state - before)
            state[-len(held) :] = held
        return state

    def correct(
        self, state: Floats, error: Floats, elapsed: int, moving: bool, doubt: float = 1
    ) -> None:
        """Move a predicted state by its code's `error`; all the way if it had no velocity.

        The gains fall with the frame's `doubt` as a Kalman filter's would.
        """
        step, gain = (
            error.dot(self._gain(round(elapsed / self._period, 2), moving)),
            self._settings.code_gain,
        )
        state += step / (gain + (1 - gain) * doubt) if moving and doubt > 1 else step

    def _make_gain(self, elapsed: float, moving: bool) -> Floats:
        settings = self._settings
        alpha, beta = (settings.code_gain, settings.velocity_gain) if moving else (1, 1)
        identity = np.eye(settings.code_size, dtype=np.float32)
        action = np.zeros((settings.code_size, self._actuators), np.float32)
        return assemble(
            alpha * identity, beta / elapsed * identity, action, settings.velocity_scale
        )
