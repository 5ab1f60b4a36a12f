"""The page that learning leaves, from folders in every state."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from pc3.analysis.report.of_learning import describe_learning, write_learning_page
from pc3.bags.types import IMAGES
from pc3.collect.trials import Trial
from pc3.training.journal import Journal, Round

MARKUP = "</script><b>it fell"


@pytest.fixture
def learned(tmp_path, entries, write_bag, bundle_folder):
    for name in "bag1", "bag2":
        write_bag(entries, name)
    shutil.copytree(bundle_folder, tmp_path / "model1")
    trials = [
        Trial(start=0, end=1, held=0, effort=0, failure=MARKUP),
        Trial(start=1, end=2.4, held=1.2, effort=0.04),
    ]
    rounds = {1: Round(seconds=3), 2: Round(seconds=3, trials=trials)}
    Journal(rounds=rounds, best="model1", verdict=MARKUP).write(tmp_path)
    return tmp_path


def test_it_shows_the_verdict_the_parts_the_visits_and_the_trials(learned, open_page):
    page = open_page(write_learning_page(learned))
    expect(page.locator(".verdict.passed")).to_have_text(MARKUP)
    expect(page.locator("tbody td:last-child")).to_have_text([MARKUP, "passed"])
    titles = set(page.locator("h2").all_text_contents())
    assert {"Camera", "Visited", "Predicted and seen, code axis 1", "Multi-step error"} < titles
    assert page.locator(".frame").first.locator("circle").count() == 4
    assert page.locator(".frame").last.locator("circle").count() > 400
    assert page.locator(".note, b").count() == 0


def test_predictions_line_up_with_what_happened(learned):
    chart = next(c for c in describe_learning(learned)["charts"] if "Predicted" in c["title"])
    seen, predicted = (np.array(line["points"], float)[:, 1] for line in chart["lines"])
    assert np.isfinite(predicted).mean() > 0.7
    assert 0 < np.nanmean(abs(predicted - seen)) < 0.1 * np.nanstd(seen)


def test_with_no_model_the_parts_are_found_in_the_recording(tmp_path, entries, write_bag):
    write_bag(entries, "bag1")
    page = describe_learning(tmp_path)
    assert not page["passed"] and page["shots"][0]["parts"]


def test_wreckage_gives_notes_and_the_plain_video(tmp_path, entries, write_bag, open_page):
    for name in "bag1", "model1":
        (tmp_path / name).mkdir()
    (tmp_path / "rounds.json").write_text("{")
    (tmp_path / "report.html").write_text("<p>mine")
    write_bag([entry for entry in entries if entry.kind in IMAGES][:8], "unfinished-x")
    page = open_page(write_learning_page(tmp_path))
    causes = ["not valid JSON", "model1 cannot be loaded", "bag1 cannot be read", "too few"]
    expect(page.locator(".note")).to_contain_text(causes)
    expect(page.locator("output")).to_contain_text("frame 0")
    assert (tmp_path / "report.html").read_text() == "<p>mine"


def test_an_empty_folder_gets_a_page_that_the_next_run_replaces(tmp_path, open_page):
    assert (
        write_learning_page(tmp_path) == write_learning_page(tmp_path) == tmp_path / "report.html"
    )
    expect(open_page(tmp_path / "report.html").locator(".note")).to_have_text(
        "Nothing was recorded."
    )
