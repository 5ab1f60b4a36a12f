"""Undoing a change of light: a gain for each row, as flicker needs, and one for each colour."""

import numpy as np

from pc3.runtime.jit import bind, kernel
from pc3.support.arrays import Floats, Image

LOWEST, HIGHEST = 0.4, 2.0  # gains that can be undone
BINS = 64
DARK, CLIPPED = 60, 245  # a pixel's three channels together; any one of them
NEIGHBOURS = 2  # rows on each side that vote on a row's gain


class Lighting:
    """Call to set `corrected` to `seen` as it would look in the light of `reference`."""

    def __init__(self, reference: Image, seen: Image) -> None:
        height, width, _ = reference.shape
        self.corrected = np.zeros(reference.shape, np.float32)
        self.gains = np.ones(height, np.float32)
        expected = reference.astype(np.float32)
        total = expected.sum(-1)
        usable = (total > DARK) & (expected.max(-1) < CLIPPED)
        inverse = (usable / np.maximum(total, 1)).astype(np.float32)
        ratios = np.zeros((height, width), np.float32)
        votes, sums = np.zeros((height + 1, BINS), np.float32), np.zeros((height, 6), np.float32)
        self._vote = bind(_vote, seen, inverse, ratios, votes, self.gains)
        self._correct = bind(_correct, seen, expected, ratios, sums, self.gains, self.corrected)

    def __call__(self) -> None:
        self._vote()
        self._correct()


@kernel
def _vote(seen: Image, inverse: Floats, ratios: Floats, votes: Floats, gains: Floats) -> None:
    """Each row's commonest ratio to the reference, which the rig and passers-by do not share."""
    height, width = ratios.shape
    scale = np.float32(BINS / (HIGHEST - LOWEST))
    for i in range(height):
        for k in range(BINS):
            votes[i, k] = 0
        for j in range(width):
            r, g, b = seen[i, j, 0], seen[i, j, 1], seen[i, j, 2]
            ratio = (np.float32(r) + np.float32(g) + np.float32(b)) * inverse[i, j]
            ratios[i, j] = ratio if max(r, g, b) < CLIPPED else 0
            if LOWEST < ratios[i, j] < HIGHEST:
                votes[i, int((ratio - np.float32(LOWEST)) * scale)] += 1
    pooled = votes[height]
    for i in range(height):
        for k in range(BINS):
            pooled[k] = votes[i, k]
        for row in range(max(0, i - NEIGHBOURS), min(height, i + NEIGHBOURS + 1)):
            for k in range(BINS):
                pooled[k] += votes[row, k]
        gains[i] = 1
        most = float(width)  # too few votes leave the row as it is
        for k in range(1, BINS - 1):
            count = pooled[k - 1] + 1.5 * pooled[k] + pooled[k + 1]
            if count > most:
                most = count
                gains[i] = LOWEST + (k + 0.5) / scale


@kernel
def _correct(
    seen: Image, expected: Floats, ratios: Floats, sums: Floats, gains: Floats, out: Floats
) -> None:
    """Refine `gains` on the pixels that agree with them, and divide. `sums` (h, 6) is scratch."""
    height, width = ratios.shape
    for i in range(height):
        r = g = b = r0 = g0 = b0 = np.float32(1)
        for j in range(width):
            if abs(ratios[i, j] - gains[i]) < np.float32(0.05):
                r, g, b = r + seen[i, j, 0], g + seen[i, j, 1], b + seen[i, j, 2]
                r0, g0, b0 = r0 + expected[i, j, 0], g0 + expected[i, j, 1], b0 + expected[i, j, 2]
        if r0 + g0 + b0 > DARK * width / 4:
            gains[i] = (r + g + b) / (r0 + g0 + b0)
        for c, total in enumerate((r, g, b, gains[i] * r0, gains[i] * g0, gains[i] * b0)):
            sums[i, c] = total
    for c in range(3):
        got = wanted = np.float32(0)
        for i in range(height):
            got, wanted = got + sums[i, c], wanted + sums[i, 3 + c]
        for i in range(height):
            factor = wanted / (got * gains[i])
            for j in range(width):
                value = factor * seen[i, j, c]
                # A clipped channel says only "at least this".
                out[i, j, c] = value if seen[i, j, c] < CLIPPED else max(value, expected[i, j, c])
