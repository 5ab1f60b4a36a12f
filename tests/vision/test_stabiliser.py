import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import View
from pc3.vision.preprocess import preprocess
from pc3.vision.stabiliser import Stabiliser, open_stabiliser, view_shift


@pytest.fixture(scope="module", params=["shipped", "format 1"])
def bundle(request, format1):
    return Bundle.load("cartpole" if request.param == "shipped" else format1 / "cartpole")


@given(st.floats(0.55, 1.15), st.floats(0, 0.1), st.floats(-0.05, 0.05), *[st.floats(-7, 7)] * 2)
def test_light_and_a_knock_are_undone(bundle, gain, flicker, tint, dx, dy):
    view, stabiliser = bundle.manifest.view, open_stabiliser(bundle.manifest.view, bundle.reference)
    moved = cv2.warpAffine(
        bundle.reference, np.array([[1, 0, dx], [0, 1, dy]]), (320, 240), borderMode=1
    )
    light = (
        gain * (1 + flicker * np.sin(np.arange(240) / 25))[:, None, None] * [1 + tint, 1, 1 - tint]
    )
    found = stabiliser(np.clip(moved * light, 0, 255).astype(np.uint8))
    scale = view.shrink / 4  # both kinds are compared in squares of 4 pixels
    errors = found - preprocess(bundle.reference, view)
    errors = abs(cv2.resize(errors, None, None, scale, scale, cv2.INTER_AREA))
    assert errors.mean() < 3
    assert not stabiliser.lost
    assert view_shift(view, stabiliser.warp) * 320 == pytest.approx(np.hypot(dx, dy), abs=1.5)


def test_a_view_that_moved_too_far_is_lost_and_not_followed(bundle):
    stabiliser = open_stabiliser(bundle.manifest.view, bundle.reference)
    stabiliser(np.roll(bundle.reference, 70 if bundle.manifest.view.fine else 30, 1))
    assert stabiliser.lost
    assert stabiliser.warp is None


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_plain_scene_is_left_as_it_is(level):
    view = View(width=48, height=48, crop=(0, 0, 48, 48), shrink=1)
    goal, frame = np.full((2, 48, 48, 3), level, np.uint8)
    goal[5:24, 23:26] = frame[23:26, 5:24] = 255 - level if level != 128 else 0
    stabiliser = Stabiliser(view, goal)
    np.testing.assert_allclose(stabiliser(frame), frame, atol=0.5)
    assert not stabiliser.lost
