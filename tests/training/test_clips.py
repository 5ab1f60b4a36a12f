import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pc3.training.data.clips import windows


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1), st.integers(1, 6))
def test_windows_stay_inside_the_chosen_clips(clips, size):
    expected, first = [], 0
    for length, chosen in clips:
        if chosen:
            expected += [list(range(i, i + size)) for i in range(first, first + length - size + 1)]
        first += length
    lengths, chosen = map(np.array, zip(*clips, strict=True))
    assert windows(lengths, size, chosen).tolist() == expected
