import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pc3 import InputError
from pc3.vision.decode import ENCODINGS, decode


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "rgba8", "bgra8"])
def test_channel_order_and_row_padding(encoding, padding):
    rgba = np.random.default_rng(0).integers(256, size=(4, 6, 4), dtype=np.uint8)
    rows = rgba[..., ["rgba".index(letter) for letter in encoding[:-1]]].reshape(4, -1)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    np.testing.assert_array_equal(
        decode(rows.tobytes(), encoding, 6, 4, rows.shape[1]), rgba[..., :3]
    )


@given(
    st.sampled_from([*ENCODINGS, "16UC1", ""]),
    *[st.integers(0, 5)] * 2,
    st.integers(0, 20),
    st.integers(-1, 1),
)
def test_any_header_gives_a_frame_of_that_size_or_a_message(encoding, width, height, step, extra):
    try:
        frame = decode(bytes(max(0, step * height + extra)), encoding, width, height, step)
    except InputError as error:
        assert encoding in str(error)
    else:
        assert frame.shape[:2] == (height, width)
        assert extra == 0
