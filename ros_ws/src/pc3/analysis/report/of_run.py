"""What a report says of a recorded run."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from pc3.analysis.report.page import POINTS, fastest_axes, line, numbers
from pc3.analysis.report.run_log import EVENTS, RunLog, Shot
from pc3.bags.recording import Frame, Recording
from pc3.bundle.manifest import Actuator
from pc3.control.signals import SECOND
from pc3.support.arrays import Floats

LATENCIES = "encoder", "planner", "frame to command"


def describe_run(
    recording: Recording, model: str | None, on_frame: Callable[[], object] = lambda: None
) -> dict[str, Any]:
    settings = recording.settings()
    signals: Iterable[tuple[int, Any]] = recording.signals(complaints=True)
    actuators = settings["command"].actuators if "command" in settings else []
    name = settings[min(settings)].model if settings else None
    if model is not None:
        from pc3.bundle.bundle import Bundle
        from pc3.replay.rerun import rerun
        from pc3.replay.setup import Setup

        controller = Setup(Bundle.load(model)).controller(settings)
        signals, actuators, name = rerun(signals, controller), controller.manifest.actuators, model
    log = RunLog(recording.frames)
    for logged, signal in signals:
        log.add(logged, signal)
        if isinstance(signal, Frame):
            on_frame()

    states, latency = log.table("state"), log.table("frame to command")[:, 1]
    stops = sum(e.lane == "command" and e.grave and p.text == "driving" for p, e in _pairs(log))
    facts = {
        "length": f"{log.end:.1f} s, {log.frames} frames",
        "camera": recording.image_topic,
        "commands": recording.command_topic or "none",
        "model": name or "not named",
        "stops": stops,
    }
    if len(latency):
        facts["latency"] = "{:.2f} ms median, {:.2f} ms p99".format(
            *np.percentile(latency, [50, 99])
        )
    notes = list(recording.bag.damage)
    if not len(states):
        notes.append("This bag has no latents or plans. Give --model to compute them.")
    if len(log.events) == EVENTS:
        notes.append(f"Only the first {EVENTS} events are shown.")
    size = (states.shape[1] - 1 - (len(actuators) or 1)) // 2 if len(states) else 0
    axes = fastest_axes(states[:, 1:], size)

    def project(rows: Floats) -> Floats:
        return np.asarray(rows[:, :size] @ axes[:, :2])

    path = states[:: len(states) // (2 * POINTS) + 1]
    return {
        "title": recording.bag.path.resolve().name,
        "kind": "run",
        "facts": list(facts.items()),
        "notes": notes,
        "end": max([log.end, *(event.end for event in log.events)]),
        "shots": [_shot(shot, project, actuators) for shot in log.shots],
        "path": numbers(np.column_stack([path[:, 0], project(path[:, 1:])])),
        "events": [asdict(event) for event in log.events],
        "charts": [chart for chart in _charts(log, actuators) if chart["lines"]],
    }


def _pairs(log: RunLog) -> Iterable[Any]:
    return pairwise(event for event in log.events if event.lane == "command")


def _shot(
    shot: Shot, project: Callable[[Floats], Floats], actuators: list[Actuator]
) -> dict[str, Any]:
    shown: dict[str, Any] = {"time": round(shot.time, 4), "frame": shot.frame, "jpeg": shot.jpeg}
    if plan := shot.plan:
        times = (
            shot.time
            + (plan.start - plan.stamp + plan.period * np.arange(len(plan.actions))) / SECOND
        )
        shown["plan"] = numbers(project(plan.states))
        shown["planned"] = [
            numbers(np.column_stack([times, actuator.reach * actions]))
            for actuator, actions in zip(actuators, plan.actions.T, strict=False)
        ]
    return shown


def _charts(log: RunLog, actuators: list[Actuator]) -> Iterable[dict[str, Any]]:
    def lines(names: dict[str, str], column: int = 1) -> list[dict[str, Any]]:
        tables = {label: log.table(name) for name, label in names.items()}
        return [
            line(k, t[:, 0], t[:, column])
            for k, t in tables.items()
            if len(t) and column < t.shape[1]
        ]

    for i in range(max(len(actuators), log.table("action").shape[1] - 1)):
        chart: dict[str, Any] = {"title": f"Action {i + 1}"}
        if i < len(actuators):
            a = actuators[i]
            chart = {
                "title": f"Action: {a.name}, {a.unit}",
                "limits": [a.low, a.high],
                "actuator": i,
            }
        yield chart | {"lines": lines({"action": "recorded", "replayed": "replayed"}, i + 1)}
    yield {
        "title": "Prediction error",
        "caption": "From each frame's predicted code to the one seen, in standard deviations.",
        "lines": lines({"surprise": "error"}),
    }
    yield {"title": "Latency, ms", "log": True, "lines": lines({name: name for name in LATENCIES})}
