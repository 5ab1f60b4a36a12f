import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pc3.support.errors import InputError
from pc3.training.data.dataset import Sightings
from pc3.training.export.calibrate import region_walls


def cart_and_pole(rng, x, angle):
    """Neither part is the cart: each has its own share of the pole."""
    poses = np.column_stack([x, 40 * np.sin(angle), -40 * np.cos(angle)])
    centres = np.stack([[150, 100] + poses @ [[1, 0], [k, 0], [0, k]] for k in (0.2, 0.9)], 1)
    mixing = np.linalg.qr(rng.normal(size=(3, 3)))[0] / 30
    return Sightings(torch.tensor(poses @ mixing), None, torch.tensor(centres), None)


@given(st.integers(0, 2**32))
def test_a_region_s_walls_keep_the_whole_cart_in_whatever_the_pole_does(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-70, 70, 2000)
    seen = cart_and_pole(rng, x, rng.uniform(0, 2 * np.pi, 2000))
    found = region_walls(seen, (100, 90, 100, 20), [28, 12])
    for walls, bound in zip(found, (27, 36), strict=True):
        outside = (seen.code.numpy() @ np.transpose(walls.normals) > walls.offsets).any(1)
        assert outside[abs(x) > bound + 3].all() and not outside[abs(x) < bound - 3].any()
    with pytest.raises(InputError, match="no part of the rig keeps to the region"):
        region_walls(seen, (0, 0, 40, 20))
