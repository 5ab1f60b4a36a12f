"""Following the driven part inside a region of the picture, before there is a model.

The part is the thickest thing there that a pulse moves, and is known by its colours.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.bundle.manifest import Box
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError, Pc3Error

SIDE = 160  # the region is resampled to this many pixels along its longer side
BORDER = 0.1  # of that side: how far outside the region the part is still seen
SLIGHT, CLEAR = 0.028, 0.05  # of that side: a motion, and one that shows the part's colours
NEAR_SIDE = 0.2  # of that side, from the middle: where pulses go inward only
WIDEST = 0.6  # of that side: the part and a pulse's travel together
CONTRAST = 20  # grey levels
BINS = 16  # for each channel
THICK = 0.7  # of the part's own thickness; whatever is thinner, such as a pole, is ignored

Mask = NDArray[np.uint8]


def changes(picture: Image, reference: Image) -> Mask:
    """Where two pictures differ by more than noise and a change of light."""
    gain = min(max((sum(cv2.mean(reference)) + 1) / (sum(cv2.mean(picture)) + 1), 0.5), 2)
    difference = cv2.absdiff(cv2.convertScaleAbs(picture, alpha=gain), reference)
    red, green, blue = cv2.split(cv2.blur(difference, (3, 3)))
    largest = cv2.max(cv2.max(red, green), blue)
    return np.asarray(
        largest > CONTRAST + min(3 * np.median(largest[::4, ::4]), CONTRAST), np.uint8
    )


class Follower:
    """Positions are (x, y) in the frame's pixels."""

    def __init__(self, region: Box, still: Image) -> None:
        x, y, w, h = region
        height, width = self._shape = still.shape[:2]
        if min(x, y) < 0 or x + w > width or y + h > height or min(w, h) < 4:
            raise InputError(f"the region {list(region)} does not fit a {width}x{height} frame")
        border, self._scale = round(BORDER * max(w, h)), SIDE / max(w, h)
        self._corner = np.maximum([x - border, y - border], 0)
        self._window = np.s_[self._corner[1] : y + h + border, self._corner[0] : x + w + border]
        self._still = self.cut(still)
        self._inside = np.zeros(self._still.shape[:2], np.uint8)
        left, top = ((np.array([x, y]) - self._corner) * self._scale).astype(int)
        self._inside[top : top + round(h * self._scale), left : left + round(w * self._scale)] = 1
        self.size = np.zeros(2)  # the part's width and height, once it is known
        self._middle = np.array([x + w / 2, y + h / 2])
        self.near_side = self.went_outward = False  # where it began, and what a pulse did there

    def cut(self, frame: Image) -> Image:
        if frame.shape[:2] != self._shape:
            raise InputError("the camera's resolution has changed")
        how = cv2.INTER_AREA if self._scale < 1 else cv2.INTER_LINEAR
        cut = cv2.resize(frame[self._window], None, None, self._scale, self._scale, how)
        return np.asarray(cut if cut.ndim == 3 else cv2.cvtColor(cut, cv2.COLOR_GRAY2RGB))

    def motion(self, cut: Image) -> Mask:
        return changes(cut, self._still) & self._inside

    def has_moved(self, cut: Image) -> bool:
        """By more than a pole that still sways a little."""
        return 2 * _thickness(self.motion(cut)) > max(SLIGHT * SIDE, 2 * self._scale)

    def learn(self, cut: Image) -> bool:
        """Learn the part from a pulse's furthest picture. False if it has not moved enough."""
        if not self.has_moved(cut):
            return False
        moved = self.motion(cut)
        x, y, w, h = cv2.boundingRect(moved)
        if max(w, h) > WIDEST * SIDE:
            raise Pc3Error(
                "no one part stands out in the region: give it a colour of its own, and a region "
                "at least three times its length"
            )
        both = np.stack([_colours(self._still), _colours(cut)])
        shares = _density(both[:, moved > 0]) / _density(both)
        self._is_part = (shares > 2 * moved.mean()).astype(np.uint8)
        self._home = np.zeros_like(moved)
        self._home[y : y + h, x : x + w] = 1
        mask = self._is_part[both[0]] & self._home
        across = 2 * int(THICK * _thickness(mask) - 0.5) + 1
        self._disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (max(across, 1),) * 2)
        stats, _ = self._blobs(self._still)
        if not len(stats):
            return False
        *_, w, h, self._area = stats[stats[:, -1].argmax()]
        self.size = np.array([w, h]) / self._scale
        home = self.locate(self._still, None)
        away = self.locate(cut, home)
        if home is None or away is None:
            return False
        offset = home - self._middle
        self.near_side = bool(np.linalg.norm(offset) > NEAR_SIDE * SIDE / self._scale)
        self.went_outward = self.near_side and bool(offset @ (away - home) > 0)
        return math.dist(home, away) > max(CLEAR * SIDE / self._scale, 2.5)

    def locate(self, cut: Image, expected: Floats | None) -> Floats | None:
        """The part's middle; or None if nothing of its size is near where it is `expected`."""
        stats, centres = self._blobs(cut)
        alike = abs(np.log(stats[:, -1] / self._area))
        found = (centres + 0.5) / self._scale + self._corner
        if expected is not None:
            alike += np.linalg.norm(found - expected, axis=1) * self._scale / (0.3 * SIDE)
        return found[alike.argmin()] if alike.min(initial=np.inf) < 1.2 else None

    def _blobs(self, cut: Image) -> tuple[NDArray[np.int32], Floats]:
        # Whatever has its colours and never moves is left out, except where the part began.
        mask = self._is_part[_colours(cut)] & (self._home | changes(cut, self._still))
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, self._disc)
        _, _, stats, centres = cv2.connectedComponentsWithStats(opened)
        return np.asarray(stats[1:], np.int32), np.asarray(centres[1:])


def _thickness(mask: Mask) -> float:
    """The radius of the largest disc inside it."""
    return float(cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 5).max())


def _colours(picture: Image) -> NDArray[np.uint16]:
    """Each pixel's bin."""
    levels = (picture // (256 // BINS)).astype(np.uint16)
    return (levels[..., 0] * BINS + levels[..., 1]) * BINS + levels[..., 2]


def _density(colours: NDArray[np.uint16]) -> Floats:
    """A smooth histogram, so that a colour not yet seen goes with the nearest one."""
    counts = np.bincount(colours.ravel(), minlength=BINS**3).reshape(BINS, BINS, BINS)
    near = np.exp(-0.5 * np.subtract.outer(range(BINS), range(BINS)) ** 2)
    return np.asarray(np.einsum("ai,bj,ck,ijk", near, near, near, counts, optimize=True)).ravel()
