"""A run's signals boiled down to a few numbers each, and a bounded number of pictures."""

import math
from array import array
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from pc3.analysis.report.page import picture
from pc3.bags.recording import Complaint, Frame
from pc3.control.safety import reasons
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.replay.recent import Recent
from pc3.replay.rerun import Answer
from pc3.support.arrays import Floats

SHOTS = 600
EVENTS = 500


@dataclass
class Shot:
    time: float
    frame: int
    jpeg: str
    plan: Plan | None = None


@dataclass
class Event:
    start: float
    end: float
    lane: str
    text: str
    grave: bool


class RunLog:
    """Time is in seconds of the frames' stamps from the first, with any jump closed up."""

    def __init__(self, frames: int) -> None:
        self._stride = math.ceil(frames / SHOTS)
        self.shots: list[Shot] = []
        self.events: list[Event] = []
        self.frames, self.end = 0, 0.0
        self._rows: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._widths: dict[str, int] = {}
        self._open: dict[str, Event] = {}
        self._last = 0, 0  # the last frame's stamp and time of logging
        self._recent: Recent[tuple[float, int]] = Recent()
        self._armed = False  # until the user disarms it, whatever stops it

    def table(self, name: str) -> Floats:
        """Rows of a time and its numbers."""
        return np.reshape(self._rows[name], (-1, self._widths.get(name, 2)))

    def add(self, logged: int, signal: Any) -> None:
        now = self.end + (logged - self._last[1]) / SECOND if self.frames else 0.0
        match signal:
            case Frame():
                self._on_frame(logged, signal)
            case Latent():
                time = self._recent.get(signal.stamp, (self.end,))[0]
                self._note("state", time, *signal.state.tolist())
                self._note("surprise", time, signal.surprise)
                self._time("encoder", time, signal.took)
                self._state("camera", time, signal.fault, grave=True)
                self._state("rig", time, reasons.STRANGER * signal.outside_family, grave=True)
            case Plan():
                self._time("planner", self._recent.get(signal.stamp, (self.end,))[0], signal.took)
                if self.shots and self.shots[-1].plan is None:
                    self.shots[-1].plan = signal
            case Answer():
                self._note("replayed", self.end, *signal.command.action.tolist())
            case Command():
                self._on_command(logged, signal, now)
            case Complaint() if not signal.message.startswith(reasons.STOPPED):
                node = signal.node.rpartition("/")[2].removesuffix("_node")
                self._state(node, now, signal.message, True, lasts=0.5)

    def _on_frame(self, logged: int, frame: Frame) -> None:
        step = (frame.stamp - self._last[0]) / SECOND
        if self.frames:
            waited = (logged - self._last[1]) / SECOND
            self.end += step if 0 < step < 1 else max(waited, 0)
        self._last, self.frames = (frame.stamp, logged), self.frames + 1
        self._recent.keep(frame.stamp, (self.end, logged))
        if frame.number % self._stride == 0 and (seen := frame.picture()) is not None:
            self.shots.append(Shot(self.end, frame.number, picture(seen)))

    def _on_command(self, logged: int, command: Command, now: float) -> None:
        time, seen = self._recent.get(command.latent, (now, None))
        self._note("action", time, *command.action.tolist())
        if seen is not None:
            self._time("frame to command", time, (logged - seen) / SECOND)
        if command.reason in (reasons.DISARMED, *reasons.DRIVEN):
            self._armed = command.reason != reasons.DISARMED
        routine = not self._armed or command.reason in reasons.DRIVEN
        self._state("command", time, command.reason or "driving", grave=not routine)

    def _note(self, name: str, *row: float) -> None:
        if self._widths.setdefault(name, len(row)) == len(row):
            self._rows[name].extend(row)

    def _time(self, stage: str, time: float, seconds: float) -> None:
        if seconds > 0:
            self._note(stage, time, 1e3 * seconds)

    def _state(self, lane: str, time: float, text: str, grave: bool, lasts: float = 0) -> None:
        """Extend the lane's event while its text stays the same."""
        event = self._open.pop(lane, None)
        if event and (not lasts or time < event.end + lasts):
            event.end = max(event.end, time + lasts)
            if event.text == text:
                self._open[lane] = event
                return
        if text and len(self.events) < EVENTS:
            self._open[lane] = Event(time, time + lasts, lane, text, grave)
            self.events.append(self._open[lane])
