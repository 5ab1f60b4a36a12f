"""How long after the commands the codes answer them: the loop's delay, or two clocks' offset."""

import numpy as np
from numpy.typing import NDArray

from pc3.bundle.manifest import MAX_DELAY
from pc3.collect.identification import Commands, Response, bend, fit_response
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.training.flaws import Flawed

SPAN = 0.07  # seconds between the frames that give an acceleration
SAMPLES, FEWEST = 10_000, 100  # accelerations
FEATURES = 6  # of the code's numbers, at most, go into the products
EFFECT = 0.04  # the least share of the acceleration that real commands explain
GRID = 0.02  # seconds between the shifts that a search tries first
PEAKS, APART = 6, 0.2  # of those are tried closely, and are this many seconds apart
RIVAL = 0.7  # of what the best shift explains; if another explains more, neither is believed


class Unmoved(Flawed, InputError):
    """A noisy encoder looks the same as a dead drive, so it is blamed first."""

    def __str__(self) -> str:
        return (
            "the commands do not move what the camera sees: check that they are the drive's "
            f"(--command-topic or --command-column), that it was on, and that the delay is under "
            f"{MAX_DELAY} s"
        )


def window_size(period: float) -> int:
    """The frames that an acceleration spans."""
    return 2 * max(1, round(SPAN / period)) + 1


class Motion:
    """The accelerations of `codes` at `times`, over `windows` (n, `window_size`) of frames.

    Gravity, drag and spin are allowed for by products of poses and speeds.
    """

    def __init__(self, codes: Floats, times: Floats, windows: NDArray[np.int64]) -> None:
        index = windows[:: len(windows) // SAMPLES + 1, :: windows.shape[1] // 2]
        sizes = np.linalg.norm(bend(times[index], codes[index]), axis=1)
        index = index[sizes <= 2 * np.quantile(sizes, 0.95)]  # not where something was struck
        self._times, self._codes = times[index], codes[index].astype(float)
        self._poses = np.column_stack([np.ones(len(index)), self._codes[:, 1, :FEATURES]])
        speeds = (self._codes[:, 2] - self._codes[:, 0])[:, :FEATURES]
        motions = np.hstack([self._poses, speeds, _products(speeds, speeds)])
        self._others = _products(self._poses, motions)

    def delay(self, commands: Commands) -> float:
        """Seconds, for commands that are on the frames' clock."""
        rough = self._fit(commands, np.arange(0, MAX_DELAY, 0.01))
        if rough.explained < EFFECT:
            raise Unmoved("imprecise: the commands hardly show in it")
        return self._refined(commands, rough.delay, 0, MAX_DELAY)

    def shift(self, commands: Commands, low: float, high: float) -> float | None:
        """The seconds to add to the commands' times, within a range of any width.

        None unless one shift explains the motion clearly better than every other.
        """
        shifts, scores = self._correlate(commands, low, high)
        near, tried = np.arange(-0.06, 0.061, 0.015), []
        for _ in range(PEAKS):
            tried.append((peak := shifts[scores.argmax()]) + near)
            scores[abs(shifts - peak) < APART] = -1
        best = self._fit(commands, closely := np.concatenate(tried))
        rivals = closely[abs(closely - best.delay) > APART - near[-1]]
        if (
            best.explained < EFFECT
            or self._fit(commands, rivals).explained > RIVAL * best.explained
        ):
            return None
        return self._refined(commands, best.delay, low, high)

    def follows(self, commands: Commands) -> float:
        """The share of the commands that pose and speed explain, as they do a sensor's reading."""
        middle = self._times[:, 1]
        values = commands.mean(middle - SPAN / 2, middle + SPAN / 2)
        return float(1 - np.square(self._unexplained(values)).mean() / (values.var() + 1e-12))

    def _fit(self, commands: Commands, shifts: Floats) -> Response:
        return fit_response(self._times, self._codes, self._poses, self._others, commands, shifts)

    def _refined(self, commands: Commands, rough: float, low: float, high: float) -> float:
        near = np.clip(rough + np.arange(-0.008, 0.009, 0.001), low, high)
        return round(self._fit(commands, near).delay, 3)

    def _unexplained(self, values: Floats) -> Floats:
        return np.asarray(values - self._others @ np.linalg.lstsq(self._others, values, 1e-8)[0])

    def _correlate(self, commands: Commands, low: float, high: float) -> tuple[Floats, Floats]:
        """Shifts, and roughly what the commands explain at each, all at once by FFT."""
        middle = self._times[:, 1]
        slots = np.round((middle - middle.min()) / GRID).astype(int)
        shifts = high - GRID * np.arange((high - low) // GRID + 1)
        grid = middle.min() - high + GRID * np.arange(slots.max() + len(shifts))
        pushes = commands.mean(grid - SPAN / 2, grid + SPAN / 2)
        pushes -= pushes.mean(0)
        size = 1 << len(grid).bit_length()

        def against(weights: Floats, spectrum: NDArray[np.complexfloating]) -> Floats:
            own = np.fft.rfft(np.bincount(slots, weights), size).conj()
            return np.fft.irfft(own[:, None] * spectrum, size, 0)[: len(shifts)]

        left = self._unexplained(bend(self._times, self._codes))
        poses = np.linalg.svd(self._poses, full_matrices=False)[0]
        spectrum = np.fft.rfft(pushes, size, 0)
        shared = sum(against(weights, spectrum) ** 2 for weights in _products(poses, left).T)
        power = against(np.ones(len(slots)), np.fft.rfft(pushes**2, size, 0))
        return shifts, (shared / (power + 0.05 * power.max(0) + 1e-12)).sum(1)


def _products(a: Floats, b: Floats) -> Floats:
    return (a[:, :, None] * b[:, None]).reshape(len(a), -1)
