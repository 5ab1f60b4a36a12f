import numpy as np
import pytest

from pc3.control.estimator import Estimator
from pc3.control.signals import Command

T = 20_000_000


@pytest.fixture
def film(plant):
    """Frames of the cart being pushed about, and the commands that did it."""
    plant.reset(0)
    frames, commands = [], []
    for step in range(30):
        frames.append(plant.render())
        commands.append(Command(step * T, np.array([10 * np.cos(step / 3)]), None, None, ""))
        plant.advance(commands[-1].action, plant.period)
    return frames, commands


def track(bundle, frames, commands):
    estimator, latents = Estimator(bundle, "cpu"), []
    for step, frame in enumerate(frames):
        latents.append(None if frame is None else estimator.update(frame, step * T))
        if commands:
            estimator.applied(commands[step])
    return latents


def test_predicts_from_the_commands_that_were_applied(bundle, film):
    told, untold = track(bundle, *film), track(bundle, film[0], None)
    assert all(latent.explained for latent in told)
    assert told[9].applied == 8 * T
    surprise = [np.mean([latent.surprise for latent in run[5:]]) for run in (told, untold)]
    assert surprise[0] < 0.75 * surprise[1]


@pytest.mark.parametrize("spoilt", [None, 0, 255])
def test_rides_out_three_frames_that_are_lost_or_spoilt(bundle, film, spoilt):
    frames, commands = film
    clean = track(bundle, frames, commands)
    frames[15:18] = [None if spoilt is None else np.full_like(frames[0], spoilt)] * 3
    latents = track(bundle, frames, commands)
    assert not any(latent.explained for latent in latents[15:18] if latent)
    assert latents[18].explained
    np.testing.assert_allclose(latents[18].state, clean[18].state, atol=0.05)
    assert np.abs(clean[18].state - clean[14].state).max() > 0.3


def test_flags_an_impossible_jump_and_then_starts_afresh(bundle, plant):
    hanging = [plant.render() for _ in range(3)]
    plant.reset(0, "goal")
    latents = track(bundle, hanging + [plant.render() for _ in range(8)], None)
    assert not latents[3].explained
    assert latents[-1].explained


def test_skips_a_frame_out_of_order_and_restarts_after_a_clock_jump(bundle):
    estimator = Estimator(bundle, "cpu")
    steps = [100, 101, 101, 99, 102, 3, 4]
    latents = [estimator.update(bundle.goal, step * T) for step in steps]
    assert [latent is not None for latent in latents] == [1, 1, 0, 0, 1, 1, 1]
