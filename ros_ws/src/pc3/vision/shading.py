"""Undoing light that differs across the picture: a shadow, a lamp that is off, flicker."""

import cv2
import numpy as np

from pc3.bundle.manifest import Box
from pc3.runtime.jit import kernel
from pc3.support.arrays import Floats, Image
from pc3.vision.preprocess import shrink

CELL = 8  # pixels on a side. Light is the median over 5 by 5 cells, which the rig is too thin for.
LOWEST, HIGHEST = 0.35, 2.5  # gains that can be undone
BLACK = 6  # grey levels that are added, so that black over black is 1
ALIKE = 0.07  # light changes every colour by one factor, to within this; a passer-by does not


class Shading:
    """Call with a frame to set `corrected` to its `crop` as in the light of `reference`."""

    def __init__(self, reference: Image, crop: Box) -> None:
        self.seen = np.zeros((len(reference) // CELL, reference.shape[1] // CELL, 3), np.uint8)
        usual = shrink(reference, 0, 0, CELL, self.seen).astype(np.float32)
        self._inverse, self._sampled = 1 / (usual + BLACK), 1 / (usual[1::3, 1::3] + 1)
        self._corner, self.level = crop[:2], 1.0
        self.corrected = np.zeros((crop[3], crop[2], 3), np.float32)
        self._row = np.zeros(self.seen.shape[1], np.float32)

    def __call__(self, frame: Image) -> None:
        seen = shrink(frame, 0, 0, CELL, self.seen)
        some = np.sort(((seen[1::3, 1::3] + np.float32(1)) * self._sampled).reshape(-1, 3), 0)
        colour = some[len(some) // 2]
        self.level = float(colour[1])
        ratios = (seen / colour + BLACK) * self._inverse
        light = cv2.medianBlur(cv2.transform(ratios, np.full((1, 3), 1 / 3)), 5)
        misses = cv2.transform(abs(ratios - light[..., None]), np.full((1, 3), 1 / 2))
        light[cv2.medianBlur(misses, 5) > ALIKE * light] = 1
        gains = 1 / np.clip(light * self.level, LOWEST, HIGHEST)
        tint = np.clip(self.level / colour, 0.5, 2)
        frame = np.ascontiguousarray(frame).view()
        frame.flags.writeable = False
        _relight(frame, *self._corner, gains, tint, self._row, self.corrected)


@kernel
def _relight(
    frame: Image, left: int, top: int, gains: Floats, tint: Floats, row: Floats, out: Floats
) -> None:
    """Multiply by `gains`, which are at the cells' centres, and by `tint`. `row` is scratch."""
    rows, columns = gains.shape
    red, green, blue, step = tint[0], tint[1], tint[2], np.float32(1 / CELL)
    for i in range(out.shape[0]):
        y = min(max(top + i - CELL // 2, 0), CELL * (rows - 1) - 1)
        upper, lower, share = gains[y // CELL], gains[y // CELL + 1], np.float32(y % CELL) * step
        for j in range(columns):
            row[j] = upper[j] + share * (lower[j] - upper[j])
        source, target = frame[top + i, left:], out[i]
        for j in range(out.shape[1]):
            x = np.uintp(min(max(left + j - CELL // 2, 0), CELL * (columns - 1) - 1))
            cell = x // np.uintp(CELL)
            gain = row[cell] + np.float32(x % np.uintp(CELL)) * step * (
                row[cell + np.uintp(1)] - row[cell]
            )
            target[j, 0] = gain * red * np.float32(source[j, 0])
            target[j, 1] = gain * green * np.float32(source[j, 1])
            target[j, 2] = gain * blue * np.float32(source[j, 2])
