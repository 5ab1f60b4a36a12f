"""Replaying a bag, and what came of it."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pc3.bags.carried import carried_model
from pc3.bags.compression import original_of
from pc3.bags.recording import Frame, Recording, Signal
from pc3.bundle.bundle import Bundle
from pc3.control.settings import Settings
from pc3.control.signals import Command
from pc3.control.state import reach
from pc3.replay.recent import Recent
from pc3.replay.recompute import Recomputation
from pc3.replay.rerun import Answer, rerun
from pc3.replay.setup import Setup
from pc3.replay.verdict import STAGES, TOLERANCE, Divergence, Listener, Verdict
from pc3.support.errors import InputError


@dataclass(frozen=True)
class Result:
    model: str
    model_changed: bool  # whether its files are other than the recorded model's
    recomputed: bool  # stage by stage; or else it was run again from the frames alone
    frames: int
    checked: dict[str, int]
    unchecked: dict[str, int]
    unsettled: dict[str, int]  # of those, the ones that were computed again and came out otherwise
    lossy: int  # frames that are JPEG copies of those that the encoder saw
    ties: int
    max_difference: float  # between commands, as a share of the reach
    rms_difference: float
    divergence: Divergence | None
    damage: list[str]
    times_real_time: float

    @property
    def failure(self) -> str:
        """Why the check fails, or an empty string."""
        if self.divergence:
            return f"{self.divergence}{' (the model is not the recorded one)' * self.model_changed}"
        for stage in STAGES if self.recomputed else ["command"]:
            if not self.checked.get(stage):
                return f"the recording has nothing to check the {stage} stage against"
        return ""

    def describe(self) -> str:
        how = "recomputed stage by stage" if self.recomputed else "run from the frames alone"
        lines = [
            f"{self.frames} frames, {how} with {self.model}, "
            f"at {self.times_real_time:.0f}x real time"
        ]
        if compared := self.checked.get("command"):
            lines.append(
                f"{compared} commands differ from the recorded ones by at most "
                f"{self.max_difference:.2%} of their reach, and {self.rms_difference:.2%} rms"
            )
        if self.lossy and self.recomputed:
            lines.append("the frames are JPEG copies, so the encoder is checked only coarsely")
        for why, counts in {
            "the bag lacks what they came from": Counter(self.unchecked) - Counter(self.unsettled),
            "rounding or JPEG could explain how they differ": self.unsettled,
        }.items():
            if counts:
                listed = ", ".join(f"{count} {stage}" for stage, count in counts.items())
                lines.append(f"not checked, as {why}: {listed}")
        return "\n".join([*lines, self.failure or "the run is reproduced"])


def load_model(
    recording: Recording, settings: dict[str, Settings], model: str | os.PathLike[str] | None
) -> tuple[str, Bundle]:
    """`model`, or else the one that the recording carries, or else the one that it names."""
    if model is not None:
        return os.fspath(model), Bundle.load(model)
    if not settings:
        raise InputError(f"{recording.bag.path} does not name its model; give --model")
    if carried := carried_model(recording.bag.path, settings.values()):
        return str(carried), Bundle.load(carried)
    name = settings[min(settings)].model
    try:
        return name, Bundle.load(name)
    except InputError as error:
        raise InputError(f"{error}; that is the bag's model, so give --model") from None


def replay(
    recording: Recording,
    model: str | os.PathLike[str] | None = None,
    *,
    check: bool = True,
    tolerance: float = TOLERANCE,
    device: str = "cpu",
    backend: str = "auto",
    delay: float | None = None,
    listener: Listener | None = None,
    on_frame: Callable[[], object] = lambda: None,
) -> Result:
    """Recompute each stage if the bag allows it. Without `check`, another model runs by itself."""
    settings = recording.settings()
    name, bundle = load_model(recording, settings, model)
    setup = Setup(bundle, "cpu" if device == "auto" else device, backend, delay)
    verdict = Verdict(reach(bundle.manifest.actuators), tolerance, listener)
    changed = any(node.digest != bundle.manifest.digest for node in settings.values())
    recomputed = recording.traceable and len(settings) == len(STAGES) and (check or not changed)
    frames = lossy = 0

    def signals() -> Iterator[tuple[int, Signal]]:
        nonlocal frames, lossy
        for entry in recording.signals():
            if isinstance(entry[1], Frame):
                frames += 1
                lossy += original_of(entry[1].message) is not None
                on_frame()
            yield entry

    if recomputed:
        recomputation = Recomputation(setup, settings, verdict)
        began = time.perf_counter()
        recomputation.run(signals())
    else:
        controller = setup.controller(settings)
        began = time.perf_counter()
        _compare(
            rerun(signals(), controller, delay is None),
            verdict,
            recording.command_topic is not None,
        )
    verdict.conclude()
    return Result(
        model=name,
        model_changed=changed,
        recomputed=recomputed,
        frames=frames,
        checked=dict(verdict.checked),
        unchecked=dict(verdict.unchecked),
        unsettled=dict(verdict.unsettled),
        lossy=lossy,
        ties=verdict.ties,
        max_difference=verdict.largest,
        rms_difference=verdict.rms,
        divergence=verdict.divergence,
        damage=recording.bag.damage,
        times_real_time=frames * bundle.manifest.period / (time.perf_counter() - began),
    )


def _compare(signals: Iterable[tuple[int, Any]], verdict: Verdict, has_commands: bool) -> None:
    """Each recorded command that drove the rig, against the answer to the same frame."""
    answers: Recent[Answer] = Recent()
    newest, count = None, 0
    for _, signal in signals:
        if isinstance(signal, Answer):
            newest = signal
            answers.keep(signal.command.stamp, signal)
            count += 1
            if not has_commands:
                verdict.report(signal.frame, None, signal.command)
        elif isinstance(signal, Command) and signal.latent is not None and not signal.reason:
            # A PC3 command may name its frame by arrival, which the bag does not have.
            answer = answers.get(signal.latent, newest if signal.plan is not None else None)
            if answer and count > 1:  # there is no plan yet for the first frame
                verdict.compare(answer.frame, signal, answer.command)
