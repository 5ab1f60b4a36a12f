import csv
import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from pc3.bags.types import IMAGES, serialise, typestore, writer
from pc3.control.safety.guard import Guard
from pc3.messages import read_command, read_plan
from pc3.plan import dynamics
from pc3.plan.objective import GoalReader
from pc3.testing import assert_replays
from pc3_cli.main import main


@pytest.mark.parametrize("backend", ["compiled", "onnx"])
@pytest.mark.parametrize("rig", ["pendulum", "cartpole"])
def test_the_stored_runs_are_reproduced(stored_bag, rig, backend):
    result = assert_replays(stored_bag(rig), backend=backend)
    assert min(result.checked.values()) > 110
    assert not result.unchecked


@pytest.mark.parametrize("graph", ["encoder", "dynamics", "value"])
def test_one_changed_weight_fails_in_its_stage(stored_bag, bundle, tmp_path, graph):
    model = onnx.ModelProto()
    model.CopyFrom(getattr(bundle, graph))
    name = {"encoder": "head.weight", "dynamics": "weight_2", "value": "skip"}[graph]
    (tensor,) = (tensor for tensor in model.graph.initializer if tensor.name == name)
    weights = numpy_helper.to_array(tensor).copy()
    weights.flat[abs(weights).argmax()] *= 1.05
    tensor.CopyFrom(numpy_helper.from_array(weights, name))
    changed = replace(bundle, **{graph: model})
    if graph == "encoder":  # keep the stored value, although the goal's code has moved
        value = onnx.ModelProto()
        value.CopyFrom(bundle.value)
        labels = json.loads(value.doc_string)
        labels["goal"][:3] = GoalReader(changed)(bundle.goal).tolist()
        value.doc_string = json.dumps(labels)
        changed = replace(changed, value=value)
    changed.save(tmp_path / "changed")
    stage = "encoder" if graph == "encoder" else "planner"
    with pytest.raises(
        AssertionError, match=f"frame .* diverges in the {stage} .*not the recorded"
    ):
        assert_replays(stored_bag("cartpole"), tmp_path / "changed")


def test_a_changed_solver_fails(stored_bag, monkeypatch):
    monkeypatch.setattr(dynamics, "STEP_SIZES", (0.95, 0.5, 0.2, 0.05))
    with pytest.raises(AssertionError, match=r"frame \d diverges in the planner stage"):
        assert_replays(stored_bag("cartpole"))


def test_a_changed_guard_fails(stored_bag, monkeypatch):
    limit = Guard.limit
    monkeypatch.setattr(
        Guard, "limit", lambda self, action, stamp: limit(self, 0.99 * action, stamp)
    )
    with pytest.raises(AssertionError, match="in the command stage"):
        assert_replays(stored_bag("cartpole"))


def test_check_exits_with_1_and_names_a_frame_that_was_altered(entries, write_bag, capsys):
    frames = [i for i, entry in enumerate(entries) if entry.kind in IMAGES]
    altered, (target, source) = list(entries), (entries[frames[k]] for k in (40, 41))
    message = typestore().deserialize_cdr(target.data, target.kind)
    message.data = typestore().deserialize_cdr(source.data, source.kind).data
    altered[frames[40]] = target._replace(data=serialise(message))
    bag = str(write_bag(altered))
    assert main(["replay", bag]) == 0
    assert main(["replay", bag, "--check", "--json"]) == 1
    out, err = capsys.readouterr()
    divergence = json.loads(out.splitlines()[-1])["divergence"]
    assert (divergence["frame"], divergence["stage"]) == (40, "encoder")
    assert err.splitlines()[-1].startswith("pc3: frame 40 diverges in the encoder stage")


def test_a_bag_that_begins_late_has_a_hole_and_is_out_of_order(entries, write_bag):
    rng = np.random.default_rng(0)
    frames = [entry.time for entry in entries if entry.kind in IMAGES]
    kept = [
        entry._replace(time=entry.time + int(rng.integers(8_000_000)))
        for entry in entries
        if "settings" in entry.topic
        or frames[20] < entry.time < frames[50]
        or entry.time > frames[60]
    ]
    result = assert_replays(write_bag(sorted(kept, key=lambda entry: entry.time)))
    assert result.unchecked["encoder"] in range(2, 9)
    assert result.checked["command"] > 80


@pytest.fixture
def foreign(entries, write_bag):
    """Frames and bare numbers, as any recorder would have of any controller."""
    return str(write_bag([e for e in entries if e.topic.endswith(("image_raw", "/commands"))]))


def test_a_bag_of_frames_and_numbers_replays_the_same_every_time(foreign, tmp_path, capsys):
    assert main(["replay", foreign]) == 2
    assert "give --model" in capsys.readouterr().err
    tables = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for table in tables:
        assert main(["replay", foreign, "--model", "cartpole", "--csv", str(table)]) == 0
    assert tables[0].read_text() == tables[1].read_text()
    rows = list(csv.DictReader(tables[0].read_text().splitlines()))
    differences = [abs(float(row["replayed_0"]) - float(row["recorded_0"])) for row in rows]
    assert len(rows) > 110
    assert np.median(differences) < 0.2  # newtons; this bag does not say what its delay was
    assert main(["replay", foreign, "--model", "cartpole", "--csv", str(table)]) == 2


def test_another_model_is_compared_on_the_same_frames(stored_bag, first_release, capsys):
    assert (
        main(["replay", str(stored_bag("cartpole")), "--model", str(first_release), "--json"]) == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert (result["recomputed"], result["model_changed"], result["matches"]) == (
        False,
        True,
        False,
    )
    assert 0.005 < result["rms_difference"] < 0.6


def test_a_check_with_nothing_to_check_fails(entries, write_bag):
    bag = write_bag([entry for entry in entries if entry.kind in IMAGES])
    with pytest.raises(AssertionError, match="nothing to check the command stage"):
        assert_replays(bag, "cartpole")


def test_torque_in_a_stop_fails(entries, write_bag):
    index = max(i for i, entry in enumerate(entries) if entry.topic.endswith("applied"))
    stop = read_command(typestore().deserialize_cdr(entries[index].data, entries[index].kind))
    wrong = entries[index]._replace(data=serialise(writer.command(stop._replace(action=[1.0]))))
    with pytest.raises(AssertionError, match="the safe value is"):
        assert_replays(write_bag([*entries[:index], wrong]))


def test_a_bag_with_one_negated_plan_fails_there(entries, write_bag):
    index = next(i for i, entry in enumerate(entries) if entry.topic.endswith("/plan"))
    plan = read_plan(typestore().deserialize_cdr(entries[index].data, entries[index].kind))
    wrong = entries[index]._replace(
        data=serialise(writer.plan(plan._replace(actions=-plan.actions)))
    )
    with pytest.raises(AssertionError, match=r"planner stage: .* from where its actions lead"):
        assert_replays(write_bag([*entries[:index], wrong, *entries[index + 1 : index + 30]]))
