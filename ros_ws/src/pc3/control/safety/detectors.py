"""Faults that show only over several frames: a frozen picture, and a faulty motor."""

import math
from typing import NamedTuple

import numpy as np

from pc3.bundle.manifest import Manifest
from pc3.control.filter import Filter
from pc3.control.safety import reasons
from pc3.support.arrays import Floats, Image

NOTICEABLE = 0.02  # of the largest believable jump: a surprise that is not noise
NOISY = 0.1  # the share of values that change between frames of a camera with sensor noise
PATIENCE = 4  # repeats from a camera without noise, before one counts
LONGEST_VOTE = 1 / 30  # seconds, so that a slow camera's verdict still takes several frames
SMOOTHING = 0.04  # seconds over which the gain is measured
FADING = 0.1  # of a vote, that each frame takes off
STUCK = 0.1  # the squared motion over the squared surprise, of a rig that cannot move
STRONG = 0.6  # of the reach: a command that moves any rig


class Symptom(NamedTuple):
    fault: str
    gain: float  # the motor's, with this fault
    border: float  # the gain below which a frame votes for it
    floor: float  # and below which it is another fault's vote
    weak: float  # of the reach: a command that friction may outweigh, and that casts no vote
    seconds: float  # of full votes, that make a verdict

    def vote(self, gain: float) -> float:
        share = (self.border - gain) / (self.border - self.gain)
        return min(max(share, -1.5), 1) * (gain > self.floor)


SYMPTOMS = (
    Symptom(reasons.REVERSED, gain=-1, border=-0.4, floor=-math.inf, weak=0.1, seconds=0.11),
    Symptom(reasons.NO_ANSWER, gain=0, border=0.4, floor=-0.4, weak=0.25, seconds=0.25),
)


class Freeze:
    """A sensor with noise never repeats itself. One without may, but not while the rig moves."""

    def __init__(self, shape: tuple[int, ...], noticeable: float) -> None:
        self._noticeable, self._last = noticeable, np.zeros(shape, np.uint8)
        self.reset()

    def reset(self) -> None:
        self._repeats, self._noisy, self._frozen = -1, False, False

    def __call__(self, seen: Image, surprise: float, moved: bool = False) -> bool:
        """`seen` is a sample of the frame, which may miss that a thin part has `moved`."""
        changed = np.count_nonzero(seen != self._last)
        if changed or self._repeats < 0:
            self._noisy = self._repeats >= 0 and bool(changed > NOISY * seen.size)
            self._last[:], self._repeats, self._frozen = seen, 0, False
        else:
            self._repeats = (self._repeats + 1) * (not moved)
            self._frozen |= self._noisy or (
                self._repeats >= PATIENCE and surprise > self._noticeable
            )
        return self._frozen


class MotorCheck:
    """Whether each motor has the effect that the model expects.

    For each, a second filter assumes that it does nothing. Where a frame falls between the two
    predictions gives its gain: 1 as trained, 0 if dead, and -1 if reversed. A frame's vote is
    bounded, so that a knock counts for little.
    """

    def __init__(self, manifest: Manifest, filter: Filter) -> None:
        self._filter = filter
        self._floor = (NOTICEABLE * manifest.latent.max_jump / 2) ** 2
        self._vote = min(manifest.period, LONGEST_VOTE)
        self._smoothing = manifest.period / (manifest.period + SMOOTHING)
        self._without = 1 - np.eye(len(manifest.actuators), dtype=np.float32)
        self.reset(np.zeros(0))

    def reset(self, state: Floats) -> None:
        self._states, self._code = [state] * len(self._without), state
        self._means = np.zeros((len(self._without), 2))  # of gain times size, and of size
        self._sums = [[0.0] * len(SYMPTOMS) for _ in self._without]

    def __call__(
        self, code: Floats, error: Floats, action: Floats, times: tuple[int, int], doubt: float
    ) -> str:
        """Any fault, given the filter's `error` after `action` acted between those `times`."""
        moved, self._code, fault = code - self._code[: len(code)], code, ""
        stuck = moved.dot(moved) < STUCK * error.dot(error)
        for i, (sums, push) in enumerate(zip(self._sums, abs(action).tolist(), strict=True)):
            state = self._filter.predict(self._states[i], *times, self._without[i])
            miss, self._states[i] = code - state[: len(code)], state
            self._filter.correct(state, miss, times[1] - times[0], True, doubt)
            effect = miss - error
            size = float(effect.dot(effect))
            gain = min(max(float(miss.dot(effect)) / (size + 1e-12), -2.5), 2.5)
            gain *= not (stuck and push > STRONG)  # what holds it against gravity is no motor
            self._means[i] += self._smoothing * ((gain * size, size) - self._means[i])
            product, size = self._means[i].tolist()
            gain = product / (size + 1e-12)
            weight = size / (size + doubt * self._floor)
            for k, symptom in enumerate(SYMPTOMS):
                vote = weight * symptom.vote(gain) * (push > symptom.weak) - FADING
                sums[k] = min(max(0, sums[k] + self._vote * vote), 1.2 * symptom.seconds)
                fault = fault or symptom.fault * (sums[k] > symptom.seconds)
        return fault
