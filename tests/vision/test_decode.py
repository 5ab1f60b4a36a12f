import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pc3 import InputError
from pc3.vision.decode import ENCODINGS, decode, decompress, to_jpeg

R, G, B = COLOUR = 200, 120, 40
Y, U, V = 132, 81, 169  # the same, by BT.601 in video range
W, H = 8, 6


def wide(values, order="<"):
    return (257 * np.array(values) - 1).astype(f"{order}u2")  # the two bytes differ


TILES = {  # each written from the encoding's definition, and repeated over the picture
    "rgb8": [[R, G, B]],
    "bgr8": [[B, G, R]],
    "8UC3": [[B, G, R]],
    "rgba8": [[R, G, B, 9]],
    "bgra8": [[B, G, R, 9]],
    **dict.fromkeys(["yuv422", "uyvy"], ((U, Y, V, Y),)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], ((Y, U, Y, V),)),
    **{
        f"bayer_{pattern}{bits}": np.reshape([COLOUR["rgb".index(c)] for c in pattern], (2, 2))
        for pattern in ("rggb", "bggr", "gbrg", "grbg")
        for bits in (8, 16)
    },
    **dict.fromkeys(["mono8", "8UC1", "mono16"], ((G,),)),
}


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", [*TILES, "nv12", "nv21"])
def test_every_encoding_gives_the_colour(encoding, padding, big_endian):
    if encoding.startswith("nv"):
        chroma = np.tile([U, V] if encoding == "nv12" else [V, U], (H // 2, W // 2))
        rows = np.vstack([np.full((H, W), Y), chroma])
    else:
        rows = np.tile(TILES[encoding], (H, W))[:H, : W * ENCODINGS[encoding].channels]
    rows = (
        wide(rows, "<>"[big_endian]).view(np.uint8) if encoding.endswith("16") else np.uint8(rows)
    )
    rows = np.pad(rows, ((0, 0), (0, padding)))
    frame = decode(rows.tobytes(), encoding, W, H, rows.shape[1], big_endian)
    assert frame.shape[:2] == (H, W)
    slack = 2 if "y" in encoding[:2] or "nv" in encoding else 0
    assert abs(frame.astype(int) - (COLOUR if frame.shape[2] == 3 else G)).max() <= slack


@settings(max_examples=1000)
@given(
    st.sampled_from([*ENCODINGS, "16UC1", ""]),
    *[st.integers(0, 6)] * 2,
    st.integers(0, 26),
    st.sampled_from([1, 1.5]),
    st.sampled_from([0, 0, 0, -1, 1]),
)
def test_any_header_gives_a_frame_of_that_size_or_a_message(
    encoding, width, height, step, rows, extra
):
    try:
        frame = decode(
            bytes(max(0, step * int(rows * height) + extra)), encoding, width, height, step
        )
    except InputError as error:
        assert encoding in str(error)
    else:
        assert frame.shape[:2] == (height, width)


def test_depth_is_refused_by_name():
    with pytest.raises(InputError, match="32FC1 is a depth image"):
        decode(bytes(4), "32FC1", 1, 1, 4)
    with pytest.raises(InputError, match="is a depth image"):
        decompress(PNG, "16UC1; compressedDepth png")


FLAT = np.full((16, 24, 3), COLOUR, np.uint8)
PNG = cv2.imencode(".png", FLAT[..., ::-1])[1].tobytes()


@pytest.mark.parametrize("label", ["", "jpeg", "png", "rgb8; jpeg compressed bgr8"])
@pytest.mark.parametrize("data", [PNG, to_jpeg(FLAT, 95)], ids=["png", "jpeg"])
def test_the_payload_is_trusted_over_its_label(data, label):
    assert abs(decompress(data, label).astype(int) - FLAT).max() <= 2


@settings(max_examples=500)
@given(st.sampled_from([PNG, to_jpeg(FLAT, 50)]), st.floats(0, 1), st.binary(max_size=4))
def test_any_damage_gives_a_picture_or_a_message(data, place, noise):
    cut = int(place * len(data))
    try:
        frame = decompress(data[:cut] + noise + (data[cut + len(noise) :] if noise else b""))
    except InputError as error:
        assert "picture" in str(error)
    else:
        assert (frame.dtype, frame.shape[2]) == (np.uint8, 3)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [5000, 10_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    header = b"IHDR" + struct.pack(">II", side, side) + PNG[24:29]
    with pytest.raises(InputError, match="limit"):
        decompress(PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:])


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_png_of_a_sensors_own_bits_fills_the_range(bits):
    grey = np.full((H, W), 200 << (bits - 8), np.uint16)
    assert (decompress(cv2.imencode(".png", grey)[1].tobytes()) == 200).all()


def test_live_video_is_refused_by_name():
    with pytest.raises(InputError, match="'h264' is video, which is read only from bags"):
        decompress(b"\0\0\0\1g", "h264")
