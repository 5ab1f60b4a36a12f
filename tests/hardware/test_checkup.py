from contextlib import closing

import numpy as np
import pytest

from benchmarks.conditions import disturbed_rig
from pc3.control.adaptation.nudges import PULSE
from pc3.hardware import checkup, pulse
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.support.errors import Pc3Error

T = 20_000_000
STEADY = 10**18 + T * np.arange(100)


@pytest.mark.parametrize(
    ("arrivals", "advice"),
    [
        (STEADY, ""),
        (STEADY[::2], "fix its exposure"),
        (STEADY[np.arange(100) % 4 > 0], "frames are being lost"),
        (np.append(STEADY, STEADY[-1] + 5 * T), "such a gap stops the controller"),
    ],
)
def test_rates(arrivals, advice):
    (finding,) = checkup.check_rate(arrivals, 0.02)
    assert (finding.ok, advice in finding.advice) == (not advice, True)


@pytest.mark.parametrize(("lost", "ok"), [(0, True), (1, True), (2, False), (79, False)])
def test_frames_lost_on_the_way_are_not_blamed_on_the_camera(lost, ok):
    numbers = np.delete(np.arange(100), 1 + np.random.default_rng(0).permutation(98)[:lost])
    (delivery,) = checkup.check_delivery(numbers, "the line")
    assert delivery.detail.startswith(f"{100 - lost} of 100")
    assert (delivery.ok, delivery.advice) == (ok, "the line" * (not ok))
    (rate,) = checkup.check_rate(STEADY[numbers], 0.02, numbers)
    assert rate.ok and rate.detail.startswith("50.0 frames")


@pytest.mark.parametrize(
    ("stamps", "detail", "ok"),
    [
        (STEADY - T, "20 ms before arrival", True),
        (STEADY - 20 * T, "400 ms before arrival", False),
        (STEADY + 5 * T, "100 ms after arrival", False),
        (0 * STEADY, "all zero", False),
        (STEADY - 2 * T * (np.arange(100) == 7), "1 do not advance", False),
    ],
)
def test_stamps(stamps, detail, ok):
    (finding,) = checkup.check_stamps(stamps, STEADY)
    assert (finding.ok, detail in finding.detail) == (ok, True)


def pulsed(controller, delay, **disturbances):
    with closing(
        MujocoPlant(disturbed_rig(controller.manifest.rig, delay=delay, **disturbances))
    ) as plant:
        plant.data.joint("hinge").qpos, plant.data.qvel = np.pi, 0
        controller.reset()
        controller.commander.disarm(0)
        pictures, began = [], []
        for step in range(45):
            if step == 15:
                assert controller.commander.nudge(PULSE, 14 * T) == ""
            pictures.append(pulse.plain(frame := plant.render()))
            plant.advance(controller.step(frame, step * 0.02), 0.02)
            began += [step * T] * bool(controller.commander.nudging)
    assert len(began) == 12
    return pulse.measure_delay(T * np.arange(45), pictures, began[0])


@pytest.mark.parametrize("delay", [0, 0.035, 0.06, 0.15])
@pytest.mark.parametrize("rig", ["pendulum", "cartpole"])
def test_a_pulse_gives_the_delay(controller_for, rig, delay):
    assert pulsed(controller_for(rig), delay) == pytest.approx(delay, abs=0.01)


def test_a_rig_that_does_not_move_gives_no_delay(controller_for):
    with pytest.raises(Pc3Error, match="no clear motion"):
        pulsed(controller_for("cartpole"), 0, dead_band=0.5)
