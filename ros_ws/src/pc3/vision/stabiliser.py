"""Frames as the encoder knows them, although the light has changed or the camera was knocked."""

import cv2
import numpy as np

from pc3.bundle.manifest import View
from pc3.support.arrays import Floats, Image
from pc3.vision.fine_stabiliser import FineStabiliser
from pc3.vision.lighting import Lighting
from pc3.vision.preprocess import preprocess, resized, shrink
from pc3.vision.registration import Misfit, Registration

MOVED = 0.3  # the misfit past which the camera may have moved
LOST = 0.6  # and past which a frame is not of the trained view
BETTER = 0.1  # a change of misfit that is no accident


def open_stabiliser(view: View, reference: Image) -> "Stabiliser | FineStabiliser":
    """The one that the view's encoder was trained with."""
    return (FineStabiliser if view.fine else Stabiliser)(view, reference)


def view_shift(view: View, warp: Floats | None) -> float:
    """The furthest that `warp` moves a corner of the picture, as a share of its width."""
    if warp is None:
        return 0.0
    corners = np.array([[[0, 0], [1, 0], [0, 1], [1, 1]]], float) * (view.width, view.height)
    moved = cv2.perspectiveTransform(corners, warp) - corners
    return float(np.linalg.norm(moved, axis=-1).max()) / view.width


class Stabiliser:
    """Compares each frame with `reference`, a picture of the same scene such as the goal."""

    def __init__(self, view: View, reference: Image) -> None:
        self._view = view
        self._reference = preprocess(reference, view)
        self.seen = self._reference.copy()  # the last frame, in its own light
        self._lighting = Lighting(self._reference, self.seen)
        self._misfit = Misfit(self._reference, self._lighting.corrected)
        self._register = Registration(resized(reference, view))
        self._register(resized(reference, view))  # the first call is slow
        self.misfit = 0.0
        self.warp: Floats | None = None
        self.set_warp(None)

    @property
    def lost(self) -> bool:
        return self.misfit > LOST

    @property
    def brightness(self) -> float:
        return float(np.median(self._lighting.gains))

    @property
    def _size(self) -> tuple[int, int]:
        return self._view.width, self._view.height

    def __call__(self, frame: Image, persist: bool = True) -> Floats:
        """The encoder's input, (h, w, 3), valid until the next call.

        Searching for the view takes milliseconds, so after a failure only `persist` repeats it.
        """
        frame, before = resized(frame, self._view), self.misfit
        misfit = self._look(frame)
        search = misfit > MOVED and (persist or misfit > before + BETTER)
        if search and (found := self._register(frame)) is not None:
            old = self.warp
            self.set_warp(found)
            if self._look(frame) > misfit - BETTER:
                self.set_warp(old)
                self._look(frame)
        return self._lighting.corrected

    def set_warp(self, warp: Floats | None) -> None:
        """Take the trained view's pixels to be where this homography puts them in a frame."""
        self.warp = warp
        if warp is not None:
            x, y, _, _ = self._view.crop
            self._from_crop = warp @ np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
            inside = self._cut(np.full(self._size[::-1], 255, np.uint8), np.empty_like(self.seen))
            self._outside = np.flatnonzero(inside < 255)

    def _look(self, frame: Image) -> float:
        if self.warp is None:
            preprocess(frame, self._view, self.seen)
            self._lighting()
        else:
            self._cut(frame, self.seen).put(self._outside, 0)
            self._lighting()
            self._lighting.corrected.put(self._outside, self._reference.take(self._outside))
        self.misfit = self._misfit()
        return self.misfit

    def _cut(self, frame: Image, out: Image) -> Image:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpPerspective(frame, self._from_crop, self._view.crop[2:], flags=flags)
        return shrink(np.asarray(crop, np.uint8), 0, 0, self._view.shrink, out)
