"""Following a camera's motion to a fraction of a pixel, on the edges of the background."""

import cv2
import numpy as np

from pc3.runtime.jit import kernel
from pc3.support.arrays import Floats, Image
from pc3.vision.registration import FEWEST

CELL = 10  # pixels on the side of a square, each of which gives one edge at most
MOST = 240
CONTRAST = 36  # grey levels across an edge, over the three channels
SIDE = 3  # pixels from an edge to where each of its sides is read
FADED = 0.4  # of its usual contrast, that an edge must have
BLURS = 0, 1.2, 1.7, 2.3, 3, 4, 5  # pixels, that a lens may be out of focus by


class Edges:
    """An edge's place follows from three brightnesses across it, whatever the light."""

    def __init__(self, reference: Image) -> None:
        grey = cv2.GaussianBlur(reference.sum(-1, dtype=np.float32), (0, 0), 1.5)
        down, right = np.gradient(grey)
        slope = np.hypot(down, right) + 1e-6
        across = np.dstack([right, down]) / slope[..., None]
        places = np.dstack(np.meshgrid(*map(np.arange, grey.shape[::-1]))).astype(np.float32)

        def rise(reach: float) -> Floats:
            ends = (places + sign * reach * across for sign in (1, -1))
            ahead, behind = (cv2.remap(grey, at, None, cv2.INTER_LINEAR) for at in ends)
            return np.asarray(ahead - behind)

        # A step survives blur, where a thin line does not.
        worth = np.minimum(np.minimum(rise(SIDE), 4 * slope), 0.3 * rise(SIDE) + rise(2 * SIDE))
        worth[: 3 * SIDE] = worth[-3 * SIDE :] = worth[:, : 3 * SIDE] = worth[:, -3 * SIDE :] = 0
        cells = places[..., 1] // CELL * grey.shape[1] + places[..., 0] // CELL
        order = np.argsort(-worth.ravel() * (1 + slope.ravel() / 1000))
        best = order[np.sort(np.unique(cells.ravel()[order], return_index=True)[1])]
        best = best[worth.ravel()[best] > CONTRAST][:MOST]
        best = best if len(best) >= FEWEST else best[:0]
        self._edges = np.dstack([places, across]).reshape(-1, 4)[best].astype(np.float32)
        self._seen = np.zeros((len(best), 2), np.float32)
        self._usual = np.zeros((len(BLURS), len(best), 2), np.float32)
        for sigma, usual in zip(BLURS, self._usual, strict=True):
            _measure(_fixed(blurred(reference, sigma)), np.eye(3), self._edges, usual)
        self._contrasts = self._usual[..., 1].copy()
        self.blur = 0.0  # of the last frame, in pixels
        half = np.array(grey.shape[::-1]) / 2
        self._centring = np.column_stack([np.eye(2), -half]) / half.max()
        self._centring = np.vstack([self._centring, [0, 0, 1]])
        spots = np.column_stack([self._edges[:, :2], np.ones(len(best))]) @ self._centring.T
        moves = (self._edges[:, 2:, None] * spots[:, None]).reshape(-1, 6)
        self._solver = np.linalg.solve(moves.T @ moves + np.diag([1, 1, 0.5] * 2), moves.T)

    def __call__(self, frame: Image, warp: Floats) -> tuple[float, Floats]:
        """The share of edges that are not near where `warp` puts them, and a move (2, 3) to add."""
        if not len(self._edges):
            return 0, np.zeros((2, 3))
        _measure(_fixed(frame), warp, self._edges, self._seen)
        level = np.sqrt(abs(self._contrasts - self._seen[:, 1])).sum(1).argmin()
        self.blur, shifts = BLURS[level], self._seen[:, 0] - self._usual[level, :, 0]
        near = (self._seen[:, 1] > FADED * self._contrasts[level]) & (abs(shifts) < SIDE)
        move = self._solver @ (near * shifts / (1 + shifts * shifts))
        found = near & (abs(shifts) < SIDE / 2)
        return 1 - np.count_nonzero(found) / len(found), move.reshape(2, 3) @ self._centring


def blurred(picture: Image, sigma: float) -> Image:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma) if sigma else picture, np.uint8)


def _fixed(frame: Image) -> Image:
    """Contiguous and read-only, so that the kernel is compiled for one kind of array."""
    frame = np.ascontiguousarray(frame).view()
    frame.flags.writeable = False
    return frame


@kernel
def _measure(frame: Image, warp: Floats, edges: Floats, out: Floats) -> None:
    """For each edge (x, y, and its normal), its shift in pixels and its relative contrast."""
    for k in range(len(edges)):
        x, y, right, down = edges[k, 0], edges[k, 1], edges[k, 2], edges[k, 3]
        depth = warp[2, 0] * x + warp[2, 1] * y + warp[2, 2]
        u = (warp[0, 0] * x + warp[0, 1] * y + warp[0, 2]) / depth
        v = (warp[1, 0] * x + warp[1, 1] * y + warp[1, 2]) / depth
        dark = _brightness(frame, u - SIDE * right, v - SIDE * down)
        light = _brightness(frame, u + SIDE * right, v + SIDE * down)
        middle = 0.0
        for step in range(-1, 2):
            middle += _brightness(frame, u + step * SIDE * right / 2, v + step * SIDE * down / 2)
        out[k, 0] = SIDE / 2 * (1.5 * (dark + light) - middle) / max(light - dark, 1.0)
        out[k, 1] = (light - dark) / (light + dark + 30)


@kernel
def _brightness(frame: Image, x: float, y: float) -> float:
    """The sum of the channels, between pixels. Outside the frame, its border stands in."""
    height, width, channels = frame.shape
    x, y = min(max(0.0, x), width - 1.001), min(max(0.0, y), height - 1.001)
    column, row, total = int(x), int(y), 0.0
    for i in range(2):
        for j in range(2):
            share = abs(1 - i - (y - row)) * abs(1 - j - (x - column))
            for c in range(channels):
                total += share * frame[row + i, column + j, c]
    return total
