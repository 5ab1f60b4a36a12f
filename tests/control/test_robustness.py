"""One episode of each awkward condition, and the faults that only the frames show."""

from contextlib import closing
from functools import partial

import cv2
import numpy as np
import pytest

from benchmarks.conditions import conditions, disturbed_rig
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


@pytest.mark.parametrize(("noise", "step"), [(3, 30), (3, 150), (0, 30)])
def test_a_frozen_picture_stops_it_within_ten_periods(rig_file, controller_for, noise, step):
    controller = controller_for("cartpole")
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
    for step in range(100):
        plant.advance(controller.step(plant.render(), step * 0.04), 0.04)
    assert plant.truth()[:2] == (True, False)
    assert "gives 25 frames a second" in controller.commander.refusal(99 * 40_000_000)
