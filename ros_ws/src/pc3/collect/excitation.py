"""Commands that need no model: test pulses, random pushes and sweeps."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from pc3.support.arrays import Floats

PULSE = 0.14  # seconds
LONGEST = 0.6  # seconds for which a push is held
IMPULSE = 0.5  # seconds at the limit; pushes cancel to about this, so nothing spins up for ever
HIGHEST, LOWEST = (1, 2.4), (0.3, 0.7)  # Hz: where a sweep begins and ends
SPELL = 3, 6  # seconds of one sweep, and of the pushes between two


def pulse(
    action: Floats, period: float, stretch: float = 1, pause: int = 2, back: bool = True
) -> Iterator[Floats]:
    """There and `back`: a free mass ends at rest, and with `back` where it began."""
    for sign in 1, -1, *[-1, 1] * back, *[0] * pause:
        yield from [sign * action] * max(1, round(stretch * PULSE / period))


def pushes(limits: Floats, period: float, rng: np.random.Generator) -> Iterator[Floats]:
    """Held for anything from a frame to half a swing, and often at a limit, as a swing-up's are."""
    low, high = limits
    impulse = np.zeros_like(low)
    while True:
        steps = round(np.exp(rng.uniform(0, np.log(max(LONGEST / period, 3)))))
        level = rng.uniform(-1.5, 1.5, len(low)) - impulse / IMPULSE
        action = np.clip(level * np.where(level > 0, high, -low), low, high)
        # A drive that goes one way only cannot cancel its pushes, so they are forgotten.
        impulse = np.where(low * high < 0, impulse + steps * period * action, 0)
        yield from [action] * steps


def sweep(limits: Floats, period: float, rng: np.random.Generator) -> Floats:
    """A square wave that slows down. A pendulum locks on to it, and swings higher to keep time."""
    ends = rng.uniform(*HIGHEST), rng.uniform(*LOWEST)
    cycles = np.cumsum(period * np.geomspace(*ends, round(rng.uniform(*SPELL) / period)))
    sides = np.cos(2 * np.pi * cycles)[:, None] * rng.choice([-1, 1], limits.shape[1])
    return np.asarray(np.where(sides > 0, *limits) * rng.uniform(0.6, 1, sides.shape))


def shaking(limits: Floats, period: float, rng: np.random.Generator) -> Iterator[Floats]:
    """Pushes alone seldom bring a pendulum to the top, and sweeps alone hide the delay."""
    random = pushes(limits, period, rng)
    while True:
        yield from islice(random, round(rng.uniform(*SPELL) / period))
        yield from sweep(limits, period, rng)
