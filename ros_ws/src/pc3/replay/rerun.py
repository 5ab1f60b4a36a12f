"""A recording's frames through the whole controller, for a bag that does not say how it ran."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pc3.bags.recording import Frame, Signal
from pc3.control.controller import Controller
from pc3.control.signals import Command, Latent, Plan


class Answer(NamedTuple):
    """What the controller would have done with a frame."""

    frame: int
    command: Command


def rerun(
    signals: Iterable[tuple[int, Signal]], controller: Controller, recorded_delay: bool = True
) -> Iterator[tuple[int, Signal | Answer]]:
    """The signals, with the controller's own latents and plans in place of any recorded ones.

    It is told the recorded commands, because those are what moved the rig.
    """
    for time, signal in signals:
        if isinstance(signal, Latent) and recorded_delay:
            controller.estimator.delay = signal.delay
        if isinstance(signal, Latent | Plan):
            continue
        yield time, signal
        if isinstance(signal, Command):
            controller.estimator.applied(signal)
        elif isinstance(signal, Frame) and (picture := signal.picture()) is not None:
            controller.commander.force_arm()
            if response := controller.respond(picture, signal.stamp):
                latent, plan, command = response
                yield from ((time, x) for x in (latent, plan, Answer(signal.number, command)) if x)
