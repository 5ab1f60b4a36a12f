"""Noticing that the camera has moved, and finding out how."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.runtime.jit import bind, kernel
from pc3.support.arrays import Floats, Image

CELL = 4  # input pixels on the side of a square, each of which gives one edge to watch
CONTRAST = 24  # grey levels a pixel, over the three channels, that make an edge
FEWEST = 12  # edges or corners; a plainer scene is taken never to move
WIDTH = 320  # pixels; wider frames are tracked at about this size
NEAR = 4  # pixels of shift, that tracking never misses
FURTHEST = 0.06  # of the width, that any corner of the picture may have moved


class Misfit:
    """Call for the share of the background's edges that are not where `reference` has them."""

    def __init__(self, reference: Image, seen: Floats) -> None:
        expected = reference.astype(np.float32)
        contrast = np.hypot(*np.gradient(expected.sum(-1)))
        rows, columns = (size // CELL for size in contrast.shape)

        def cells(values: NDArray[np.generic]) -> NDArray[np.generic]:
            blocks = values[: rows * CELL, : columns * CELL].reshape(rows, CELL, columns, CELL)
            return blocks.swapaxes(1, 2).reshape(-1, CELL * CELL)

        numbers = cells(np.arange(contrast.size).reshape(contrast.shape))
        best = np.take_along_axis(numbers, cells(contrast).argmax(1)[:, None], 1)[:, 0]
        best = best[contrast.ravel()[best] > CONTRAST].astype(np.int64)
        best = best if len(best) >= FEWEST else best[:0]
        slack = (6 + 0.15 * contrast.ravel()[best]).astype(np.float32)
        self._count = max(1, len(best))
        self._moved = bind(_moved, seen.reshape(-1, 3), expected.reshape(-1, 3), best, slack)

    def __call__(self) -> float:
        return self._moved() / self._count


@kernel
def _moved(seen: Floats, expected: Floats, edges: NDArray[np.int64], slack: Floats) -> int:
    count = 0
    for k in range(len(edges)):
        change = np.float32(0)
        for c in range(3):
            change += seen[edges[k], c] - expected[edges[k], c]
        count += abs(change) > slack[k]
    return count


class Registration:
    """Tracks the reference's corners into a frame. The rig's own corners are outvoted."""

    def __init__(self, reference: Image, furthest: float = FURTHEST) -> None:
        height, width = reference.shape[:2]
        self._scale = 1 / max(1, round(width / WIDTH))
        self._outline = np.array([[[0, 0], [width, 0], [0, height], [width, height]]], np.float32)
        self._furthest = furthest * width
        self._reference = self._plain(reference)
        self._corners = cv2.goodFeaturesToTrack(self._reference, 120, 0.02, WIDTH / 25)

    def __call__(self, frame: Image) -> Floats | None:
        """The homography from the reference's pixels to the frame's, if it is a small one."""
        if self._corners is None or len(self._corners) < FEWEST:
            return None
        plain, corners = self._plain(frame), np.asarray(self._corners, np.float32)
        if (warp := self._track(plain, corners, np.zeros(2))) is None:
            # Tracking reaches only so far, and a row of like things can stop it short.
            shift = cv2.phaseCorrelate(*(x - np.float32(128) for x in (self._reference, plain)))[0]
            if NEAR < math.hypot(*shift) < self._furthest * self._scale:
                return self._track(plain, corners, np.array(shift))
        return warp

    def _track(self, plain: Image, corners: Floats, shift: Floats) -> Floats | None:
        """From a guess that the corners have moved by `shift`."""
        found, tracked, _ = cv2.calcOpticalFlowPyrLK(
            self._reference,
            plain,
            corners,
            corners + shift.astype(np.float32),
            winSize=(15, 15),
            maxLevel=1 if shift.any() else 3,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        kept = tracked.ravel() == 1
        if kept.sum() < FEWEST:
            return None
        before, after = ((p[kept] + 0.5) / self._scale - 0.5 for p in (corners, found))
        warp, agree = cv2.findHomography(before, after, cv2.RANSAC, 0.7 / self._scale, maxIters=200)
        if warp is None or agree.sum() < max(FEWEST, 0.3 * len(corners)):
            return None
        moved = cv2.perspectiveTransform(self._outline, warp) - self._outline
        return np.asarray(warp) if abs(moved).max() <= self._furthest else None

    def _plain(self, frame: Image) -> Image:
        """Grey, and relative to the brightness nearby, so that the light does not matter."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.shape[2:] == (3,) else frame
        grey = cv2.resize(grey, None, None, self._scale, self._scale, cv2.INTER_AREA)
        relative = cv2.divide(
            cv2.GaussianBlur(grey, (3, 3), 0), cv2.blur(grey, (25, 25)), scale=128
        )
        return np.asarray(relative, np.uint8)
