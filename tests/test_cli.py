import json
import subprocess
import sys

import pytest

from pc3_cli.main import main


def test_eval_prints_one_json_object_whatever_the_number_of_jobs(rig_file, capsys):
    rig, results = rig_file("cartpole", success={"after": 2.5, "until": 3}), []
    for jobs in "1", "2":
        assert main(["eval", rig, "--episodes", "6", "--seed", "7", "--jobs", jobs, "--json"]) == 0
        results.append(json.loads(capsys.readouterr().out))
    assert results[0] == results[1]
    assert results[0]["success_rate"] == 1
    assert 30 < results[0]["percent_in_goal"] < 80
    assert [episode["seed"] for episode in results[0]["episodes"]] == list(range(7, 13))


@pytest.mark.parametrize("command", ["run", "eval"])
@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("unknown rig", "unknown rig 'acrobot': give cartpole, pendulum"),
        ("missing bundle", "no model 'nowhere'"),
        ("corrupt bundle", "dynamics.onnx is corrupt"),
        ("frame size", "is 640x360, but the model was trained on 320x240"),
        ("other rig's model", "motor (N m)"),
        ("bad option", "--seed"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, case, cause, rig_file, bundle_folder, capfd):
    (bundle_folder / "dynamics.onnx").write_bytes(b"oops")
    arguments = {
        "unknown rig": ["acrobot"],
        "missing bundle": ["cartpole", "--model", "nowhere"],
        "corrupt bundle": ["cartpole", "--model", str(bundle_folder)],
        "frame size": [rig_file("cartpole", camera={"width": 640, "height": 360})],
        "other rig's model": ["cartpole", "--model", "pendulum"],
        "bad option": ["cartpole", "--seed", "-1"],
    }[case]
    assert main([command, *arguments]) == 2
    out, err = capfd.readouterr()
    assert (out, len(err.splitlines())) == ("", 1)
    assert cause in err


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert main(["run", "cartpole"]) == 2
    assert "pip install '.[ros]'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import pc3_cli.main", {"numpy", "numba", "torch"}),
        ("import pc3_ros.graph", {"numpy", "pydantic", "rclpy"}),
        ("import pc3_ros.controller_node", {"torch", "mujoco"}),
        ("import pc3_ros.command_node, pc3_ros.watchdog_node, pc3_ros.recorder_node", {"numba"}),
        ("import pc3_ros.sim_node", {"torch", "numba"}),
    ],
)
def test_imports_stay_light(program, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{program}, sys; print(*sys.modules)"], text=True
    )
    assert not unwanted & set(loaded.split())
