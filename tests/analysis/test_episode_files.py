import json

import pytest

from pc3.bags.recording import Recording
from pc3.replay.replay import replay
from pc3_cli.main import main


def run(capsys, *arguments):
    status = main(["eval", *map(str, arguments), "--backend", "compiled", "--jobs", "1"])
    return status, *capsys.readouterr()


@pytest.fixture(scope="module")
def rig(rig_file):
    disturbances = {"delay": 0.03, "lost_frames": 0.1}
    return rig_file("pendulum", success={"after": 0.5, "until": 1}, disturbances=disturbances)


def test_each_episode_has_a_bag_that_replays_and_a_report(rig, tmp_path, capsys):
    options = rig, "--episodes", 2, "--seed", 4, "--planner", "mppi", "--json"
    plain = run(capsys, *options)[1]
    status, out, _ = run(capsys, *options, "--record", tmp_path, "--report", tmp_path)
    assert status == 0 and json.loads(out) == json.loads(plain)
    assert len(list(tmp_path.iterdir())) == 4
    for seed in 4, 5:
        with Recording(tmp_path / f"seed-{seed}") as recording:
            result = replay(recording)
        assert result.recomputed and not (result.failure or result.unchecked or result.ties)
        assert 30 < result.checked["planner"] == result.frames < 50
        assert "FAILURE, not in the goal" in (tmp_path / f"seed-{seed}.html").read_text()
    assert main(["report", str(tmp_path / "seed-4"), "--out", str(tmp_path / "again.html")]) == 0


def test_a_task_with_no_lag_and_goals_of_its_own_replays(tmp_path, capsys):
    assert run(capsys, "paper/planar", "--episodes", 1, "--record", tmp_path, "--compress")[0] == 0
    assert main(["replay", str(tmp_path / "seed-0"), "--check"]) == 0
    assert "stage by stage" in capsys.readouterr().out


def test_a_report_alone_leaves_no_bag(rig, tmp_path, capsys):
    assert run(capsys, rig, "--episodes", 1, "--report", tmp_path / "pages")[0] == 0
    assert [path.name for path in tmp_path.glob("*/*")] == ["seed-0.html"]


@pytest.mark.parametrize(
    ("option", "given", "there", "message"),
    [
        ("--record", "out", "out/seed-1/mine", "never overwritten"),
        ("--record", "out", "out/metadata.yaml", "is a bag"),
        ("--record", "out/bags", "out", "is not a folder"),
        ("--report", "out", "out/seed-1.html", "is not a report"),
        ("--report", "all.html", "other", "give a folder"),
    ],
)
def test_nothing_runs_if_a_file_is_in_the_way(option, given, there, message, rig, tmp_path, capsys):
    (tmp_path / there).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / there).write_text("mine")
    status, _, error = run(capsys, rig, option, tmp_path / given)
    assert status == 2 and message in error
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
