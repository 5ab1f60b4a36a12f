from contextlib import closing
from pathlib import Path

import mujoco
import numpy as np
import pytest

from pc3 import InputError
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.rig_file import load_rig
from pc3.sim.task import check_model_fits


def test_the_pendulum_is_too_weak_to_lift_itself():
    with closing(MujocoPlant(load_rig("pendulum"))) as plant:
        plant.data.qpos[0] = np.pi / 2
        mujoco.mj_forward(plant.model, plant.data)
        assert plant.actuators[0].reach <= 0.4 * abs(plant.data.qfrc_bias[0])


def test_the_rail_ends_and_a_hit_is_remembered(plant):
    plant.advance(np.array([1e6]), 0.1)
    assert not plant.truth().hit_stop
    assert plant.data.ctrl[0] == 10
    plant.advance(np.array([10]), 1)
    assert plant.data.joint("slider").qpos[0] == pytest.approx(0.8, abs=0.01)
    plant.advance(np.array([-10]), 0.2)
    assert plant.truth().hit_stop


def test_frames_are_noisy_seeded_and_current(plant):
    plant.reset(1)
    first, second = plant.render(), plant.render()
    assert first.shape == (240, 320, 3)
    assert np.std(first - second.astype(float)) == pytest.approx(3 * 2**0.5, rel=0.1)
    plant.reset(1)
    np.testing.assert_array_equal(plant.render(), first)


def test_a_full_turn_is_still_upright(plant):
    for angle, inside in (2 * np.pi + 0.17, True), (-0.17, True), (0.18, False):
        plant.data.joint("hinge").qpos = angle
        assert plant.truth().in_goal == inside


def test_a_file_as_windows_saves_it(rig_file):
    path = Path(rig_file("cartpole"))
    clean = load_rig(str(path))
    text = path.read_text().replace("rate: 50", "rate: 5e1").replace("\n", "\r\n")
    path.write_bytes(text.encode("utf-8-sig"))
    assert load_rig(str(path)) == clean


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"camera": {"widht": 3}}, "camera: unknown key 'widht'; expected width"),
        ({"rate": "fast"}, "rate: .*number.*not 'fast'"),
        ({"rate": float("nan")}, "rate: .*finite"),
        ({"camera": {"width": 10**6}}, "camera.width: .*4096"),
        ({"actuators": {"belt": {"low": 1, "high": 2}}}, "includes 0"),
        ({"start": {"hinge": {"position": [2, 1]}}}, r"start.hinge.position: .*\[low, high\]"),
        ({"success": {"after": 30}}, "must be less than until"),
        ({"goal": {"elbow": 0}}, "no hinge or slide joint 'elbow'; it has .*slider"),
        ({"camera": {"name": "top"}}, "no camera 'top'"),
        ({"model": "gone.xml"}, "gone.xml does not exist"),
    ],
)
def test_a_mistake_is_named(rig_file, changes, message):
    with pytest.raises(InputError, match=message):
        MujocoPlant(load_rig(rig_file("cartpole", **changes)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rate: 1\nrate: 2", "rate is set twice"),
        ("a: [", "not valid YAML"),
        ("", "is empty"),
        ("[" * 5000, "not valid YAML"),
    ],
    ids=["repeated key", "unfinished", "empty", "deep"],
)
def test_broken_yaml_is_named(tmp_path, text, message):
    (tmp_path / "rig.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_rig(str(tmp_path / "rig.yaml"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rate": 25}, "rate 50 Hz, but cartpole has 25 Hz"),
        ({"actuators": {"belt": {"low": -10, "high": 10, "unit": "V"}}}, r"belt \(V\)"),
        ({"actuators": {"belt": {"low": -5, "high": 5, "unit": "N"}}}, "allows -5 to 5"),
    ],
)
def test_a_model_for_another_rig_is_refused(rig_file, bundle, changes, message):
    with pytest.raises(InputError, match=message):
        check_model_fits(load_rig(rig_file("cartpole", **changes)), bundle.manifest)


def test_a_family_covers_its_ranges_and_its_physics_act(rig_file):
    variants = load_rig("pendulum").variants(0)
    gains = sorted(variant.physics.gain["motor"] for variant in variants)
    assert (len(set(gains)), gains[0], gains[-1]) == (24, 0.45, pytest.approx(2.2))

    def speed(**physics):
        with closing(load_rig(rig_file("pendulum", physics=physics)).open()) as plant:
            plant.reset(0, "goal")
            plant.advance(np.array([0.1]), 0.02)
            return plant.data.qvel[0]

    assert speed(gain={"motor": 2}) == pytest.approx(2 * speed(), rel=0.01)
    assert speed(mass={"arm": 2}) == pytest.approx(speed() / 2, rel=0.01)
    assert speed(damping={"hinge": 10}) == pytest.approx(0.906 * speed(), rel=0.01)
    with pytest.raises(InputError, match="leg"):
        speed(mass={"leg": 2})
