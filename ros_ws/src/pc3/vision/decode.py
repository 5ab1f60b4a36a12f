"""The bytes of a ROS image, raw or compressed -> an RGB or grey array."""

import io
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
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
SENSOR_BITS = 10, 12, 16
ANNEX_B = b"\0\0\1", b"\0\0\0\1"  # how a packet of H.264 or H.265 starts
CODECS = {"264": "h264", "avc": "h264", "265": "hevc", "hevc": "hevc"}  # by part of a label
CODECS |= {"vp9": "vp9", "av1": "libdav1d"}


class BitDepth:
    """Narrows one camera's 16-bit pixels to 8. No message says how many bits its sensor fills.

    `bits` is the fewest that have held every pixel so far, so a dark frame stays dark.
    """

    def __init__(self) -> None:
        self.bits = 0

    def __call__(self, pixels: NDArray[np.uint16]) -> Image:
        needed = max(self.bits, int(pixels.max()).bit_length())
        self.bits = next(bits for bits in SENSOR_BITS if bits >= needed)
        return (pixels >> (self.bits - 8)).astype(np.uint8)


def decode(
    data: bytes,
    encoding: str,
    width: int,
    height: int,
    step: int,
    big_endian: bool = False,
    narrow: BitDepth | None = None,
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
    kind, strides = f"{'>' if big_endian else '<'}u{depth}", (step, pixel, depth)
    pixels: NDArray[Any] = np.ndarray((rows, width, channels), kind, data, 0, strides)
    frame = pixels if depth == 1 else (narrow or BitDepth())(pixels)
    return frame if conversion is None else np.asarray(cv2.cvtColor(frame, conversion), np.uint8)


def video_codec(data: bytes, label: str) -> str | None:
    """FFmpeg's decoder for this payload, if it is a packet of a video and not a picture."""
    codec = next((codec for part, codec in CODECS.items() if part in label.lower()), None)
    return None if codec in ("h264", "hevc") and not bytes(data[:4]).startswith(ANNEX_B) else codec


def check_size(width: int, height: int) -> None:
    """Refuse a picture that is too large."""
    if max(width, height) > MAX_SIDE:
        raise InputError(f"the picture is {width}x{height}; the limit is {MAX_SIDE} a side")


def decompress(
    data: bytes, label: str = "", upright: bool = False, narrow: BitDepth | None = None
) -> Image:
    """Whatever the payload is, since drivers get its `label` wrong. `upright` heeds EXIF."""
    if "compressedDepth" in label or label.startswith(DEPTH):
        raise InputError(f"{label!r:.60} is a depth image; give the colour or grey camera's topic")
    try:
        # Only the header: a few kilobytes can claim to be gigabytes of pixels.
        size = Picture.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "BMP", "WEBP")).size
    except Picture.DecompressionBombError:
        raise InputError(f"the picture is over the limit of {MAX_SIDE} a side") from None
    except (OSError, ValueError):
        if video_codec(data, label):
            raise InputError(
                f"{label!r:.40} is video, which is read only from bags: one lost packet would "
                "smear every frame until the next key frame. Give the camera's raw or JPEG topic"
            ) from None
        raise InputError(f"{len(data)} bytes are not a JPEG or PNG picture") from None
    check_size(*size)
    flags = cv2.IMREAD_COLOR_RGB | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    frame = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_ANYDEPTH)
    if frame is None:
        raise InputError(f"the {size[0]}x{size[1]} picture is cut short or corrupt")
    if frame.dtype == np.uint16:
        return (narrow or BitDepth())(np.asarray(frame, np.uint16))
    if frame.dtype != np.uint8:
        raise InputError(f"the picture's pixels are {frame.dtype}; give 8 or 16 bits")
    return np.asarray(frame, np.uint8)


def as_frame(pixels: Any, what: str, narrow: BitDepth | None = None) -> Image:
    """A user's array, checked to be an RGB or grey picture: (height, width, 3 or 1)."""
    frame = np.atleast_3d(pixels)
    if frame.dtype not in (np.uint8, np.uint16) or frame.shape[2:] not in ((1,), (3,)):
        found = f"{frame.dtype} of shape {np.shape(pixels)}"
        raise InputError(f"{what} must be a uint8 or uint16 picture, RGB or grey, not {found}")
    if min(frame.shape[:2]) < 8:
        raise InputError(f"{what} has the shape {np.shape(pixels)}, too small for a picture")
    check_size(*frame.shape[1::-1])
    return np.ascontiguousarray(frame if frame.dtype == np.uint8 else (narrow or BitDepth())(frame))


def to_jpeg(frame: Image, quality: int) -> bytes:
    colours = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) if frame.shape[2:] == (3,) else frame
    return cv2.imencode(".jpg", colours, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def to_png(frame: Image) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))[1].tobytes()
