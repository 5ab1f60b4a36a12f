import json

import gymnasium
import pytest
import yaml

import pc3
from benchmarks.zoo.zoo import Rig, score
from pc3.bundle.bundle import load_manifest
from pc3.collect import trials
from pc3.training.journal import Journal
from pc3_cli.main import main

SHORT = {"dynamics_steps": 2000, "later_seconds": 25}


def test_a_bare_rod_before_a_cluttered_room_is_learned_from_python(tmp_path):
    class Watched(gymnasium.Wrapper):
        resets = 0

        def reset(self, **options):
            self.resets += 1
            return super().reset(**options)

    rig = Rig("pendulum", 9, "lab")
    env = Watched(rig)
    model = pc3.learn(env, goal=rig.goal_picture(), out=tmp_path, end_stops=False, recipe=SHORT)
    journal = Journal.read(tmp_path)
    assert model == tmp_path / "model" and env.resets == 1
    assert load_manifest(model).files == load_manifest(tmp_path / journal.best).files
    assert "held the goal in 3 of" in (tmp_path / "report.html").read_text()
    assert score(rig, pc3.Controller.load(model), 1) == 1
    assert main(["report", str(tmp_path / "bag2"), "--out", str(tmp_path / "bag.html")]) == 0
    assert main(["replay", str(tmp_path / "bag2"), "--model", str(tmp_path / "model1")]) == 0


def test_a_model_that_cannot_hold_is_not_handed_over_and_a_run_goes_on(rig_file, tmp_path, capsys):
    out, weak = tmp_path / "rounds", {"motor": {"low": -0.1, "high": 0.1, "unit": "N m"}}
    camera = {"width": 200, "height": 150}
    rig = rig_file(
        "pendulum", rate=25, camera=camera, actuators=weak, physics={"damping": {"hinge": 3}}
    )
    (tmp_path / "recipe.yaml").write_text(
        yaml.safe_dump({"dynamics_steps": 600, "max_prediction_error": 1, "terminal": "stage"})
    )
    command = ["learn", rig, "--out", str(out), "--recipe", str(tmp_path / "recipe.yaml")]
    assert main([*command, "--rounds", "1"]) == 1
    assert f"{trials.NEVER_NEAR}: raise the drive's limit" in capsys.readouterr().err
    made = {path: path.stat().st_mtime_ns for path in out.glob("[bm]*/*")}
    assert main([*command, "--rounds", "1"]) == 1
    assert made == {path: path.stat().st_mtime_ns for path in out.glob("[bm]*/*")}
    names = sorted(path.name for path in out.iterdir())
    assert names == ["bag1", "bag2", "model1", "report.html", "rounds.json"]
    assert len(json.loads((out / "rounds.json").read_text())["rounds"]["2"]["trials"]) == 2


def test_a_rig_that_may_have_end_stops_is_not_driven_without_a_region(rig_file, tmp_path):
    zoo = Rig("cartpole", 0, "plain")
    for env in zoo, rig_file("cartpole", region=None):
        with pytest.raises(pc3.InputError, match="give --region"):
            pc3.learn(env, goal=zoo.goal_picture(), out=tmp_path / "out")
    assert zoo.clock == 0 and not list(tmp_path.iterdir())
