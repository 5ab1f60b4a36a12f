"""Frame -> encoder input. Training and running both come through here."""

import numpy as np
from numpy.typing import NDArray

from pc3.arrays import Image
from pc3.errors import InputError
from pc3.jit import kernel
from pc3.manifest import View


def preprocess(frame: Image, view: View, out: Image | None = None) -> Image:
    """Crop an RGB or grey frame to the moving region and shrink it by averaging: (h, w, 3)."""
    check_frame(frame, view)
    if out is None:
        out = np.empty(view.input_shape[1:], np.uint8)
    rows = np.ascontiguousarray(frame).reshape(view.height, -1)
    rows.flags.writeable = False  # or a read-only frame would need compiling for, mid-run
    sums = np.empty(rows.shape[1], np.uint32)
    _shrink(rows, rows.shape[1] // view.width, *view.crop[:2], view.shrink, sums, out)
    return out


def check_frame(frame: Image, view: View) -> None:
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        kind = getattr(frame, "dtype", type(frame).__name__)
        raise InputError(f"a frame must be a uint8 array, not {kind}")
    if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"a frame must be (height, width, 3) or grey, not {frame.shape}")
    if frame.shape[:2] != (view.height, view.width):
        raise InputError(
            f"the frame is {frame.shape[1]}x{frame.shape[0]}, "
            f"but the model was trained on {view.width}x{view.height}"
        )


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
