"""Faults that show only over several frames: a frozen picture and a reversed motor."""

import numpy as np

from pc3.bundle.manifest import Manifest
from pc3.control.filter import Filter
from pc3.support.arrays import Floats, Image

NOTICEABLE = 0.02  # of the largest believable jump: a surprise that is not noise
NOISY = 0.1  # the share of values that change between frames of a camera with sensor noise
PATIENCE = 4  # repeats from a camera without noise, before one counts
DOUBT = 0.3  # what a vote for "reversed" must exceed to count
VERDICT = 4.0  # the sum of what is left, which takes six frames at least
VOTE_PERIOD = 0.02  # seconds; a faster camera's frames share a vote
WEAK = 0.1  # of the reach: a command that friction may outweigh, and that so casts no vote


class Freeze:
    """A sensor with noise never repeats itself. One without may, but not while the rig moves."""

    def __init__(self, shape: tuple[int, ...], noticeable: float) -> None:
        self._noticeable, self._last = noticeable, np.zeros(shape, np.uint8)
        self.reset()

    def reset(self) -> None:
        self._repeats, self._noisy, self._frozen = -1, False, False

    def __call__(self, seen: Image, surprise: float) -> bool:
        changed = np.count_nonzero(seen != self._last)
        if changed or self._repeats < 0:
            self._noisy = self._repeats >= 0 and bool(changed > NOISY * seen.size)
            self._last[:], self._repeats, self._frozen = seen, 0, False
        else:
            self._repeats += 1
            self._frozen |= self._noisy or (
                self._repeats >= PATIENCE and surprise > self._noticeable
            )
        return self._frozen


class Reversal:
    """For each motor, a second filter assumes that it is reversed. Each frame votes for one."""

    def __init__(self, manifest: Manifest, filter: Filter) -> None:
        self._filter = filter
        self._floor = (NOTICEABLE * manifest.latent.max_jump) ** 2
        self._share = min(1, manifest.period / VOTE_PERIOD)
        self._signs = 1 - 2 * np.eye(len(manifest.actuators), dtype=np.float32)
        self.reset(np.zeros(0))

    def reset(self, state: Floats) -> None:
        self._states, self._votes = [state] * len(self._signs), [0.0] * len(self._signs)

    def __call__(self, code: Floats, surprise: float, start: int, end: int, doubt: float) -> bool:
        for i, signs in enumerate(self._signs):
            state = self._states[i] = self._filter.predict(self._states[i], start, end, signs)
            error = code - state[: len(code)]
            self._filter.correct(state, error, end - start, True, doubt)
            ours, theirs = surprise**2, float(error.dot(error))
            vote = (ours - theirs) / (ours + theirs + doubt * self._floor)
            vote *= abs(state.item(i - len(self._signs))) > WEAK
            self._votes[i] = min(max(0, self._votes[i] + self._share * (vote - DOUBT)), VERDICT + 1)
        return max(self._votes) > VERDICT
