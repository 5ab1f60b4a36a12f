"""What a test pulse moves in the region, before anything is known of the rig."""

import itertools
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.bundle.manifest import Box
from pc3.support.arrays import Floats, Image
from pc3.vision.parts import scene

CONTRAST = 22  # grey levels, over the three channels
THIN, GAP = 5, 13  # pixels: an edge or a pole; a hole in a screen's motion
PERSON = 41  # pixels on the side of a square that only someone passing fills
LINGERS = 0.6  # the share of the time that a screen changes in, and a passer-by does not


def changed(picture: Image, reference: Image) -> Image:
    """A mask of where they differ by more than noise."""
    change = scene.distance(cv2.blur(picture, (3, 3)), cv2.blur(reference, (3, 3)))  # type: ignore[arg-type]
    return np.asarray(change > max(CONTRAST, 4 * float(np.median(change[::8, ::8]))), np.uint8)


def restless(frames: Sequence[Image]) -> Image:
    """A mask of what is thick and keeps changing in `frames`, such as a screen."""
    often = np.mean([changed(*pair) for pair in itertools.pairwise(frames)], 0) > LINGERS
    whole = _shaped(often.astype(np.uint8), cv2.MORPH_CLOSE, GAP)
    return _shaped(_shaped(whole, cv2.MORPH_OPEN, GAP), cv2.MORPH_DILATE, GAP)


class Sweep:
    """The changes in the frames of one pulse, outside the mask `ignored`."""

    def __init__(self, frames: Sequence[Image], region: Box, ignored: Image) -> None:
        x, y, w, h = region
        self.frames, inside = np.stack(frames), np.zeros_like(ignored)
        inside[y : y + h, x : x + w] = 1
        masks = np.stack([changed(frame, frames[0]) for frame in frames]) * (1 - ignored)
        side, near = min(w, h, PERSON), _shaped(inside, cv2.MORPH_DILATE, GAP) > 0
        filled = (cv2.blur(255 * mask, (side, side))[near].max() for mask in masks)
        self.crowded = bool(max(filled) > 0.85 * 255)
        self.elsewhere = float(np.quantile((masks * (1 - inside)).mean((1, 2)), 0.75))
        self._masks = masks * inside
        thick = np.max([_shaped(mask, cv2.MORPH_OPEN, THIN) for mask in self._masks], 0)
        whole = _shaped(thick, cv2.MORPH_CLOSE, THIN)
        _, _, sizes, _ = cv2.connectedComponentsWithStats(whole)
        sizes[0] = 0
        self.length = int(sizes[sizes[:, -1].argmax(), 2:4].max())  # the part's, and its travel
        points = np.argwhere(self._masks.sum(0) > 1)[:, ::-1]
        self.centre: Floats | None = points.mean(0) if len(points) > 15 else None

    def direction(self) -> Floats:
        """Which way (x, y) it first went: the optical flow of the changed pixels, not to scale."""
        where, flow = self._masks.any(0), np.zeros(2)
        grey = [
            cv2.GaussianBlur(f.astype("f"), (0, 0), 2) for f in self.frames[: len(self.frames) // 3]
        ]
        for before, after in itertools.pairwise(grey):
            slopes = np.array(np.gradient(before + after, axis=(1, 0)))[:, where]
            flow -= (slopes * (after - before)[where]).sum((1, 2))
        return flow


def backgrounds(frames: Image, region: Box, ignored: Image) -> list[Image]:
    """The scene without a part that moves by its own length: half from each of its extremes.

    That can be done two ways round, and the wrong one shows the part twice.
    """
    x, y, w, h = region
    window = np.s_[y : y + h, x : x + w]
    cuts = frames[:, *window]

    def apart(references: Image) -> Image:
        return np.stack([changed(cut, references) for cut in cuts]) * (1 - ignored[window])

    def reach(mask: Image) -> float:
        """How far apart its thick changes lie."""
        places = np.argwhere(_shaped(mask, cv2.MORPH_OPEN, THIN))
        return float(np.square(places - places.mean(0)).sum()) if len(places) else 0

    ends = [0, 0]
    for turn in range(3):
        masks = apart(cuts[ends[turn % 2]])
        ends[1 - turn % 2] = furthest = int(np.argmax([reach(mask) for mask in masks]))
    places = np.add(np.argwhere(masks[furthest]), (y, x))
    axis = np.linalg.svd(places - places.mean(0), full_matrices=False)[2][0]
    along = (np.moveaxis(np.indices(ignored.shape), 0, -1) - np.median(places, 0)) @ axis
    first, second = frames[ends]
    return [np.where(sign * along[..., None] < 0, first, second) for sign in (1, -1)]


def _shaped(mask: NDArray[Any], operation: int, size: int) -> Image:
    return np.asarray(cv2.morphologyEx(mask, operation, np.ones((size, size), np.uint8)), np.uint8)
