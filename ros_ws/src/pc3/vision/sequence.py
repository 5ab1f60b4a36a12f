"""An encoder run over recorded frames, where there are no dynamics to say what to expect."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
import onnx
from numpy.typing import NDArray

from pc3.bundle.manifest import View
from pc3.support.arrays import Floats, Image
from pc3.vision.encoder import Encoder
from pc3.vision.preprocess import preprocess
from pc3.vision.stabiliser import open_stabiliser

SEARCH_EVERY = 25  # frames between searches for a view that is not found
NO_EVIDENCE = 0.06  # what a part scores that is not there
WELL = 0.5  # of its usual score


class Track(NamedTuple):
    """By frame. Places are (x, y) in the view's whole picture, as if the camera had not moved."""

    code: Floats
    evidence: Floats
    centres: Floats
    pivots: Floats
    noise: Floats
    steady: NDArray[np.bool_]  # whether it is of the view
    warps: Floats  # (3, 3) each


class Sequence:
    """Call with consecutive frames. One with no rows stands for a frame that is corrupt."""

    def __init__(self, model: onnx.ModelProto, view: View, scene: Image, stabilise: bool = True):
        self._encoder, self._view = Encoder(model), view
        self._stabiliser = open_stabiliser(view, scene) if stabilise else None

    def __call__(self, frames: Iterable[Image]) -> Track:
        encoder, stabiliser, view = self._encoder, self._stabiliser, self._view
        rows, codes = [], list[Floats]()
        if stabiliser:
            stabiliser.set_warp(None)
        for number, frame in enumerate(frames):
            steady, warp = bool(len(frame)), None
            if steady and stabiliser:
                encoder.frames[:] = stabiliser(frame, number % SEARCH_EVERY == 0)
                steady, warp = not stabiliser.lost, stabiliser.warp
            elif steady:
                encoder.frames[:] = preprocess(frame, view)
            code, evidence = encoder(_onward(codes[-3:]))
            codes.append(code)
            places = (x[:, ::-1].copy() for x in (encoder.centres, encoder.pivots))
            moved = np.eye(3) if warp is None else warp
            rows.append(
                (code, np.array(evidence, "f"), *places, encoder.noise.copy(), steady, moved)
            )
        track = Track(*map(np.array, zip(*rows, strict=True)))
        for place in track.centres, track.pivots:
            place[:] = view.crop[:2] + view.shrink * (place + 0.5)
        return track


def _onward(codes: list[Floats]) -> Floats | None:
    """The next code, if the last three follow on from each other."""
    if len(codes) < 3:
        return None
    first, second, third = codes
    step, bend = third - second, third - 2 * second + first
    return third + step + bend / 2 if bend @ bend < 0.02 + 0.5 * (step @ step) else None


def least_evidence(evidence: Floats) -> Floats:
    """For each part, the score below which it is not seen, given its scores (frames, parts)."""
    usual, rare = np.quantile(evidence, [0.5, 0.005], 0)
    return np.asarray(np.maximum(NO_EVIDENCE, np.minimum(0.35 * usual, 0.55 * rare)))


def explained(code: Floats, evidence: Floats) -> NDArray[np.bool_]:
    """Frames in which every part is seen, and in line with where it is just before and after.

    Between two jumps it may have followed something else, unless it saw the part well somewhere.
    """
    seen = (evidence >= least_evidence(evidence)).all(1)
    jerks = np.linalg.norm(np.diff(code, 3, axis=0), axis=1)
    speeds = np.linalg.norm(np.diff(code, axis=0), axis=1)
    usual = np.median(np.lib.stride_tricks.sliding_window_view(speeds, 3), 1)
    smooth = jerks < 0.15 * np.sqrt(code.var(0).sum()) + 0.7 * usual
    stretches = np.cumsum(np.r_[0, 0, 0, np.diff(smooth.astype(int), prepend=1) < 0])
    best = np.zeros((stretches[-1] + 1, evidence.shape[1]))
    np.maximum.at(best, stretches, evidence)
    anchored = (best[stretches] >= WELL * np.median(evidence, 0)).all(1)
    return np.asarray(seen & anchored & (np.convolve(smooth, np.ones(4)) > 0))


def as_bytes(frame: Floats) -> Image:
    return np.asarray(cv2.convertScaleAbs(np.maximum(frame, 0)), np.uint8)
