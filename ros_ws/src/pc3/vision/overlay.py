"""A frame with what the encoder tracks drawn on it."""

import cv2
import numpy as np

from pc3.bundle.manifest import View
from pc3.support.arrays import Floats, Image
from pc3.vision.preprocess import resized

GOOD, BAD = (40, 220, 90), (255, 60, 50)
PARTS = (255, 225, 0), (0, 235, 255), (255, 90, 255), (255, 255, 255)
FINE = 4  # bits of a pixel


def draw_overlay(
    frame: Image,
    view: View,
    centres: Floats,
    warp: Floats | None,
    fault: str,
    pivots: Floats | None = None,
) -> Image:
    """The crop, a ring on each part's centre (row, column), a line to its pivot, and any fault."""
    frame = resized(frame, view).reshape(view.height, view.width, -1)
    picture = np.broadcast_to(frame, (view.height, view.width, 3)).copy()
    x, y, w, h = view.crop
    outline = [(x, y), (x + w - 1, y), (x + w - 1, y + h - 1), (x, y + h - 1)]
    both = np.vstack([centres, centres if pivots is None else pivots])
    points = np.concatenate([outline, (both[:, ::-1] + 0.5) * view.shrink - 0.5 + (x, y)])
    if warp is not None:
        points = cv2.perspectiveTransform(points[None], warp)[0]
    fine = np.rint(np.nan_to_num(points) * 2**FINE).astype(np.int32)
    cv2.polylines(picture, [fine[:4]], True, BAD if fault else GOOD, 1, cv2.LINE_AA, FINE)
    ends = zip(*fine[4:].reshape(2, -1, 2).tolist(), strict=True)
    for i, (centre, pivot) in enumerate([] if fault else ends):
        cv2.line(picture, pivot, centre, PARTS[i % len(PARTS)], 1, cv2.LINE_AA, FINE)
        for colour, thickness in ((0, 0, 0), 3), (PARTS[i % len(PARTS)], 1):
            cv2.circle(picture, centre, 6 * 2**FINE, colour, thickness, cv2.LINE_AA, FINE)
    if fault:
        picture[:16] = 0
        cv2.putText(picture, fault.partition(":")[0], (4, 12), cv2.FONT_HERSHEY_PLAIN, 0.9, BAD)
    return picture
