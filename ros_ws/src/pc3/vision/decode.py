"""The bytes of a ROS image -> an RGB or grey array."""

import cv2
import numpy as np

from pc3.arrays import Image
from pc3.errors import InputError

ENCODINGS = {  # bytes a pixel, and the conversion to RGB
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, None),
}


def decode(data: bytes, encoding: str, width: int, height: int, step: int) -> Image:
    """`step` is the bytes from one row to the next, which may include padding."""
    if encoding not in ENCODINGS:
        raise InputError(f"cannot read {encoding!r} images; give {', '.join(ENCODINGS)}")
    channels, conversion = ENCODINGS[encoding]
    if not width * height or step < width * channels or len(data) != step * height:
        raise InputError(
            f"{len(data)} bytes in rows of {step} are not a {width}x{height} {encoding} image"
        )
    frame = np.ndarray((height, width, channels), np.uint8, data, strides=(step, channels, 1))
    return frame if conversion is None else np.asarray(cv2.cvtColor(frame, conversion), np.uint8)
