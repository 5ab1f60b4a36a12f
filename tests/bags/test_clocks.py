"""Each way in which a recorder's times go wrong, against the times that were true."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pc3 import InputError
from pc3.bags.clocks import Times, on_one_clock, usual_period, without_pauses

FRAMES, COMMANDS = np.arange(0, 40, 1 / 30), np.arange(0.004, 40, 0.02)
NONE = Times(np.zeros(0), np.zeros(0))


def bare(logged):
    return Times(logged, logged * np.nan)


def bunched(times, size):
    number = np.arange(len(times))
    last = np.minimum(number // size * size + size - 1, len(times) - 1)
    return times[last] + 2e-4 * (number % size)


def stalled(times):
    """The recorder waits for its disk for 0.4 s in every 5."""
    return np.where(times % 5 > 4.6, times // 5 * 5 + 5 + 1e-3 * (times % 5 - 4.6), times)


def share_right(frames, commands, ticks=NONE, trust="auto", within=0.004):
    """Of frames that are known, and as far from the next frame and command as they really were."""
    taken, given = without_pauses(*on_one_clock(frames, commands, ticks, trust))
    assert usual_period(taken) == pytest.approx(1 / 30, rel=0.002)
    after = np.minimum(COMMANDS.searchsorted(FRAMES), len(COMMANDS) - 1)
    errors = (given[after] - taken) - (COMMANDS[after] - FRAMES)
    return (np.maximum(abs(errors[1:]), abs(np.diff(taken) - 1 / 30)) < within).mean()


@given(st.floats(-2e9, 2e9), st.integers(1, 8), st.booleans())
def test_no_offset_of_the_stamps_and_no_bunching_moves_a_frame(offset, size, stamped):
    stamps = FRAMES + (offset if stamped else np.nan)
    assert share_right(Times(bunched(FRAMES, size), stamps), bare(COMMANDS)) > 0.98


@pytest.mark.parametrize("stamped", [False, True])
@pytest.mark.parametrize("spoil", [stalled, lambda times: bunched(times, 5)])
def test_commands_that_were_logged_late_are_put_back(spoil, stamped):
    commands = Times(spoil(COMMANDS), COMMANDS + (0 if stamped else np.nan))
    assert share_right(Times(spoil(FRAMES), FRAMES), commands, within=0.018) > 0.98


def test_commands_with_no_rate_of_their_own_stay_where_they_were_logged():
    sent = np.random.default_rng(0).exponential(0.05, 800).cumsum()
    assert (on_one_clock(Times(FRAMES, FRAMES), bare(sent), NONE)[1] == sent).all()


@given(st.floats(3, 37), st.sampled_from([-1.7e9, -3600, -20, -1, -0.2, 0.2, 5, 1.7e9]), st.data())
def test_a_step_of_either_clock_costs_only_a_few_frames(when, size, data):
    def step(times):
        return times + size * (times > when)

    log, camera = data.draw(st.sampled_from([(step, step), (step, np.copy), (np.copy, step)]))
    assert share_right(Times(log(FRAMES), camera(FRAMES)), bare(log(COMMANDS))) > 0.96


def test_times_that_came_twice_are_not_used_if_the_commands_do_not_show_the_step():
    logged = FRAMES - 5 * (FRAMES >= 20)
    taken, _ = on_one_clock(Times(logged, logged), bare(np.array([0, 9, 18.0, 19, 30])), NONE)
    assert (np.isnan(taken) == ((FRAMES > 14.999) & (FRAMES < 24.99))).mean() > 0.995


def test_stretches_that_were_sorted_into_each_other_are_left_out(caplog):
    logged, sent = (np.sort(times - 5.013 * (times >= 20)) for times in (FRAMES, COMMANDS))
    taken, _ = on_one_clock(Times(logged, logged), bare(sent), NONE)
    assert np.isnan(taken[(logged > 15) & (logged < 20)]).all()
    assert np.isfinite(taken[(logged < 14) | (logged > 21)]).all()
    assert "sorted after its clock was set back" in caplog.text


@pytest.mark.parametrize(
    "wall", [lambda t: 2 * t, lambda t: t / 3, lambda t: 1.5 * t + np.sin(t) + 30 * (t > 9)]
)
def test_a_simulators_time_is_taken_from_its_clock(wall):
    ticks = np.arange(0, 40.01, 0.005)
    frames, commands = Times(wall(FRAMES), FRAMES + 5), bare(wall(COMMANDS))
    assert share_right(frames, commands, Times(wall(ticks), ticks + 5)) > 0.98


def test_with_no_clock_the_user_must_say_whose_seconds_are_true():
    slow = Times(2 * FRAMES, FRAMES), bare(2 * COMMANDS)
    with pytest.raises(InputError, match=r"0\.50 times the speed.*--stamps camera"):
        share_right(*slow)
    assert share_right(*slow, trust="camera") > 0.98
    assert share_right(Times(FRAMES, FRAMES / 2), bare(COMMANDS), trust="arrival") > 0.98


@pytest.mark.parametrize(
    "stamps",
    [0 * FRAMES, FRAMES / 1000, FRAMES // 1, np.random.default_rng(0).permutation(FRAMES)],
    ids=["stuck", "wrong unit", "whole seconds", "random"],
)
def test_nonsense_stamps_give_way_to_the_log(stamps):
    assert share_right(Times(FRAMES, stamps), bare(COMMANDS)) > 0.98


@pytest.mark.parametrize(("fast", "rate"), [(10, 15), (30, 30)])
def test_the_rate_is_the_one_that_lasted_longest(fast, rate):
    times = FRAMES + np.random.default_rng(0).normal(0, 5e-4, len(FRAMES))
    kept = (fast > FRAMES) | (np.arange(len(FRAMES)) % 2 == 0)
    assert 1 / usual_period(times[kept]) == pytest.approx(rate, abs=0.03)


def test_lost_frames_do_not_pass_for_a_slower_camera():
    kept = np.random.default_rng(0).random(len(FRAMES)) > 0.3
    assert 1 / usual_period(FRAMES[kept]) == pytest.approx(30)


@given(st.data())
def test_any_times_give_a_time_for_each_or_a_message(data):
    def times(least):
        values = st.sampled_from([0, 0.03, 0.06, 1, -5, 1e9]) | st.floats(-9, 9)
        pairs = data.draw(st.lists(st.tuples(values, values | st.just(np.nan)), min_size=least))
        return Times(*np.reshape(pairs, (-1, 2)).T.astype(float))

    frames, commands, trust = times(20), times(1), data.draw(st.sampled_from(["auto", "camera"]))
    try:
        taken, sent = without_pauses(*on_one_clock(frames, commands, times(0), trust))
    except InputError as error:
        assert "--stamps" in str(error)
    else:
        assert (len(taken), len(sent)) == (len(frames.logged), len(commands.logged))
