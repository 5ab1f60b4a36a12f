import re
from contextlib import closing
from pathlib import Path

import mujoco
import numpy as np
import pytest

from pc3 import InputError
from pc3.sim.mjcf import load_model
from pc3.sim.rig_file import load_rig
from pc3.sim.task import Camera

CAMERA = "<camera [^>]*>"


@pytest.fixture
def edited(rig_file):
    def edit(pattern, new, name="cartpole", **changes):
        path = Path(rig_file(name, **changes)).with_suffix(".xml")
        text, count = re.subn(pattern, new, path.read_text())
        assert count
        path.write_text(text)
        return load_rig(str(path.with_suffix(".yaml")))

    return edit


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "<motor",
            '<motor ctrlrange="-1 1"',
            "belt is clipped by its ctrlrange of -1 to 1, .* -10",
        ),
        ("<motor", '<motor ctrlrange="0 10"', "ctrlrange of 0 to 10"),
        ("<motor", '<motor forcerange="-5 5"', "forcerange of -5 to 5"),
        ('type="slide"', 'type="slide" actuatorfrcrange="-9 9"', "actuatorfrcrange of -9 to 9"),
    ],
)
def test_a_range_that_clips_the_rig_files_limits_is_refused(edited, old, new, message):
    with pytest.raises(InputError, match=message):
        load_model(edited(old, new))


@pytest.mark.parametrize(
    ("new", "unit", "warning"),
    [
        ('<motor gear="100"', "N", "a command of 1 gives 100 N"),
        ('<position kp="5"', "N", "belt is not a motor"),
        ('<motor gear="100"', "V", ""),
        ('<motor gear="-1" ctrlrange="-10 20" forcerange="-10 10"', "N", ""),
    ],
)
def test_a_gear_that_belies_the_unit_is_named_once(edited, caplog, new, unit, warning):
    rig = edited("<motor", new, actuators={"belt": {"low": -10, "high": 10, "unit": unit}})
    load_model(rig), load_model(rig)
    assert [warning in message for message in caplog.messages] == [True] * bool(warning)


def test_an_only_camera_needs_no_name_and_one_of_two_does(edited):
    rig = edited('<camera name="bench"', "<camera").model_copy(update={"camera": Camera()})
    assert load_model(rig).camera(rig.camera.name).pos.tolist() == [0.06, -3.05, 0.9]
    two = edited("<camera", '<camera name="top"/><camera').model_copy(update={"camera": Camera()})
    with pytest.raises(InputError, match=r"\['top', 'bench'\]; give one"):
        load_model(two)


@pytest.mark.parametrize("name", ["pendulum", "cartpole", "furuta"])
def test_a_model_with_no_camera_gets_one_that_sees_all_its_motion(edited, name):
    with closing(edited(CAMERA, "", name, camera={"noise": 0}).open()) as plant:
        frames, rng = [], np.random.default_rng(1)
        for _ in range(40):
            ends = np.where(plant.model.jnt_limited[:, None], plant.model.jnt_range, [-4, 4])
            plant.data.qpos = rng.uniform(*ends.T)
            frames.append(plant.render())
    changed = abs(frames - np.median(frames, 0)).max(-1) > 20
    rows, columns = changed.any(0).nonzero()
    assert changed.sum((1, 2)).min() > 100  # never hidden
    assert rows.min() > 5 and rows.max() < 235 and columns.min() > 5 and columns.max() < 315
    assert max(np.ptp(rows) / 240, np.ptp(columns) / 320) > 0.6


def test_the_camera_sees_a_furutas_pendulum_fall_from_the_goal(edited):
    model = load_model(edited(CAMERA, "", "furuta"))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    fall, line_of_sight = np.cross(data.xaxis[1], [0, 0, 1]), data.cam_xmat[0].reshape(3, 3)[:, 2]
    assert abs(fall @ line_of_sight) < 0.4


def test_the_camera_faces_the_plane_of_the_motion(edited):
    model = load_model(edited(CAMERA + r'|<geom name="wall"[^>]*>', ""))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    assert abs(data.cam_xmat[0].reshape(3, 3)[1, 2]) > 0.95
    turned = load_model(
        edited(CAMERA + r'|(?<=<body name="cart" )', lambda m: 'euler="0 0 1.5708" ' * (not m[0]))
    )
    mujoco.mj_forward(turned, data := mujoco.MjData(turned))
    assert abs(data.cam_xmat[0].reshape(3, 3)[0, 2]) > 0.95
