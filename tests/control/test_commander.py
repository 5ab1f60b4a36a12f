import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pc3.bundle.manifest import Loop
from pc3.control.adaptation.nudges import PROBE, PULSE, Nudging
from pc3.control.commander import Commander
from pc3.control.safety import reasons as rules
from pc3.control.safety.brake import Brake
from pc3.control.safety.limits import Hardware
from pc3.control.signals import Command, Latent, Plan

T = 20_000_000


def latent(step, state=0.0, explained=True):
    return Latent(step * T, np.full(7, state, np.float32), explained, 0, None)


def plan(step, action=0.5, gain=0.0):
    arrays = np.zeros((21, 7)), np.full((20, 1), action), np.full((20, 1, 7), gain)
    return Plan(step * T, (step + 1) * T, T, *arrays, 1.0, None, 0, 1, "compiled")


def send(commander, step, **kwargs):
    return commander.command(latent(step, **kwargs), step * T)


@pytest.fixture(scope="module")
def unfenced(unbraked):
    return unbraked.manifest


@pytest.fixture
def ready(unfenced):
    commander = Commander(unfenced)
    assert commander.arm(0) == rules.NO_FRAMES
    send(commander, 0)
    assert commander.arm(0) == rules.NO_PLAN
    commander.accept(plan(0), 0)
    command = send(commander, 1)
    assert (command.action, command.reason) == (0, rules.DISARMED)
    return commander


@pytest.fixture(scope="module")
def brake(bundle):
    return Brake(bundle)


@pytest.fixture
def armed(ready):
    assert ready.arm(T) == ""
    return ready


def test_follows_the_newest_plan_that_has_started(armed):
    armed.accept(plan(1, 0.2, gain=-1), 1 * T)
    armed.accept(plan(2, 0.9), 2 * T)  # here before its own latent
    command = send(armed, 2, state=0.01)
    assert command.action == pytest.approx([10 * (0.2 - 0.07)])
    assert (command.latent, command.plan, command.reason) == (2 * T, T, "")


def test_rides_out_three_lost_frames_but_not_four(armed):
    armed.accept(plan(1), 1 * T)
    assert not armed.overdue(5 * T)
    armed.accept(plan(5), 5 * T)
    assert send(armed, 5).action == 5
    armed.accept(plan(9), 9 * T)
    assert armed.overdue(10 * T) == rules.NO_FRAMES
    assert send(armed, 10).action == 0
    assert armed.why_disarmed == rules.STOPPED + rules.NO_FRAMES


def test_a_dead_planner_stops_it(armed):
    assert [send(armed, step).action[0] for step in range(2, 7)] == [5, 5, 5, 0, 0]
    assert armed.why_disarmed == rules.STOPPED + rules.NO_PLAN
    assert armed.late_plans == 3


def test_unexplained_frames_stop_it_and_their_plans_are_not_used(armed):
    for step in range(2, 7):
        armed.accept(plan(step - 1), (step - 1) * T)
        assert send(armed, step, explained=False).action == (5 if step < 6 else 0)
    assert armed.why_disarmed == rules.STOPPED + rules.UNEXPLAINED
    armed.accept(plan(6), 6 * T)
    assert [send(armed, step).reason for step in (7, 8)] == [rules.UNEXPLAINED, rules.NO_PLAN]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("where", ["state", "action", "gain"])
def test_non_finite_input_stops_it_until_it_is_armed_again(armed, where, bad):
    values = {"state": 0.1, "action": 0.5, "gain": 0.1} | {where: bad}
    armed.accept(plan(1, values["action"], values["gain"]), 1 * T)
    command = send(armed, 2, state=values["state"])
    assert (command.action, command.reason) == (0, rules.NOT_FINITE)
    assert armed.arm(2 * T) == rules.NOT_FINITE
    armed.accept(plan(2), 2 * T)
    assert send(armed, 3).action == 0
    assert armed.arm(3 * T) == ""
    assert send(armed, 4).action == 5


def test_a_clock_that_jumps_back_stops_it(armed):
    armed.accept(plan(1), 1 * T)
    assert armed.command(latent(2), -T).action == 0
    assert not armed.armed


def test_a_latent_of_another_size_stops_it(armed):
    assert armed.command(latent(2)._replace(state=np.zeros(5)), 2 * T).action == 0
    assert "another model" in armed.why_disarmed


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.lists(st.tuples(st.integers(-3, 8), *[st.floats(width=32)] * 3), max_size=20))
def test_a_command_is_always_finite_and_within_limits(bundle, brake, events):
    commander, step = Commander(bundle.manifest, brake=brake), 0
    for jump, state, action, gain in events:
        if not commander.driving:
            commander.arm_when_ready()
        commander.accept(plan(step, action, gain), step * T)
        step += jump
        assert abs(send(commander, step, state=state).action[0]) <= 10


def run(commander, actions, first=2):
    forces = []
    for step, action in enumerate(actions, first):
        commander.accept(plan(step - 1, action), (step - 1) * T)
        forces.append(send(commander, step).action[0])
    return forces


def test_slew_is_limited_but_a_stop_goes_straight_to_the_safe_value(unfenced):
    drive = {"kind": "force", "unit": "N", "low": -6, "high": 6, "safe": 1, "slew": 100}
    commander = Commander(unfenced, hardware=Hardware(actuators={"belt": drive}))
    send(commander, 0)
    assert run(commander, [1], first=1) == [1]
    assert commander.arm(T) == ""
    assert run(commander, [-1] * 5 + [np.nan]) == pytest.approx([-1, -3, -5, -6, -6, 1])


def test_three_seconds_at_one_limit_stop_it(armed):
    assert all(run(armed, [2] * 140 + [-2] * 151))
    assert run(armed, [-2], first=293) == [0]
    assert armed.why_disarmed == rules.STOPPED + rules.SATURATED


@pytest.mark.parametrize("jump", [-1000, -2, 8, 1000])
def test_stamps_that_jump_stop_it_at_once(armed, jump):
    armed.accept(plan(jump), T)
    assert armed.command(latent(1 + jump), 2 * T).reason == rules.CLOCK_JUMP
    assert not armed.armed


def test_plans_from_a_slow_link_are_used_while_they_keep_coming(armed):
    for step in range(2, 30):
        armed.accept(plan(max(0, step - 7)), step * T)
        assert send(armed, step).action == 5


def test_an_interlock_stops_it_and_forbids_arming_and_pulses(armed):
    assert armed.nudge(PULSE, T) == "it is armed"
    armed.interlocks["button"] = "pressed"
    assert run(armed, [0.5]) == [0]
    assert armed.arm(2 * T) == armed.nudge(PULSE, 2 * T) == "pressed"
    armed.interlocks.clear()
    assert run(armed, [0.5], first=3) == [0]
    assert armed.nudge(PULSE, 3 * T) == ""
    assert run(armed, [0.5] * 14, first=4) == [3] * 6 + [-3] * 6 + [0] * 2


@given(st.integers(0, 999), st.sampled_from([30, 40, 50, 60]), st.sampled_from([0, 0.1]))
def test_a_probe_leaves_a_free_mass_near_its_start_whatever_the_frames_and_limits(seed, rate, lost):
    rng = np.random.default_rng(seed)
    times = np.arange(4 * rate) / rate + rng.uniform(0, 1e-3, 4 * rate)
    times = times[(rng.random(len(times)) >= lost) | (np.arange(len(times)) % 2 == 0)] - times[0]
    nudging, place, speed = Nudging(PROBE, np.array([-8]), np.array([10])), 0, 0
    for time, gap in zip(times, np.diff(times), strict=False):
        if (force := nudging.action(time, 1 / rate)) is None:
            break
        place, speed = place + gap * (speed + gap * force[0] / 2), speed + gap * force[0]
        assert abs(force[0]) <= 5.6 + 1e-9 and abs(place) < 0.3
    assert force is None and abs(speed) < 0.4


def test_a_camera_that_slows_to_a_third_of_the_rate_stops_it(armed):
    for step in range(4, 40, 3):
        armed.accept(plan(step - 1), (step - 1) * T)
        command = send(armed, step)
    assert command.action == 0 and "gives 16.7 frames a second" in armed.why_disarmed


def test_it_arms_by_itself_only_at_once(unfenced):
    for blind, forces in (50, [0, 5]), (120, [0, 0]):
        commander = Commander(unfenced)
        commander.arm_when_ready()
        for step in range(blind):
            send(commander, step, explained=False)
        assert run(commander, [0.5, 0.5], first=blind) == forces


@pytest.fixture
def moving(bundle, brake):
    """Armed long ago, with the cart in the middle and fast."""
    commander, state = Commander(bundle.manifest, brake=brake), bundle.samples[0].copy()
    commander.arm_when_ready()
    send(commander, 0)
    assert run(commander, [1] * 40, first=1)[::13] == pytest.approx([3.5, 3.5, 8.27, 10], abs=0.01)
    state[3:6] = 0.8 * np.array(bundle.manifest.region.normals[0])
    commander.command(latent(41)._replace(state=state), 41 * T)
    return commander


@pytest.mark.parametrize("jitter", [0, 0.4])
def test_a_silent_camera_brakes_it_for_a_bounded_time(moving, jitter):
    now, commands = 46 * T, []
    while moving.driving:
        commands.append(moving.stop(now, moving.overdue(now), now))
        assert not moving.armed and moving.arm(now)
        now = round(moving.deadline + jitter * T)
    *braking, last = commands
    assert 3 < len(braking) <= 30 and {command.reason for command in braking} == {rules.BRAKING}
    assert len({np.sign(command.action[0]) for command in braking}) == 1
    assert (last.action, last.reason) == (0, moving.stopped)


@pytest.mark.parametrize("how", ["interlock", "disarm", "exit", "no answer", "clock"])
def test_nothing_else_waits_for_the_braking(moving, how):
    assert moving.stop(46 * T, rules.NO_FRAMES, 46 * T).action
    moving.interlocks.update({"button": rules.EMERGENCY} if how == "interlock" else {})
    command = {
        "disarm": lambda: moving.disarm(47 * T),
        "exit": lambda: moving.stop(47 * T, "the command node was interrupted"),
        "no answer": lambda: moving.command(latent(47)._replace(fault=rules.NO_ANSWER), 47 * T),
        "clock": lambda: moving.stop(47 * T, rules.NO_FRAMES, 0),
    }.get(how, lambda: send(moving, 47))()
    assert command.action == 0 and not moving.driving


def test_a_collector_drives_only_with_no_model_and_its_fault_stops_for_good(bundle, armed):
    def request(step, action=20.0, fault=""):
        return Command(step * T, np.array([action]), None, None, fault), step * T

    assert armed.direct(*request(2)).reason == rules.ANOTHER_MODEL
    commander = Commander(Loop(period=0.02, actuators=bundle.manifest.actuators))
    assert commander.direct(*request(0)).action == 0
    assert commander.arm(0) == ""
    assert commander.direct(*request(1)).action == 10
    assert commander.direct(*request(2, fault="hidden")).action == 0
    assert commander.direct(*request(3)).reason == rules.STOPPED + "hidden"
    assert commander.direct(*request(4, np.nan)).reason == rules.NOT_FINITE
