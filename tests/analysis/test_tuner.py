import json

import pytest
import yaml

from pc3.analysis.tuning.arenas import Result
from pc3.analysis.tuning.tuner import FRESH, tune
from pc3.bundle.manifest import Search
from pc3_cli.main import main

TABLE = {  # ms, cost, and whether it holds the goal
    "falls": (0.1, 50, False),
    "rough": (0.2, 110, True),
    "enough": (0.3, 104, True),
    "best": (0.6, 100, True),
    "slow": (3, 80, True),
}


def tuned(budget):
    def arena(name, seed):
        ms, cost, works = TABLE[name]
        return Result(cost * (1 + seed % 3 + (seed >= FRESH)), works, [ms / 1e3] * 10)

    return tune(arena, lambda one: one["planner"], [{"planner": k} for k in TABLE], budget, 60)


@pytest.mark.parametrize(("budget", "name"), [(1, "enough"), (5, "slow"), (0.26, "rough")])
def test_chooses_the_cheapest_within_5_percent_of_the_best_in_the_budget(budget, name):
    tuning = tuned(budget)
    assert (tuning.chosen.planner, tuning.met) == (name, True)
    assert tuning.fresh.cost > 1.3 * tuning.chosen.cost  # it was measured on other seeds


def test_names_the_closest_that_works():
    tuning = tuned(0.15)
    assert (tuning.chosen.planner, tuning.met) == ("rough", False)


def test_the_command_writes_parameters_and_keeps_an_old_file(capsys, tmp_path):
    command = [
        "tune",
        "pendulum",
        "--budget-ms",
        "1000",
        "--seconds",
        "2",
        "--out",
        f"{tmp_path}/p.yaml",
    ]
    assert main([*command, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    written = yaml.safe_load((tmp_path / "p.yaml").read_text())["/**/planner_node"][
        "ros__parameters"
    ]
    assert written == result["setting"] and Search.parse(written, "")
    assert "frontier" in (tmp_path / "p.html").read_text()
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_without_a_simulator_it_says_so_and_an_impossible_budget_writes_nothing(
    capsys, bundle_folder
):
    out = bundle_folder.parent / "p.yaml"
    assert (
        main(
            ["tune", str(bundle_folder), "--budget-ms", "1e-6", "--seconds", "1", "--out", str(out)]
        )
        == 1
    )
    error = capsys.readouterr().err
    assert "no simulator" in error and "the closest is planner" in error
    assert not out.exists()


def test_a_choice_that_fails_its_fresh_episodes_is_replaced():
    def arena(name, seed):
        return Result(100, name == "sound" or seed != FRESH + 2, [1e-4 * len(name)] * 10)

    tuning = tune(
        arena, lambda one: one["planner"], [{"planner": "odd"}, {"planner": "sound"}], 1, 60
    )
    assert (tuning.chosen.planner, tuning.met) == ("sound", True)
