"""The page that a run of `pc3 learn` leaves, from whatever is in its folder."""

import itertools
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from pc3.analysis.report.of_bundle import error_chart, latent_maps
from pc3.analysis.report.of_tracking import Shots, followed
from pc3.analysis.report.page import check_page, fastest_axes, line, numbers, write_page
from pc3.analysis.tracking import Poses, Tracker, spread
from pc3.bags.recording import Frame, Recording
from pc3.bundle.bundle import Bundle, load_manifest
from pc3.control.filter import Filter
from pc3.control.history import History
from pc3.control.signals import SECOND, Command
from pc3.control.state import assemble
from pc3.support.errors import InputError
from pc3.training.journal import Journal

SECONDS, FRAMES, SHOTS = 12, 720, 240  # the most in the stretch of video
VISITS = 400  # frames from all the recordings together, that show where the rig went
SURVEYED = 120  # frames in which to find the parts, if there is no model
AHEAD = 0.2  # seconds that the dynamics are asked to predict
UNFINISHED = "This run stopped before it reached a verdict."


def write_learning_page(folder: Path) -> Path:
    """Writes report.html, or report-2.html if a file of the user's has that name."""
    data = describe_learning(folder)
    for number in itertools.count(1):
        path = folder / ("report.html" if number == 1 else f"report-{number}.html")
        with suppress(InputError, IsADirectoryError):
            check_page(path)
            break
    write_page(path, data)
    return path


def describe_learning(folder: Path) -> dict[str, Any]:
    notes: list[str] = []
    page: dict[str, Any] = {"title": folder.resolve().name, "kind": "learning", "notes": notes}
    page |= {"charts": [], "facts": []}
    journal = Journal()
    with _noted(notes, "The rounds cannot be read"):
        journal = Journal.read(folder)
    verdict = journal.verdict or (
        f"{journal.best} was handed over." if journal.best else UNFINISHED
    )
    page |= {"verdict": verdict, "passed": bool(journal.best), "tables": _trials(journal)}
    seconds = sum(one.seconds for one in journal.rounds.values())
    page["facts"] += [("rounds", len(journal.rounds)), ("rig time", f"{seconds:.0f} s")]

    models = _numbered(folder, "model")
    name, bundle = "", None
    for path in [
        *folder.glob("model"),
        *(m for m in models if m.name == journal.best),
        *models[::-1],
    ]:
        with _noted(notes, f"{path.name} cannot be loaded"):
            name, bundle = journal.best if path.name == "model" else path.name, Bundle.load(path)
            break
    if bundle:
        page["facts"] += [("model shown", name or "model")]
    with _noted(notes, "The video cannot be shown"):
        _add_recordings(page, folder, journal, name, bundle)
    if bundle:
        with _noted(notes, "The latent map cannot be drawn"):
            page["maps"] = latent_maps(bundle)[:1]
    errors, period = {}, 1.0
    for path in models:
        with suppress(InputError, OSError):
            manifest = load_manifest(path)
            period = manifest.period
            if own := manifest.provenance.errors.get("model"):
                errors[path.name] = own
    page["charts"] += error_chart(errors, period)
    return page


@contextmanager
def _noted(notes: list[str], problem: str) -> Iterator[None]:
    """The page explains runs that went wrong, so no failure of a panel may cost the others."""
    try:
        yield
    except Exception as error:
        notes.append(f"{problem}: {error}")


def _numbered(folder: Path, stem: str) -> list[Path]:
    found = [path for path in folder.glob(f"{stem}*") if re.fullmatch(rf"{stem}\d+", path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix(stem)))


def _trials(journal: Journal) -> list[dict[str, Any]]:
    rows = [
        {
            "cells": [
                f"model{number - 1}",
                f"bag{number}, {trial.start:.1f} to {trial.end:.1f} s",
                f"{trial.held:.1f} s",
                f"{trial.effort:.1%}" if trial.held else "",
                trial.failure or "passed",
            ],
            "grave": bool(trial.failure),
        }
        for number, one in sorted(journal.rounds.items())
        for trial in one.trials
    ]
    head = ["model", "recording", "held the goal", "RMS command there", "result"]
    caption = "Judged from the camera alone." if rows else "No model was tried on the rig."
    return [{"title": "Trials", "caption": caption, "head": head, "rows": rows}]


def _add_recordings(
    page: dict[str, Any], folder: Path, journal: Journal, model: str, bundle: Bundle | None
) -> None:
    notes, bags = page["notes"], []
    whole = _numbered(folder, "bag")
    newest = max([*whole, *folder.glob("unfinished-*")], key=os.path.getmtime, default=None)
    for path in whole if newest is None or newest in whole else [*whole, newest]:
        with _noted(notes, f"{path.name} cannot be read"), Recording(path):
            bags.append(path)
    if not bags:
        notes.append("Nothing was recorded.")
        return
    bag, start = _stretch(bags, journal, model)
    tracker = None
    with Recording(bag) as recording:
        with _noted(notes, "No parts are marked"):
            if bundle:
                tracker = Tracker.of_model(bundle, recording)
            else:
                noted = recording.settings().get("command")
                tracker = Tracker.surveyed(recording, noted.region if noted else None, SURVEYED)
        count, commands = _length(recording), list[Command]()
        frames, shots = _frames(recording, start, count, commands), Shots(count, most=SHOTS)
        if not tracker or count < 4:
            page["facts"] += [("video", bag.name)]
            page["shots"] = _plain(frames, shots)
            return
        poses = tracker.follow(frames, shots)
        notes += recording.bag.damage
    page["facts"] += [("video", f"{bag.name}, frames {poses.numbers[0]} to {poses.numbers[-1]}")]
    page |= followed(poses, shots)
    page["facts"] += [("explained in it", f"{poses.explained.mean():.1%}")]
    if bundle:
        with _noted(notes, "Predictions cannot be shown"):
            page["charts"] += _predictions(bundle, poses, commands)
    with _noted(notes, "What was visited cannot be shown"):
        page["visited"] = _visited(tracker, bags, page["shots"][0]["jpeg"])


def _stretch(bags: list[Path], journal: Journal, model: str) -> tuple[Path, float | None]:
    """The model's best trial and its start; or else the last recording."""
    trials = [
        (not trial.failure, trial.held, bag, trial.start)
        for number, one in journal.rounds.items()
        for bag in bags
        if bag.name == f"bag{number}" and model == f"model{number - 1}"
        for trial in one.trials
    ]
    if trials and (journal.best or bags[-1].name.startswith("bag")):
        return max(trials)[2:]
    return bags[-1], None


def _length(recording: Recording) -> int:
    """The frames in a stretch."""
    stamps = [frame.stamp for frame in itertools.islice(recording.only_frames(), 21)]
    period = max(1, np.median(np.diff(stamps, append=stamps[-1])))
    return min(max(20, int(SECONDS * SECOND / period)), FRAMES, recording.frames)


def _frames(
    recording: Recording, start: float | None, count: int, commands: list[Command]
) -> Iterator[Frame]:
    """From `start` seconds on. It fills `commands` with those up to the last frame.

    With no `start` they are the middle of a whole recording, or the end of one that was cut short.
    """
    tail, first = recording.frames - count, next(recording.only_frames()).stamp
    if start is None and recording.bag.path.name.startswith("bag"):
        tail //= 2
    begin = math.inf if start is None else first + start * SECOND
    for _, signal in recording.signals():
        if isinstance(signal, Command):
            commands.append(signal)
        elif isinstance(signal, Frame) and (signal.number >= tail or signal.stamp >= begin):
            if (count := count - 1) < 0:
                return
            yield signal


def _plain(frames: Iterator[Frame], shots: Shots) -> list[dict[str, Any]]:
    numbered, stamps = [], []
    for index, frame in enumerate(frames):
        numbered.append(frame.number)
        stamps.append(frame.stamp)
        if (seen := frame.picture()) is not None:
            shots(index, seen)
    return [
        {"time": (stamps[i] - stamps[0]) / SECOND, "frame": numbered[i], "jpeg": jpeg}
        for i, jpeg in shots.pictures.items()
    ]


def _predictions(bundle: Bundle, poses: Poses, commands: list[Command]) -> list[dict[str, Any]]:
    """The dynamics run on from one frame, under the commands that were really sent."""
    manifest, times, code = bundle.manifest, poses.times, poses.code
    stamps = poses.stamps.tolist()
    history, period = History(manifest.actuators, len(commands)), round(manifest.period * SECOND)
    history.delay, predict = round((manifest.delay or 0) * SECOND), Filter(bundle, history).predict
    waiting, steps = commands[::-1], max(2, round(AHEAD / manifest.period))
    even = abs(np.diff(times) / manifest.period - 1) < 0.3
    predicted = np.full(code.shape, np.nan)
    for i in range(1, len(times) - steps, steps + 2):
        while waiting and waiting[-1].stamp <= stamps[i + steps]:
            history.add(waiting.pop())
        if not (poses.explained[i - 1 : i + 1].all() and even[i - 1 : i + steps].all()):
            continue
        held = history.mean(stamps[i] - period, stamps[i])
        state = assemble(code[i], code[i] - code[i - 1], held, manifest.latent.velocity_scale)
        predicted[i] = code[i]
        for k in range(i, i + steps):
            state = predict(state, stamps[k], stamps[k + 1])
            predicted[k + 1] = state[: code.shape[1]]
    size = manifest.latent.code_size
    seen = np.where(poses.explained[:, None], code, np.nan)
    return [
        {
            "title": f"Predicted and seen, code axis {k + 1}",
            "caption": f"Each stroke is {1e3 * steps * manifest.period:.0f} ms, predicted from its "
            "first frame and the commands.",
            "lines": [line("seen", times, seen @ axis), line("predicted", times, predicted @ axis)],
        }
        for k, axis in enumerate(fastest_axes(bundle.samples, size).T[:size])
    ]


def _visited(tracker: Tracker, bags: list[Path], jpeg: str) -> dict[str, Any] | None:
    """Each part's centre in frames from all over each recording, on a picture of the rig."""
    groups = []
    for bag in bags:
        with Recording(bag) as recording:
            if recording.frames >= 4:
                poses = tracker.follow(spread(recording, max(4, VISITS // len(bags))))
                places = poses.centres[poses.explained if tracker.latent else poses.steady]
                dots = numbers((places.reshape(-1, 2) + 0.5) / tracker.shape[::-1])
                groups += [{"name": bag.name, "dots": dots}] * bool(dots)
    return {"jpeg": jpeg, "groups": groups} if groups else None
