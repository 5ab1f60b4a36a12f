import json

import yaml

from pc3.bundle.bundle import load_manifest
from pc3_cli.main import main


def test_rounds_improve_the_model_and_go_on_where_they_ended(rig_file, tmp_path, capsys):
    out = tmp_path / "rounds"
    rig = rig_file("pendulum", rate=25, success={"until": 8})
    steps = {"attempts": 1, "encoder_steps": 300, "tracker_steps": 300, "dynamics_steps": 1200}
    (tmp_path / "recipe.yaml").write_text(
        yaml.safe_dump(
            {"first_seconds": 60, "later_seconds": 30, "max_prediction_error": 0.3} | steps
        )
    )
    command = ["learn", rig, "--out", str(out), "--recipe", str(tmp_path / "recipe.yaml")]
    assert main([*command, "--rounds", "1"]) == 0
    first = (out / "model1/manifest.json").stat().st_mtime_ns
    assert main([*command, "--rounds", "2"]) == 0
    assert capsys.readouterr().out.endswith(f"30 s of rig time; the model is {out / 'model2'}\n")
    assert sorted(path.name for path in out.iterdir()) == ["bag1", "bag2", "model1", "model2"]
    assert (out / "model1/manifest.json").stat().st_mtime_ns == first
    before, after = (load_manifest(out / name).provenance.checks for name in ("model1", "model2"))
    assert after["seconds_near_goal"] > before["seconds_near_goal"] + 5
    assert main(["eval", rig, "--model", str(out / "model2"), "--episodes", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["success_rate"] == 1
    assert main(["report", str(out / "bag2"), "--out", str(tmp_path / "bag.html")]) == 0
    assert main(["replay", str(out / "bag2"), "--model", str(out / "model1")]) == 0
