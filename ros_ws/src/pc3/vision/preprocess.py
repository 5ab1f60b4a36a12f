"""Frame -> encoder input. Training and running both come through here."""

import cv2
import numpy as np

from pc3.arrays import Image
from pc3.errors import InputError
from pc3.manifest import View


def preprocess(frame: Image, view: View) -> Image:
    """Crop an RGB or grey frame to the moving region and shrink it by averaging: (h, w, 3)."""
    check_frame(frame, view)
    _, height, width, _ = view.input_shape
    x, y, _, _ = view.crop
    region = frame[y : y + height * view.shrink, x : x + width * view.shrink]
    small = cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA)
    if small.ndim == 2:
        small = cv2.cvtColor(small, cv2.COLOR_GRAY2RGB)
    return np.asarray(small, np.uint8)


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
