import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pc3.control.camera_clock import CameraClock, RoundTrip, too_slow
from pc3.control.history import History
from pc3.control.signals import Command

NOW, MS = 10**18, 10**6


@given(
    st.lists(st.tuples(st.integers(0, 50), st.integers(-10, 10)), max_size=9),
    st.integers(0, 60),
    st.integers(1, 30),
)
def test_the_history_is_the_mean_of_what_was_acting(bundle, commands, start, length):
    history, acting = History(bundle.manifest.actuators, 16), np.zeros(100)
    history.delay = 7
    for stamp, force in commands:
        history.add(Command(stamp, np.array([force], float), None, None, ""))
        acting[stamp + 7 :] = force / 10
    assert history.mean(start, start + length) == pytest.approx(
        acting[start : start + length].mean(), abs=1e-6
    )


@pytest.mark.parametrize("stamp", [0, NOW - 100 * MS, NOW - 900 * MS, NOW + 50 * MS])
def test_an_impossible_stamp_gives_way_to_the_arrival(stamp):
    clock = CameraClock()
    assert (clock(NOW - 60 * MS, NOW), clock.changed) == (NOW - 60 * MS, False)
    assert (clock(stamp, NOW), clock.changed) == (NOW, True)
    assert (clock(NOW - 90 * MS, NOW), clock.changed) == (NOW, False)
    assert (clock(NOW - 5 * MS, NOW), clock.changed) == (NOW - 5 * MS, True)
    assert CameraClock("camera")(stamp, NOW) == stamp


@given(st.integers(-1000, 1000), st.integers(0, 400))
def test_no_offset_of_the_stamps_passes_for_delay(offset, took):
    clock, trip = CameraClock(), RoundTrip()
    for arrival in range(NOW, NOW + 500 * MS, 20 * MS):
        trip.arrived(stamp := clock(arrival - offset * MS, arrival), arrival)
        trip.answered(stamp, arrival + took * MS)
    assert trip.usual == took * MS
    assert bool(too_slow(trip.usual, 0.0235)) == (took > 53)
