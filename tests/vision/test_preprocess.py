import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pc3.bundle.manifest import View
from pc3.vision.preprocess import preprocess


@given(st.integers(1, 20), st.integers(0, 30), st.integers(0, 30), st.booleans(), st.booleans())
def test_equals_block_means(shrink, x, y, grey, flipped):
    view = View(width=80, height=60, crop=(x, y, 50, 30), shrink=shrink)
    frame = np.random.default_rng(x).integers(256, size=(60, 80, 1 if grey else 3), dtype=np.uint8)
    frame = frame[::-1] if flipped else frame
    h, w = 30 // shrink, 50 // shrink
    blocks = frame[y : y + h * shrink, x : x + w * shrink].reshape(h, shrink, w, shrink, -1)
    small = preprocess(frame.squeeze(), view)
    assert small.shape == (h, w, 3)
    assert np.abs(small - blocks.mean((1, 3))).max() <= 0.501
    assert frame.flags.writeable
