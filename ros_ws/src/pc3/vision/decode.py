"""The bytes of a ROS image, raw or compressed -> an RGB or grey array."""

import io
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image as Picture

from pc3.bundle.manifest import MAX_SIDE
from pc3.support.arrays import Image
from pc3.support.errors import InputError


class Encoding(NamedTuple):
    channels: int
    conversion: int | None = None  # to RGB
    depth: int = 1  # bytes a channel
    rows: float = 1  # of data, for each of the picture
    block: tuple[int, int] = (1, 1)  # the width and height are multiples of this


_UYVY = Encoding(2, cv2.COLOR_YUV2RGB_UYVY, block=(2, 1))
_YUYV = Encoding(2, cv2.COLOR_YUV2RGB_YUY2, block=(2, 1))
ENCODINGS = {
    "rgb8": Encoding(3),
    "bgr8": Encoding(3, cv2.COLOR_BGR2RGB),
    "rgba8": Encoding(4, cv2.COLOR_RGBA2RGB),
    "bgra8": Encoding(4, cv2.COLOR_BGRA2RGB),
    "mono8": Encoding(1),
    "mono16": Encoding(1, depth=2),
    "8UC1": Encoding(1),
    "8UC3": Encoding(3, cv2.COLOR_BGR2RGB),  # OpenCV's name, so OpenCV's order
    "yuv422": _UYVY,
    "uyvy": _UYVY,
    "yuv422_yuy2": _YUYV,
    "yuyv": _YUYV,
    "nv12": Encoding(1, cv2.COLOR_YUV2RGB_NV12, rows=1.5, block=(2, 2)),
    "nv21": Encoding(1, cv2.COLOR_YUV2RGB_NV21, rows=1.5, block=(2, 2)),
} | {
    # OpenCV's four-letter names are ROS's. Its two-letter ones start a row and a column in.
    f"bayer_{pattern}{8 * depth}": Encoding(
        1, getattr(cv2, f"COLOR_Bayer{pattern.upper()}2RGB"), depth
    )
    for pattern in ("rggb", "bggr", "gbrg", "grbg")
    for depth in (1, 2)
}
DEPTH = ("16UC1", "32FC1")


def decode(
    data: bytes, encoding: str, width: int, height: int, step: int, big_endian: bool = False
) -> Image:
    """`step` is the bytes from one row to the next, which may include padding."""
    if encoding in DEPTH:
        raise InputError(f"{encoding} is a depth image; give the colour or grey camera's topic")
    if encoding not in ENCODINGS:
        raise InputError(f"cannot read {encoding!r:.40} images; give {', '.join(ENCODINGS)}")
    channels, conversion, depth, rows, (across, down) = ENCODINGS[encoding]
    rows, pixel = int(rows * height), channels * depth
    ragged = width % across or height % down or step < width * pixel
    if not width * height or ragged or len(data) != step * rows:
        raise InputError(
            f"{len(data)} bytes in rows of {step} are not a {width}x{height} {encoding} image"
        )
    highest = 0 if big_endian else depth - 1  # only the most significant byte is kept
    frame = np.ndarray((rows, width, channels), np.uint8, data, highest, (step, pixel, depth))
    return frame if conversion is None else np.asarray(cv2.cvtColor(frame, conversion), np.uint8)


def decompress(data: bytes, label: str = "", upright: bool = False) -> Image:
    """Whatever the payload is, since drivers get its `label` wrong. `upright` heeds EXIF."""
    if "compressedDepth" in label or label.startswith(DEPTH):
        raise InputError(f"{label!r:.60} is a depth image; give the colour or grey camera's topic")
    try:
        # Only the header: a few kilobytes can claim to be gigabytes of pixels.
        size = Picture.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "BMP", "WEBP")).size
    except Picture.DecompressionBombError:
        raise InputError(f"the picture is over the limit of {MAX_SIDE} a side") from None
    except (OSError, ValueError):
        raise InputError(f"{len(data)} bytes are not a JPEG or PNG picture") from None
    if max(size) > MAX_SIDE:
        raise InputError(f"the picture is {size[0]}x{size[1]}; the limit is {MAX_SIDE} a side")
    flags = cv2.IMREAD_COLOR_RGB | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    frame = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if frame is None:
        raise InputError(f"the {size[0]}x{size[1]} picture is cut short or corrupt")
    return np.asarray(frame, np.uint8)


def to_jpeg(frame: Image, quality: int) -> bytes:
    colours = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) if frame.shape[2:] == (3,) else frame
    return cv2.imencode(".jpg", colours, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def to_png(frame: Image) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))[1].tobytes()
