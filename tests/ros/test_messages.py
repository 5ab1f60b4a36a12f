import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message

from pc3 import InputError
from pc3.control.signals import Command, Latent, Plan
from pc3.messages import read_image
from pc3_ros.common.topics import APPLIED, LATENT, PLAN, writer


def wire(message):
    return deserialize_message(serialize_message(message), type(message))


@given(st.integers(0, 2 * 10**18), st.integers(1, 9), st.integers(1, 3), st.integers(2, 6))
def test_signals_cross_the_wire_exactly(stamp, n, m, horizon):
    def draw(*shape):
        return np.random.default_rng(stamp).standard_normal(shape, np.float32)

    arrays = draw(horizon + 1, n), draw(horizon, m), draw(horizon, m, n)
    for channel, signal in [
        (LATENT, Latent(stamp, draw(n), True, 0.1, stamp - 1)),
        (PLAN, Plan(stamp, stamp + 7, 333_333_333, *arrays, 1.5, None, 4, 2, "compiled")),
        (APPLIED, Command(stamp, draw(m).astype(float), stamp, None, 'a "reason"')),
    ]:
        np.testing.assert_equal(tuple(channel.read(wire(channel.write(signal)))), tuple(signal))


def test_a_frame_crosses_the_wire_exactly(bundle):
    np.testing.assert_equal(read_image(wire(writer.image(bundle.goal, 5))), (bundle.goal, 5))


@pytest.mark.parametrize("channel", [LATENT, PLAN, APPLIED], ids=lambda channel: channel.topic)
@pytest.mark.parametrize("frame_id", ["", "base_link", "[1]", "{}"])
def test_someone_elses_message_is_refused(channel, frame_id):
    message = channel.message()
    message.header.frame_id = frame_id
    with pytest.raises(InputError, match="not a PC3"):
        channel.read(message)
