"""Stabilising frames at full resolution, for an encoder that measures to a tenth of a pixel."""

from functools import cache

import cv2
import numpy as np

from pc3.bundle.manifest import View
from pc3.support.arrays import Floats, Image
from pc3.vision.edges import Edges, blurred
from pc3.vision.picture_file import COLOURFUL
from pc3.vision.preprocess import in_colour
from pc3.vision.registration import Registration
from pc3.vision.shading import HIGHEST, LOWEST, Shading

MOVED = 0.45  # the share of edges out of place, past which the view is searched for
LOST = 0.65  # and past which a frame is not of the trained view
BETTER = 0.1  # a change of that share that is no accident
STILL = 0.3, 0.12  # pixels of motion that are not followed: by a fixed camera, and by a moved one
FURTHEST = 0.15  # of the width
UNMOVED = np.eye(3)


class FineStabiliser:
    """Compares each frame with `reference`, a picture of the same scene."""

    def __init__(self, view: View, reference: Image) -> None:
        self._view, self._reference = view, in_colour(reference, view)
        self._shading, self._edges = Shading(self._reference, view.crop), Edges(self._reference)
        self._register = Registration(self._reference, FURTHEST)
        self._register(self._reference)  # the first call is slow
        x, y, w, h = view.crop
        self._corners = np.array([[x, x + w, x, x + w], [y, y, y + h, y + h], [1, 1, 1, 1]], float)
        self._sharpening = cache(self._make_sharpening)
        self._colourful, self._greyed = (
            bool(np.ptp(self._reference, axis=2).max() > COLOURFUL),
            False,
        )
        self.misfit = 0.0
        self.warp: Floats | None = None
        self.seen = self._reference[::4, ::4]  # a sample of the last frame, as it came

    @property
    def lost(self) -> bool:
        return self._greyed or self.misfit > LOST or not LOWEST < self.brightness < HIGHEST

    @property
    def brightness(self) -> float:
        return self._shading.level

    def set_warp(self, warp: Floats | None) -> None:
        """Take the trained view's pixels to be where this homography puts them in a frame."""
        self.warp = warp

    def __call__(self, frame: Image, persist: bool = True) -> Floats:
        """The encoder's input, (h, w, 3), valid until the next call.

        Searching for the view takes milliseconds, so after a failure only `persist` repeats it.
        """
        frame, before, given = in_colour(frame, self._view), self.misfit, frame
        self._greyed = self._colourful and given.shape[2:] != (3,)
        self.seen = frame[::4, ::4]
        self.misfit, self.warp = self._follow(frame, self.warp)
        search = self.misfit > MOVED and (persist or self.misfit > before + BETTER)
        if self.misfit > MOVED and self.brightness < LOWEST:  # the last frame was dark
            search |= bool(self.seen.mean() > LOWEST * self._reference[::4, ::4].mean())
        if search and (found := self._register(frame)) is not None:
            misfit, warp = self._follow(frame, found)
            if misfit < self.misfit - BETTER:
                self.misfit, self.warp = misfit, warp
        if self.warp is not None:
            # What has left the frame is filled in, in the frame's own light.
            filled = cv2.convertScaleAbs(self._reference, alpha=self.brightness)
            flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, frame.shape[1::-1]
            cv2.warpPerspective(frame, self.warp, size, filled, flags, cv2.BORDER_TRANSPARENT)
            frame = np.asarray(filled, np.uint8)
        self._shading(frame)
        corrected = self._shading.corrected
        if (
            blur := self._edges.blur
        ):  # give the background its detail back, and the rig its contrast
            gain, offset = self._sharpening(blur)
            cv2.scaleAdd(corrected, gain, offset, corrected)
        return corrected

    def _make_sharpening(self, blur: float) -> tuple[float, Floats]:
        (x, y, w, h), gain = self._view.crop, 1 + (blur - 1) / 4
        offset = self._reference - np.float32(gain) * blurred(self._reference, blur)
        return gain, offset[y : y + h, x : x + w].copy()

    def _follow(self, frame: Image, start: Floats | None) -> tuple[float, Floats | None]:
        warp = start
        for step in range(4):
            misfit, move = self._edges(frame, UNMOVED if warp is None else warp)
            if abs(move @ self._corners).max() < STILL[warp is not None] or (
                misfit > LOST and step
            ):
                break
            warp = (UNMOVED if warp is None else warp) @ (UNMOVED + np.vstack([move, [0, 0, 0]]))
        return misfit, start if misfit > LOST else warp
