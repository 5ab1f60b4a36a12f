"""Each disturbance really disturbs, by about what the rig file says."""

from contextlib import closing
from itertools import groupby

import numpy as np
import pytest

from benchmarks.conditions import disturbed_rig
from pc3.sim.disturbances import Disturbances
from pc3.sim.drive import SimulatedDrive
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.sensor import Sensor
from pc3.sim.task import Camera
from pc3.vision.stabiliser import open_stabiliser, view_shift


def test_the_drive_is_late_weak_and_has_a_dead_band():
    faults = Disturbances(delay=0.06, jitter=0.005, dead_band=0.05, gain_error=0.15)
    outputs, delays, times = set(), [], np.arange(0, 0.1, 0.0005)
    for seed in range(100):
        drive = SimulatedDrive(
            np.array([-10.0]), np.array([10.0]), faults, np.random.default_rng(seed)
        )
        drive.command(np.array([99.0]), 0)
        delays.append(next(t for t in times if drive.output(t)))
        outputs.add(round(drive.output(1)[0], 6))
    assert outputs == {8.075, 10.925}
    assert (np.mean(delays), np.std(delays)) == pytest.approx((0.06, 0.005), abs=0.0015)


def test_frames_are_lost_in_short_bursts():
    sensor = Sensor(Camera(name=""), Disturbances(lost_frames=0.2))
    sensor.reset(np.random.default_rng(0))
    lost = [sensor.loses_frame() for _ in range(20_000)]
    assert np.mean(lost) == pytest.approx(0.2, abs=0.01)
    assert {len(list(run)) for gone, run in groupby(lost) if gone} == {1, 2, 3}


def film(times, speed=0, **disturbances):
    with closing(MujocoPlant(disturbed_rig("cartpole", **disturbances))) as plant:
        plant.reset(0, "goal")
        plant.data.qvel, frames = (0, speed), []
        for plant.data.time in times:
            frames.append(plant.capture())
    return np.array(frames)


def test_the_light_drifts_and_flickers():
    bench = (
        film(np.arange(0, 10, 0.25), brightness=0.3)[:, 200:].mean((1, 2, 3))
        / film([0])[0, 200:].mean()
    )
    assert (bench.min(), bench.max()) == pytest.approx((0.7, 1.3), abs=0.01)
    rows = film([0], flicker=0.1, readout=0.015)[0].mean((1, 2)) / film([0])[0].mean((1, 2))
    assert (rows.min(), rows.max()) == pytest.approx((0.9, 1.1), abs=0.01)


def test_a_fast_pole_is_blurred_and_bent():
    def tip(**disturbances):
        row = film([0], 14, **disturbances)[0, 66].astype(int)
        red = np.flatnonzero(row[:, 0] - row[:, 1] > 30)
        return len(red), red.mean()

    assert tip(exposure=0.01)[0] > tip()[0] + 2
    assert tip(readout=0.015)[1] < tip()[1] - 1.5


def test_the_camera_is_knocked_and_something_passes(bundle):
    stabiliser, shifts = open_stabiliser(bundle.manifest.view, bundle.reference), []
    for frame in film([0, 9], camera_knock=0.02):
        stabiliser(frame)
        shifts.append(view_shift(bundle.manifest.view, stabiliser.warp))
    assert shifts[0] == 0 and 0.02 < shifts[1] < 0.04
    changed = abs(film(range(6), passer_by=0.35).astype(int) - film([0])).max(-1) > 30
    assert np.median(changed.mean((1, 2))) > 0.02
    assert changed.any(0).mean() > 0.08


@pytest.mark.parametrize("rig", ["pendulum", "cartpole"])
def test_drawing_the_backdrop_once_changes_no_pixel(rig):
    films = []
    for layered in True, False:
        with closing(MujocoPlant(disturbed_rig(rig, camera_knock=0.02, passer_by=0.35))) as plant:
            assert plant._camera.layered
            plant._camera.layered = layered
            films.append([plant.advance(np.ones(1), 0.7) or plant.render() for _ in range(14)])
    np.testing.assert_array_equal(*films)
