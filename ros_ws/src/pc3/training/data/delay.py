"""The loop's delay, from how the codes answer the commands."""

import numpy as np

from pc3.bundle.manifest import MAX_DELAY
from pc3.collect.identification import Commands, bend, fit_response
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.training.data.clips import Clips
from pc3.training.flaws import Flawed

SPAN = 0.07  # seconds between the frames that give an acceleration
SAMPLES = 10_000
FEATURES = 6  # of the code's numbers, at most, go into the products
EFFECT = 0.04  # the least share of the acceleration that real commands explain


class Unmoved(Flawed, InputError):
    """A noisy encoder looks the same as a dead drive, so it is blamed first."""

    def __str__(self) -> str:
        return (
            "the commands do not move what the camera sees: check --command-topic, that the "
            f"drive was on, and that the delay is under {MAX_DELAY} s"
        )


def estimate_delay(
    codes: Floats, times: Floats, data: Clips, commands: Commands, period: float
) -> float:
    """Seconds. Gravity, drag and spin are allowed for by products of poses and speeds."""
    step = max(1, round(SPAN / period))
    index = data.windows(2 * step + 1).numpy()[:, ::step]
    index = index[:: len(index) // SAMPLES + 1]
    sizes = np.linalg.norm(bend(times[index], codes[index]), axis=1)
    index = index[sizes < 2 * np.quantile(sizes, 0.95)]  # not where something was struck
    times, codes = times[index], codes[index].astype(float)
    poses = np.column_stack([np.ones(len(codes)), codes[:, 1, :FEATURES]])
    speeds = (codes[:, 2] - codes[:, 0])[:, :FEATURES]
    motions = np.hstack([poses, speeds, _products(speeds, speeds)])
    problem = times, codes, poses, _products(poses, motions), commands
    rough = fit_response(*problem, np.arange(0, MAX_DELAY, 0.01))
    if rough.explained < EFFECT:
        raise Unmoved("imprecise: the commands hardly show in it")
    near = np.clip(rough.delay + np.arange(-0.008, 0.009, 0.001), 0, MAX_DELAY)
    return round(fit_response(*problem, near).delay, 3)


def _products(a: Floats, b: Floats) -> Floats:
    return (a[:, :, None] * b[:, None]).reshape(len(a), -1)
