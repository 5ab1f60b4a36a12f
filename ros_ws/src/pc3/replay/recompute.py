"""Matching a recording's messages with those that they came from, in bounded memory."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from pc3 import messages
from pc3.bags.compression import original_of
from pc3.bags.recording import Frame, Signal
from pc3.control.safety import reasons
from pc3.control.settings import Settings
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.replay.recent import RECENT, Recent
from pc3.replay.setup import Setup
from pc3.replay.stages import CommandStage, EncoderStage, PlannerStage
from pc3.replay.verdict import Verdict

LAG = SECOND // 10  # each stage runs this far behind the last, as a bag's order is only rough
FRAMES = 256  # the most that are kept while they wait for their latents


class Pair(NamedTuple):
    frame: int
    recorded: Any
    computed: Any


class Recomputation:
    def __init__(self, setup: Setup, settings: dict[str, Settings], verdict: Verdict) -> None:
        self._setup, self._settings, self._verdict = setup, dict(settings), verdict
        self._encoder = EncoderStage(setup, settings["encoder"], verdict)
        self._planner = PlannerStage(setup, settings["planner"], verdict)
        self._commander = CommandStage(setup, settings["command"], verdict)
        self._frames: deque[tuple[int, Frame]] = deque(maxlen=FRAMES)
        self._applied: deque[Command] = deque(maxlen=RECENT)
        self._latents: Recent[Pair] = Recent()
        self._plans: Recent[Pair] = Recent()
        self._waiting: dict[str, deque[tuple[int, Any]]] = {
            role: deque() for role in ("encoder", "planner", "command")
        }
        self._frame = self._answered = 0
        self._plan: Plan | None = None  # the last that a command followed

    def run(self, signals: Iterable[tuple[int, Signal]]) -> None:
        roles = {Latent: "encoder", Plan: "planner", Command: "command"}
        for time, signal in signals:
            if isinstance(signal, Frame):
                self._frames.append((time, signal))
                while len(self._frames) > 16 and self._frames[0][0] < time - 5 * LAG:
                    self._frames.popleft()
                self._catch_up(time)
            elif isinstance(signal, Settings):
                self._waiting[signal.role].append((time, signal))
            elif isinstance(signal, Latent | Plan | Command):
                self._waiting[roles[type(signal)]].append((time, signal))
                if isinstance(signal, Command):
                    self._applied.append(signal)
                    self._catch_up(time)
        self._catch_up(math.inf)

    def _catch_up(self, time: float) -> None:
        for lag, waiting in enumerate(self._waiting.values(), 1):
            # A lock-step run may be logged much faster than real time.
            while waiting and (waiting[0][0] < time - lag * LAG or len(waiting) > 64 * lag):
                match signal := waiting.popleft()[1]:
                    case Latent():
                        self._on_latent(signal)
                    case Plan():
                        self._on_plan(signal)
                    case Command():
                        self._on_command(signal)
                    case Settings():
                        self._on_settings(signal)

    def _on_latent(self, latent: Latent) -> None:
        frame = self._take_frame(latent)
        self._frame = frame.number if frame else self._frame
        computed = self._encoder(latent, frame, self._applied)
        self._latents.keep(latent.stamp, Pair(self._frame, latent, computed))

    def _on_plan(self, plan: Plan) -> None:
        frame, latent, _ = self._latents.get(plan.stamp, (0, None, None))
        _, last, _ = self._plans.get(plan.warm_start, (0, None, None))
        self._plans.keep(plan.stamp, Pair(frame, plan, self._planner(plan, latent, last, frame)))

    def _on_command(self, command: Command) -> None:
        self._answered, recorded, latent = self._latents.get(
            command.latent, (self._answered, None, None)
        )
        # A stop names no plan, so it is given the one that it would have had.
        stopped = command.reason not in reasons.PLANNED
        named = recorded.previous if stopped and recorded else command.plan
        _, _, plan = self._plans.get(named, (0, None, self._plan if stopped else None))
        self._plan = plan
        self._commander(command, latent, plan, self._answered)

    def _on_settings(self, settings: Settings) -> None:
        """A new aim, or a node that was started again."""
        old, self._settings[settings.role] = self._settings[settings.role], settings
        if settings == old:
            return
        if settings.role == "encoder":
            self._encoder = EncoderStage(self._setup, settings, self._verdict)
        elif settings.role == "command":
            self._commander = CommandStage(self._setup, settings, self._verdict)
        elif settings.aim_number > old.aim_number:
            self._planner.change_aim(settings)
        else:
            self._planner = PlannerStage(self._setup, settings, self._verdict)

    def _take_frame(self, latent: Latent) -> Frame | None:
        for count, (_, frame) in enumerate(self._frames, 1):
            if latent.frame is None:
                found = messages.read_time(frame.message.header.stamp) == latent.stamp
            else:
                found = latent.frame in (
                    original_of(frame.message),
                    messages.fingerprint(frame.message),
                )
            if found:
                for _ in range(count):
                    self._frames.popleft()
                return frame
        return None
