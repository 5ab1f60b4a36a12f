"""Collecting in lock-step, judged by the simulator's truth."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from pc3.collect.collector import REFIT, Collector
from pc3.control.safety import reasons
from pc3.control.signals import SECOND, Command
from pc3.sim.drive import SimulatedDrive
from pc3.sim.rig_file import load_rig
from pc3.support.errors import InputError, Pc3Error


def run(rig, seconds, region=None, spoil=lambda frame, time: frame, place=None, impacts=None):
    """Each step's action and joint positions, and then 5 s of the rig left to itself."""
    collector, rows = Collector(rig.loop(), region or rig.region, 0), []
    collector.begin(seconds)
    with closing(rig.open()) as plant, closing(collector):
        if place is not None:
            plant.data.qpos[0] = place
        try:
            while True:
                stamp = round(len(rows) * plant.frame_period * SECOND)
                if (frame := plant.capture()) is not None:
                    if (action := collector.step(spoil(frame, stamp / SECOND), stamp)) is None:
                        break
                    collector.applied(Command(stamp, action, stamp, stamp, ""))
                plant.advance(action, plant.frame_period)
                rows.append((action, plant.data.qpos.copy()))
                if impacts is not None and plant.truth().hit_stop:
                    impacts.append(len(rows))
            plant.advance(0 * rows[0][0], 5)
        finally:
            assert impacts is not None or not plant.truth().hit_stop
    return map(np.array, zip(*rows, strict=True))


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ({}, 0.34),
        ({}, -0.34),
        ({"disturbances": {"reversed": True, "delay": 0.1, "lost_frames": 0.05, "burst": 1}}, 0),
        ({"camera": {"grey": True}, "disturbances": {"brightness": 0.15}}, -0.1),
    ],
)
def test_it_ramps_up_and_uses_the_whole_region_without_touching_a_stop(rig_file, changes, place):
    actions, positions = run(load_rig(rig_file("hobby", **changes)), 20, place=place)
    pushed = abs(actions[actions != 0])
    assert pushed[:16].max() < 0.5 and pushed.max() == 10
    assert positions[:, 0].min() < -0.2 and positions[:, 0].max() > 0.2
    assert abs(positions[:, 0]).max() < 0.39


def test_it_keeps_a_turning_arm_in_its_region():
    _, positions = run(load_rig("furuta"), 15)
    assert 0.5 < abs(positions[:, 0]).max() < 1.1


def test_it_keeps_two_actuators_in_a_box(rig_file):
    limits = {"lift": {"low": -10, "high": 10}}
    path = Path(rig_file("hobby", actuators=limits, region=[87, 72, 144, 100]))
    model = path.with_suffix(".xml")
    lift = '<joint name="lift" type="slide" range="-.3 .3" damping="1"/><geom name="cart"'
    text = model.read_text().replace('<geom name="cart"', lift)
    text = text.replace("</actuator>", '<motor name="lift" joint="lift"/></actuator>')
    model.write_text(text.replace("<option ", '<option gravity="0 0 0" '))
    _, positions = run(load_rig(str(path)), 15)
    assert (np.ptp(positions[:, :2], axis=0) > 0.25).all()


def test_it_keeps_a_velocity_drive_in_its_region(rig_file):
    path = Path(rig_file("hobby", actuators={"belt": {"low": -1.2, "high": 1.2, "unit": "m/s"}}))
    model = path.with_suffix(".xml")
    model.write_text(model.read_text().replace("<motor ", '<velocity kv="40" '))
    _, positions = run(load_rig(str(path)), 15)
    assert np.ptp(positions[:, 0]) > 0.35


@pytest.mark.parametrize(
    ("changes", "region", "error", "words"),
    [
        ({}, (0, 0, 60, 40), Pc3Error, "not in the region"),
        ({}, (300, 0, 60, 40), InputError, "does not fit a 320x240 frame"),
        ({"disturbances": {"friction": {"slider": 50}}}, None, Pc3Error, "is the drive on"),
    ],
)
def test_a_wrong_set_up_is_named_before_any_hard_push(rig_file, changes, region, error, words):
    with pytest.raises(error, match=words):
        run(load_rig(rig_file("hobby", **changes)), 20, region)


def test_a_region_that_takes_in_the_end_stops_ends_it_at_the_first_impact():
    with pytest.raises(Pc3Error, match="has hit something"):
        run(load_rig("hobby"), 20, (0, 106, 320, 32), impacts=(steps := []))
    assert 0 < len(steps) <= 6


def test_a_cut_of_the_power_ends_the_shaking(monkeypatch):
    output, times = SimulatedDrive.output, []

    def cut(self, now):
        times.append(now)
        return output(self, now) * (now < 20)

    monkeypatch.setattr(SimulatedDrive, "output", cut)
    with pytest.raises(Pc3Error, match=reasons.NO_ANSWER):
        run(load_rig("hobby"), 20, impacts=[])
    assert 20 < times[-1] < 20 + 3 * REFIT


@pytest.mark.parametrize("start", [5, 12])  # while pulsing, and while shaking
@pytest.mark.parametrize(("fault", "words"), [("frozen", reasons.FROZEN), ("covered", "hidden")])
def test_it_stops_within_five_frames_of_going_blind(rig_file, fault, words, start):
    spoilt = []

    def spoil(frame, time):
        if time < start:
            return frame
        spoilt.append(frame)
        return spoilt[0] if fault == "frozen" else frame // 30

    with pytest.raises(Pc3Error, match=words):
        run(
            load_rig(rig_file("hobby", start={"hinge": {"position": [3.14, 3.14]}})),
            20,
            spoil=spoil,
        )
    assert 0 < len(spoilt) <= 5
