import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pc3.collect.excitation import pulse, pushes
from pc3.collect.identification import Commands, fit_response


def random_commands(rng, count=1):
    times = np.cumsum(rng.uniform(0.01, 0.2, 200))
    return times, rng.uniform(-1, 1, (200, count))


def simulate(times, actions, step=1e-4):
    clock = np.arange(0, times[-1], step)
    held = np.vstack([0 * actions[:1], actions])[np.searchsorted(times, clock, "right")]
    speeds = step * held.cumsum(0)
    return clock, speeds, step * speeds.cumsum(0)


@given(st.integers(0, 2**32))
def test_integrals_are_those_of_a_pushed_mass(seed):
    times, actions = random_commands(np.random.default_rng(seed), 2)
    clock, speeds, positions = (x[::997] for x in simulate(times[:40], actions[:40]))
    once, twice = Commands(times, actions).integrals(clock)
    np.testing.assert_allclose(once, speeds, atol=2e-3)
    np.testing.assert_allclose(twice, positions, atol=1e-2)


@given(st.integers(0, 2**32), st.integers(0, 20), st.sampled_from([-30, 5]))
def test_the_delay_and_the_gain_are_found_through_noise(seed, hundredths, gain):
    rng = np.random.default_rng(seed)
    times, actions = random_commands(rng)
    clock, _, positions = simulate(times, actions, 1e-3)
    frames = np.arange(1, times[-1] - 1, 1 / 30)
    seen = gain * np.interp(frames - hundredths / 100, clock, positions[:, 0])
    seen += rng.normal(0, 1e-3, len(seen))
    index, ones = np.arange(len(frames) - 4)[:, None] + [0, 2, 4], np.ones((len(frames) - 4, 1))
    found = fit_response(
        frames[index], seen[index, None], ones, ones, Commands(times, actions), np.arange(30) / 100
    )
    assert found.delay == hundredths / 100
    assert abs(found.gains.item() / gain - 1) < 0.05


@given(st.floats(0.005, 0.1))
def test_a_pulse_leaves_a_free_mass_where_it_was(period):
    speeds = np.cumsum(list(pulse(np.ones(1), period)))
    assert speeds[-1] == speeds.sum() == 0 < speeds.max()


@given(st.integers(0, 2**32), st.floats(-1, -0.2))
def test_pushes_keep_to_their_limits_and_cancel(seed, low):
    source = pushes(np.array([[low], [1]]), 0.02, np.random.default_rng(seed))
    actions = np.array([next(source) for _ in range(3000)])
    assert (actions.min(), actions.max()) == (low, 1)
    assert abs(0.02 * actions.cumsum()).max() < 1.4
