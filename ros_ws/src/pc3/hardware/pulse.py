"""The loop's delay, from when a rig at rest starts to move after a test pulse."""

from collections.abc import Sequence

import cv2
import numpy as np

from pc3.bundle.manifest import MAX_DELAY
from pc3.control.adaptation.nudges import PULSE
from pc3.control.signals import SECOND
from pc3.support.arrays import Image
from pc3.support.errors import Pc3Error

WIDTH = 160  # pixels
BLUR = 4  # pixels; the picture changes in proportion to a motion that is smaller than this
CLEAR = 8  # times the noise


def plain(frame: Image) -> np.ndarray:
    small = cv2.resize(
        frame, (WIDTH, WIDTH * len(frame) // frame.shape[1]), None, 0, 0, cv2.INTER_AREA
    )
    blurred = cv2.GaussianBlur(small.astype(np.float32), (0, 0), BLUR)
    return np.ravel(blurred / max(blurred.mean(), 1))


def measure_delay(stamps: Sequence[int], pictures: Sequence[np.ndarray], began: int) -> float:
    """Seconds from the stamp of the frame that the pulse `began` with to the first motion.

    A steady push moves a rig by the square of time, so its start can be found well before the
    motion shows. `pictures` come from `plain`, and need some from before the pulse.
    """
    times, frames = (np.array(stamps) - began) / SECOND, np.array(pictures)
    before = times <= 0
    if before.sum() < 5 or (~before).sum() < 5:
        raise Pc3Error("too few frames came round the pulse")
    changes = frames - frames[before].mean(0)
    sizes = abs(changes).max(1)
    clear = np.flatnonzero((sizes > CLEAR * max(sizes[before].max(), 1e-4)) & ~before)
    if not len(clear):
        raise Pc3Error("the pulse made no clear motion: the rig must be at rest, with its drive on")
    last = np.searchsorted(times, times[clear[0]] + PULSE.beat / 3, "right") - 1
    pattern = changes[last] * (abs(changes[last]) > sizes[last] / 4)
    motion, times = changes[: last + 1] @ pattern, times[: last + 1]
    delays = np.arange(0, MAX_DELAY, 0.001)
    pushed = np.maximum(times - delays[:, None], 0)
    shapes = pushed**2 - 2 * np.maximum(pushed - PULSE.beat, 0) ** 2
    fits = shapes @ motion / (np.linalg.norm(shapes, axis=1) + 1e-12)
    return round(float(delays[fits.argmax()]), 3)
