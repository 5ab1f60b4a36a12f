import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pc3 import Controller, InputError
from pc3.bundle import Bundle
from pc3.files import shipped

FILES = ["manifest.json", "encoder.onnx", "dynamics.onnx", "value.onnx", "goal.png", "samples.json"]


@pytest.mark.parametrize(
    "manifest", sorted(shipped("models").glob("*/manifest.json")), ids=lambda p: p.parent.name
)
def test_every_shipped_bundle_is_small_and_ready_to_run(manifest, caplog):
    assert sum(path.stat().st_size for path in manifest.parent.iterdir()) < 2e6
    assert (
        Controller.load(manifest.parent.name).period == json.loads(manifest.read_text())["period"]
    )
    assert "fitting" not in caplog.text


def test_saving_and_loading_loses_nothing(bundle, tmp_path):
    bundle.save(tmp_path / "copy")
    copy = Bundle.load(tmp_path / "copy")
    assert (copy.encoder, copy.dynamics, copy.value) == (
        bundle.encoder,
        bundle.dynamics,
        bundle.value,
    )
    assert copy.manifest.model_dump(exclude={"files"}) == bundle.manifest.model_dump(
        exclude={"files"}
    )
    np.testing.assert_array_equal(copy.goal, bundle.goal)
    np.testing.assert_array_equal(copy.samples, bundle.samples)


def test_nothing_is_overwritten_unasked_and_other_files_never(bundle, bundle_folder):
    with pytest.raises(InputError, match="--overwrite"):
        bundle.save(bundle_folder)
    bundle.save(bundle_folder, overwrite=True)
    assert list(bundle_folder.parent.iterdir()) == [bundle_folder]
    (bundle_folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"would lose notes\.txt"):
        bundle.save(bundle_folder, overwrite=True)
    with pytest.raises(InputError, match="not a bundle"):
        bundle.save(bundle_folder.parent, overwrite=True)
    assert (bundle_folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", FILES)
def test_a_truncated_or_missing_file_is_named(bundle_folder, name):
    path = bundle_folder / name
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{name} is (corrupt|not valid JSON)"):
        Bundle.load(bundle_folder)
    path.unlink()
    with pytest.raises(InputError, match=f"cannot read .*{name}"):
        Bundle.load(bundle_folder)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "has format 2; this version reads 1"),
        ('"shrink": 4', '"shrink": 2', "encoder.onnx does not fit the manifest"),
        ('"high": 10.0', '"high": 20', "exceed the 10 that the model was trained on"),
        ('"horizon": 20', '"horizon": 100000', "search.horizon"),
        ('"period"', '"peroid"', "unknown key 'peroid'; expected period"),
    ],
)
def test_a_bad_edit_is_named(bundle_folder, old, new, message):
    path = bundle_folder / "manifest.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Bundle.load(bundle_folder)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_value_in_the_manifest_loads_or_gets_one_line(bundle, bundle_folder, data):
    manifest = place = bundle.manifest.model_dump(mode="json")
    key = data.draw(st.sampled_from(sorted(place)))
    if isinstance(place[key], dict):
        place, key = place[key], data.draw(st.sampled_from(sorted(place[key])))
    place[key] = data.draw(
        st.none() | st.integers() | st.floats() | st.text() | st.lists(st.integers())
    )
    (bundle_folder / "manifest.json").write_text(json.dumps(manifest))
    try:
        assert Bundle.load(bundle_folder).dynamics == bundle.dynamics
    except InputError as error:
        assert len(str(error).splitlines()) == 1


def test_a_name_that_is_also_a_folder_here_is_not_guessed(bundle_folder, monkeypatch):
    monkeypatch.chdir(bundle_folder.rename(bundle_folder.with_name("pendulum")).parent)
    with pytest.raises(InputError, match=r"give \./pendulum or"):
        Bundle.load("pendulum")
    assert Bundle.load("./pendulum").manifest.rig == "cartpole"
