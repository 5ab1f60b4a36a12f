import json
import re
import subprocess
import sys

import pytest

from pc3_cli.main import COMMANDS, app, main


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
        ("unknown rig", "unknown rig 'acrobot': give cartpole, furuta, hobby, pendulum"),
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
        ("import pc3_ros.launch.graph", {"numpy", "pydantic", "rclpy"}),
        ("import pc3_ros.nodes.controller_node", {"torch", "mujoco"}),
        (
            "from pc3_ros.nodes import command_node, watchdog_node, recorder_node",
            {"numba"},
        ),
        ("import pc3_ros.nodes.sim_node", {"torch", "numba"}),
    ],
)
def test_imports_stay_light(program, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"], text=True
    )
    assert not unwanted & set(loaded.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("collect", "give --goal FILE.png"),
        ("collect --out bag", "give --region X Y W H"),
        ("collect --out bag --region 1 2 30 40 --no-end-stops", "not both"),
        ("collect --out bag --region 1 2 0 40", "at least 4 each way"),
        ("collect hobby --goal goal.png", "never overwritten"),
        ("collect hobby --goal goal.jpg", "must be a .png"),
        ("collect hobby --out .", "a bag is never overwritten"),
        ("collect hobby --out bag --model cartpole", "model runs at 50 Hz, and the rig at 30"),
        ("learn --out rounds --no-end-stops", "give --goal"),
        ("learn hobby --out rounds --goal goal.png", "goal.png"),
        ("learn hobby --out rounds --recipe recipe.yaml", "unknown key 'round'; expected rounds"),
        ("train", "give bags"),
        ("train nowhere --goal goal.png", "nowhere is not a bag"),
        ("train a.mcap --action-limit 0", "must be above 0"),
        ("train dmc/cartpole-balance", "use `pc3 learn dmc/cartpole-balance`"),
    ],
)
def test_learning_refuses_bad_input_and_writes_nothing(
    arguments, cause, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "goal.png").write_text("mine")
    (tmp_path / "recipe.yaml").write_text("round: 2")
    assert main(arguments.split()) == 2
    assert cause in capfd.readouterr().err.splitlines()[-1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["goal.png", "recipe.yaml"]
    assert (tmp_path / "goal.png").read_text() == "mine"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_that_parses_and_keeps_its_placeholders(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    assert main([command, "--help"]) == 0
    text, (function, _) = capsys.readouterr().out, COMMANDS[command]
    (example,) = re.findall(r"Example: pc3 (.*)", text)
    assert app.parse_args(example.split(), exit_on_error=False)[0] is function
    assert all(placeholder in text for placeholder in re.findall(r"<\w+>", function.__doc__))
