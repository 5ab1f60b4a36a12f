import errno
import hashlib
import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pc3 import Controller, InputError
from pc3.bundle.bundle import Bundle
from pc3.support.files import shipped
from pc3.vision.decode import to_png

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
        ('"format": 2', '"format": 3', "has format 3; this version reads 1 to 2"),
        ('"shrink": 1', '"shrink": 2', "a fine view needs a shrink of 1"),
        ('"frames": 1', '"frames": 2', "encoder.onnx does not fit the manifest"),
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


def replace_file(folder, name, data):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"][name] = hashlib.sha256(data).hexdigest()
    (folder / name).write_bytes(data)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("nested", [False, True])
def test_no_tensor_may_be_in_another_file(bundle_folder, nested):
    model = onnx.load(bundle_folder / "dynamics.onnx")
    tensor = onnx.TensorProto(data_location=1, external_data=[{"key": "location", "value": "x"}])
    node = onnx.helper.make_node("Constant", [], ["c"], value=tensor)
    if nested:
        node = onnx.helper.make_node(
            "If", [], [], then_branch=onnx.helper.make_graph([node], "", [], [])
        )
    model.graph.node.append(node)
    replace_file(bundle_folder, "dynamics.onnx", model.SerializeToString())
    with pytest.raises(InputError, match="another file"):
        Bundle.load(bundle_folder)


def test_a_link_out_of_the_folder_or_a_pipe_is_not_read(bundle_folder, tmp_path):
    (tmp_path / "link").symlink_to(bundle_folder)
    assert Bundle.load(tmp_path / "link").manifest.rig == "cartpole"
    goal = bundle_folder / "goal.png"
    outside = goal.rename(tmp_path / "goal.png")
    for make in partial(goal.symlink_to, outside), partial(os.mkfifo, goal):
        make()
        with pytest.raises(InputError, match="not a plain file"):
            Bundle.load(bundle_folder)
        goal.unlink()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("goal.png", to_png(np.zeros((1, 5000, 3), np.uint8)), "the limit is 4096"),
        ("goal.png", b"text", "not a JPEG or PNG"),
        ("samples.json", b"[]", "1 to 20,000 states"),
        ("samples.json", b"{}", "corrupt"),
    ],
    ids=range(4),
)
def test_a_file_past_its_limits_is_named(bundle_folder, name, data, cause):
    replace_file(bundle_folder, name, data)
    with pytest.raises(InputError, match=cause):
        Bundle.load(bundle_folder)


def test_a_manifest_as_an_editor_saves_it(bundle, bundle_folder):
    path = bundle_folder / "manifest.json"
    text = path.read_text().replace('"period": 0.02', '"period": 2e-2').replace("10.0", "10")
    path.write_text(text, "utf-8-sig", newline="\r\n")
    assert Bundle.load(bundle_folder).manifest.actuators == bundle.manifest.actuators
    path.write_text(text.replace('"high": 10', '"high": 2, "high": 10'))
    with pytest.raises(InputError, match="high is set twice"):
        Bundle.load(bundle_folder)


@pytest.mark.parametrize(
    ("name", "lost", "cause"),
    [
        ("dynamics.onnx", "jacobian", "has no jacobian: it needs state, action, next_state, jac"),
        ("value.onnx", "skip", "value.onnx is not a network as training writes it"),
    ],
)
def test_a_graph_that_lacks_a_part_is_named(bundle_folder, name, lost, cause):
    model = onnx.load(bundle_folder / name)
    for part in *model.graph.output, *model.graph.initializer:
        part.name = "other" if part.name == lost else part.name
    replace_file(bundle_folder, name, model.SerializeToString())
    with pytest.raises(InputError, match=cause):
        Bundle.load(bundle_folder)


@pytest.mark.parametrize("failing", ["write_bytes", "rename"])
def test_a_full_disk_leaves_the_old_bundle_and_nothing_else(
    bundle, bundle_folder, monkeypatch, failing
):
    works = getattr(Path, failing)

    def full(path, argument):
        if path.name in ("goal.png", "new"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return works(path, argument)

    monkeypatch.setattr(Path, failing, full)
    with pytest.raises(OSError, match=r"No space left on device: .*my model é'"):
        bundle.save(bundle_folder, overwrite=True)
    assert list(bundle_folder.parent.iterdir()) == [bundle_folder]
    assert Bundle.load(bundle_folder).manifest == bundle.manifest
