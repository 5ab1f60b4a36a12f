"""Reports, opened in a real browser."""

import pytest
from playwright.sync_api import expect

from pc3.bags.types import IMAGES, serialise, typestore, writer
from pc3.bags.writer import FILE
from pc3.messages import read_command
from pc3_cli.main import main

MARKUP = "<img src=x onerror=document.title='owned'></script><b>&amp;"


@pytest.fixture
def open_report(open_page, tmp_path):
    def open_(source, *options):
        assert main(["report", str(source), "--out", str(tmp_path / "r.html"), *options]) == 0
        return open_page(tmp_path / "r.html")

    return open_


def test_a_run_shows_every_panel_and_they_move_together(open_report, stored_bag):
    page = open_report(stored_bag("cartpole"))
    titles = [
        "Camera",
        "Latent path",
        "Action: belt, N",
        "Prediction error",
        "Latency, ms",
        "Faults",
    ]
    expect(page.locator("h2")).to_have_text(titles)
    assert page.locator(".limit").count() == 2

    def shown():
        parts = ("img", "src"), (".plan", "points"), (".cursor", "x1"), ("circle", "cx")
        return [page.locator(selector).first.get_attribute(name) for selector, name in parts]

    first = shown()
    page.locator(".seekable").first.click()
    assert all(a != b for a, b in zip(first, shown(), strict=True))
    assert (
        page.evaluate("document.images[0].decode().then(() => document.images[0].naturalWidth)")
        == 320
    )
    page.get_by_role("button").click()
    expect(page.locator("output")).to_contain_text("2.4")


def test_names_and_causes_stay_text_and_faults_and_damage_show(open_report, entries, write_bag):
    def spoilt(entry):
        if entry.topic.endswith("applied") and entry.time > entries[len(entries) * 2 // 3].time:
            command = read_command(typestore().deserialize_cdr(entry.data, entry.kind))
            return entry._replace(data=serialise(writer.command(command._replace(reason=MARKUP))))
        return entry._replace(topic=MARKUP) if entry.kind in IMAGES else entry

    name = MARKUP.replace("/", "")
    file = write_bag(map(spoilt, entries), name) / FILE
    file.write_bytes(file.read_bytes()[:-1_000_000])
    page = open_report(file.parent)
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator("dd").nth(1)).to_have_text(MARKUP)
    expect(page.locator("tr.grave td").last).to_have_text(MARKUP)
    expect(page.locator(".note")).to_contain_text(f"{FILE} is cut short")
    assert (page.locator("img").count(), page.locator("b").count()) == (1, 0)


def test_a_foreign_bag_gets_latents_from_a_model(open_report, entries, write_bag):
    bag = write_bag([e for e in entries if e.topic.endswith(("image_raw", "/commands"))])
    expect(open_report(bag).locator(".note")).to_contain_text("Give --model")
    page = open_report(bag, "--model", "cartpole")
    expect(page.locator("h2").nth(1)).to_have_text("Latent path")
    expect(page.locator(".key", has_text="replayed")).to_be_visible()


def test_a_bundle_shows_its_map_losses_and_errors(open_report, first_release):
    page = open_report("cartpole")
    titles = page.locator("h2").all_text_contents()
    assert {"Latent map, axes 1 and 2", "Multi-step error", "Losses: dynamics"} < set(titles)
    assert page.locator("circle").count() > 3000
    expect(open_report(first_release).locator(".note")).to_contain_text("Train again")


def test_only_a_report_is_overwritten(tmp_path, capsys):
    (tmp_path / "mine.html").write_text("<p>mine")
    assert main(["report", "cartpole", "--out", str(tmp_path / "mine.html")]) == 2
    assert "is not a report" in capsys.readouterr().err
    assert (tmp_path / "mine.html").read_text() == "<p>mine"
