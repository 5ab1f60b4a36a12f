"""Frame -> encoder input. Training and running both come through here."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.bundle.manifest import View
from pc3.runtime.jit import kernel
from pc3.support.arrays import Image
from pc3.support.errors import InputError

FEWEST_PIXELS, MOST_PIXELS = 28_000, 140_000


def preprocess(frame: Image, view: View, out: Image | None = None) -> Image:
    """Crop an RGB or grey frame to the moving region and shrink it by averaging: (h, w, 3)."""
    if out is None:
        out = np.empty(view.input_shape[1:], np.uint8)
    return shrink(resized(frame, view), *view.crop[:2], view.shrink, out)


def resized(frame: Image, view: View) -> Image:
    """The frame at the size that the model was trained on."""
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        kind = getattr(frame, "dtype", type(frame).__name__)
        raise InputError(f"a frame must be a uint8 array, not {kind}")
    if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"a frame must be (height, width, 3) or grey, not {frame.shape}")
    if frame.shape[:2] == (view.height, view.width):
        return frame
    view.check_size(frame.shape[1], frame.shape[0])
    # OpenCV's area averaging is only fast when it halves, which is what INTER_LINEAR then does.
    while frame.shape[0] > 2 * view.height:
        frame = np.asarray(cv2.resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2)))
    return np.asarray(cv2.resize(frame, (view.width, view.height)))


def in_colour(frame: Image, view: View) -> Image:
    """`resized`, with three channels."""
    frame = resized(frame, view)
    return frame if frame.shape[2:] == (3,) else np.asarray(cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB))


def working_view(width: int, height: int) -> View:
    """The whole picture, scaled by a whole factor to the size that the vision is made for."""
    if width * height < FEWEST_PIXELS:
        factor = math.ceil(math.sqrt(FEWEST_PIXELS / (width * height)))
        width, height = width * factor, height * factor
    factor = math.ceil(math.sqrt(width * height / MOST_PIXELS))
    width, height = round(width / factor), round(height / factor)
    return View(width=width, height=height, crop=(0, 0, width, height), shrink=1, fine=True)


def shrink(frame: Image, x: int, y: int, factor: int, out: Image) -> Image:
    """Fill `out` with the means of square blocks of `frame`, from (x, y) on."""
    rows = np.ascontiguousarray(frame).reshape(len(frame), -1)
    rows.flags.writeable = False  # or a read-only frame would need compiling for, mid-run
    sums = np.empty(rows.shape[1], np.uint32)
    _shrink(rows, rows.shape[1] // frame.shape[1], x, y, factor, sums, out)
    return out


@kernel
def _shrink(
    rows: Image, channels: int, x: int, y: int, shrink: int, sums: NDArray[np.uint32], out: Image
) -> None:
    """Rounded means of square blocks of `rows` (height, width * channels), from (x, y) on."""
    height, width, _ = out.shape
    length, block = width * shrink * channels, shrink * channels
    scale, green = np.float32(1 / shrink**2), min(1, channels - 1)
    for i in range(height):
        for j in range(length):
            sums[j] = 0
        for k in range(shrink):
            row = rows[y + i * shrink + k, x * channels :]
            for j in range(length):
                sums[j] += row[j]
        for j in range(width):
            r = g = b = np.int64(0)
            for k in range(shrink):
                at = np.uintp(j * block + k * channels)
                r += sums[at]
                g += sums[at + np.uintp(green)]
                b += sums[at + np.uintp(2 * green)]
            for c, total in enumerate((r, g, b)):
                out[i, j, c] = np.uint8(np.float32(total) * scale + np.float32(0.5))
