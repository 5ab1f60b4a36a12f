"""What stands still in a sample of frames, and what differs from it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.support.arrays import Floats, Image

VARIED = 61  # frames whose median is the background
NOISE = 9  # grey levels, over the three channels, that are never the rig
RESTLESS = 24  # the usual change of a pixel that shows a screen or a fan
CROWDED = 0.015  # of the picture: more large change than usual, which is someone passing


def median(frames: Image) -> Image:
    return np.asarray(np.sort(frames, 0, kind="stable")[len(frames) // 2])


def distance(frame: Image, background: Image) -> Floats:
    """Between their colours, at each pixel."""
    change = cv2.subtract(frame, background, dtype=cv2.CV_32F)
    return np.asarray(cv2.sqrt(cv2.transform(change * change, np.ones((1, 3)))))


def thumbnails(frames: Image, width: int = 80) -> Image:
    scale = min(1, width / frames.shape[2])
    return np.stack([cv2.resize(f, None, None, scale, scale, cv2.INTER_AREA) for f in frames])


def varied(frames: Image) -> NDArray[np.int64]:
    """The frames that nobody walks through, those most unlike the earlier ones first.

    A rig rests in one pose for much of a recording, and that pose must not count for more.
    """
    small = thumbnails(frames)
    usual = median(small)
    changes = np.stack([distance(frame, usual) for frame in small])
    restless = (np.quantile(changes, 0.5, 0) > RESTLESS).astype(np.uint8)
    block = np.ones((5, 5), np.uint8)
    calm = 1 - cv2.dilate(cv2.morphologyEx(restless, cv2.MORPH_OPEN, block[:3, :3]), block)
    crowds = np.array([cv2.erode(calm * (one > RESTLESS), block).mean() for one in changes])
    crowds -= np.quantile(crowds, 0.3)
    # If nobody ever passes, the bulky changes are a large bob's, and those frames are the best.
    clear = np.flatnonzero(crowds <= (CROWDED / 4 if crowds.max() > CROWDED else np.inf))
    points = (calm * np.clip(changes[clear] - NOISE, 0, 40)).reshape(len(clear), -1)
    products = points @ points.T
    apart = products.diagonal()[:, None] + products.diagonal() - 2 * products
    order, nearest = [0], apart[0].copy()
    while len(order) < len(clear):
        nearest[order[-1]] = -np.inf
        order.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, apart[order[-1]])
    return clear[order]


def background_of(frames: Image, covered: NDArray[np.bool_] | None = None) -> Image:
    """Each pixel's median, over the frames in which it is not `covered` if it has a few."""
    if covered is None:
        return median(frames)
    covered = covered & ((~covered).sum(0) >= 3)
    ordered = np.sort(np.where(covered[..., None], 255, frames), 0, kind="stable")
    middle = (~covered).sum(0) // 2
    return np.asarray(np.take_along_axis(ordered, middle[None, ..., None], 0)[0])


def foregrounds(frames: Image, background: Image) -> Floats:
    """How far each pixel is from the background (n, h, w), less what is usual for that pixel."""
    changes = np.stack([distance(frame, background) for frame in frames])
    usual = median(np.minimum(changes[:VARIED], 255).astype(np.uint8))
    changes -= NOISE / 2 + 1.5 * cv2.dilate(cv2.blur(usual, (3, 3)), np.ones((3, 3))).astype("f")
    return np.asarray(np.maximum(changes, 0, out=changes))


def sample(pictures: Image | Floats, where: Floats) -> Floats:
    """Each picture's values at its own pixels `where` (n, points, 2); 0 outside it."""
    maps = where.astype(np.float32)[:, None]
    found = [
        cv2.remap(picture, at, None, cv2.INTER_LINEAR)[0]
        for picture, at in zip(pictures, maps, strict=True)
    ]
    return np.array(found, np.float32)
