"""One episode of each awkward condition, and the faults that only the frames show."""

from contextlib import closing
from functools import partial

import cv2
import numpy as np
import pytest

from benchmarks.conditions import conditions, disturbed_rig
from benchmarks.drive_faults import Bench, incident
from pc3 import Controller
from pc3.analysis.evaluate import episode, evaluate
from pc3.bundle.bundle import Bundle
from pc3.control.safety import reasons
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.rig_file import load_rig
from pc3.testing import assert_replays

RIGS = ["pendulum", "cartpole"]


def outcome(name, model=None, delay=None, **disturbances):
    rig = disturbed_rig(name, **disturbances, delay=delay or 0)
    rig = rig.model_copy(update={"success": rig.success.model_copy(update={"until": 5.5})})
    make = partial(Controller, device="cpu", backend="compiled", delay=delay)
    return evaluate(rig, Bundle.load(model or name), [600], make)[0]


@pytest.mark.parametrize("condition", conditions("cartpole"))
@pytest.mark.parametrize("rig", RIGS)
def test_swings_up_and_holds(rig, condition):
    assert outcome(rig, **conditions(rig)[condition]).success


def test_a_delay_that_is_not_allowed_for_defeats_it(controller_for):
    with closing(MujocoPlant(disturbed_rig("cartpole", delay=0.1))) as plant:
        truths = list(episode(plant, controller_for("cartpole"), 600, 5))
    assert not all(truth.in_goal for truth in truths[-50:])
    assert outcome("cartpole", delay=0.1).success


def test_the_first_released_bundle_still_controls(first_release):
    assert outcome("cartpole", first_release, delay=0.06).success


@pytest.mark.parametrize("rig", RIGS)
def test_a_format_1_bundle_still_controls_and_replays_its_bag(format1, rig):
    assert Bundle.load(format1 / rig).manifest.format == 1
    assert outcome(rig, format1 / rig, delay=0.06, brightness=0.2).success
    assert_replays(format1 / f"{rig}.mcap.zstd", format1 / rig)


@pytest.mark.parametrize("delay", [0, 0.06])
@pytest.mark.parametrize("rig", RIGS)
def test_a_reversed_motor_stops_it_within_a_second_and_for_good(rig, delay):
    controller = Controller.load(rig, delay=delay)
    with closing(MujocoPlant(disturbed_rig(rig, reversed=True, delay=delay))) as plant:
        for seed in range(3):
            forces = [plant.data.ctrl[0] for _ in episode(plant, controller, seed, 1.5)]
            assert controller.commander.stopped == reasons.REVERSED
            assert not any(forces[50:])


@pytest.fixture(scope="module", params=["pendulum", "cartpole", "hobby", "furuta"])
def bench(request):
    with closing(Bench(request.param)) as bench:
        yield bench


@pytest.mark.parametrize("fault", ["dead", "jammed"])
def test_a_drive_that_does_not_answer_stops_it_for_good(bench, fault):
    found = incident(bench, fault, 600, "arming")
    assert (found.cause, found.resumed) == (reasons.NO_ANSWER, False) and found.moving <= 1


def test_a_cut_of_the_power_while_it_balances_stops_it_for_good(bench):
    found = incident(bench, "dead", 600, "balancing")
    assert (found.cause, found.resumed) == (reasons.NO_ANSWER, False) and found.seconds <= 3


@pytest.mark.parametrize(("fault", "when"), [("reversed", "arming"), ("covered", "swing-up")])
def test_a_stop_ends_in_no_impact(bench, fault, when):
    for seed in range(600, 603):
        found = incident(bench, fault, seed, when)
        assert found.cause and found.seconds <= 1 and not (found.hit or found.resumed)


@pytest.mark.parametrize(("scale", "words"), [(3, "16.7"), (4, "12.5"), (1000, "0.05")])
def test_a_slow_camera_or_stamps_in_other_units_get_no_command(plant, controller_for, scale, words):
    controller = controller_for("cartpole")
    controller.reset()
    assert not np.any([controller.step(plant.render(), 0.02 * scale * k) for k in range(10)])
    assert f"gives {words} frames a second by its stamps" in controller.fault


@pytest.mark.parametrize(("noise", "step"), [(3, 30), (3, 150), (0, 30)])
def test_a_frozen_picture_stops_it_within_ten_periods(rig_file, unbraked, noise, step):
    controller = unbraked
    with closing(MujocoPlant(load_rig(rig_file("cartpole", camera={"noise": noise})))) as plant:
        assert len(list(episode(plant, controller, 1, 0.02 * step))) == step
        frame = plant.render()
    actions = [controller.step(frame, 0.02 * (step + i)) for i in range(30)]
    assert np.all(actions[:4]) and not np.any(actions[10:])
    assert controller.fault == reasons.FROZEN


@pytest.mark.parametrize("noise", [0, 3])
def test_a_rig_at_rest_is_no_fault(rig_file, controller_for, noise):
    controller = controller_for("cartpole")
    controller.reset()
    with closing(MujocoPlant(load_rig(rig_file("cartpole", camera={"noise": noise})))) as plant:
        plant.data.qpos, plant.data.qvel = (0, np.pi), 0
        for step in range(60):
            controller.step(plant.render(), 0.02 * step, applied=np.zeros(1))
    assert (controller.fault, controller.commander.stopped) == ("", "")


@pytest.mark.parametrize(("size", "rate"), [((1280, 960), 50), ((240, 180), 120), ((800, 600), 75)])
def test_any_resolution_at_the_models_rate_or_faster(plant, controller_for, size, rate):
    controller = controller_for("cartpole")
    controller.reset()
    for step in range(3 * rate):
        plant.advance(controller.step(cv2.resize(plant.render(), size), step / rate), 1 / rate)
    assert (plant.truth()[:2], controller.commander.stopped) == ((True, False), "")


def test_a_halved_frame_rate_is_two_steps_a_frame(plant, controller_for):
    controller = controller_for("cartpole")
    controller.reset()
    for step in range(2):
        controller.step(plant.render(), (step - 2) * 0.02)
    for step in range(100):
        plant.advance(controller.step(plant.render(), step * 0.04), 0.04)
    assert plant.truth()[:2] == (True, False)
    assert "gives 25 frames a second" in controller.commander.refusal(99 * 40_000_000)
