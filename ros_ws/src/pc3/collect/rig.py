"""Recording a rig, whether it is real and reached over ROS, or simulated in lock-step."""

from contextlib import closing
from pathlib import Path
from typing import Protocol

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Box, Loop, scaled
from pc3.collect.collector import Collector
from pc3.collect.exploration import Explorer
from pc3.control.controller import Controller
from pc3.control.safety.limits import Hardware
from pc3.control.state import reach
from pc3.support.arrays import Image
from pc3.support.errors import InputError, Pc3Error


class Rig(Protocol):
    """All that collection and trials know of a rig."""

    seconds: float  # of rig time, so far
    live: bool  # whether it moves on while we think

    def loop(self) -> Loop:
        """The rig's rate and limits."""

    def photograph(self) -> Image:
        """What its camera sees now."""

    def goal_picture(self) -> Image:
        """A simulated rig poses for it; a real one is taken as it stands."""

    def record(self, collector: Collector, bag: Path) -> None:
        """Send the collector's commands until it has no more."""


def choose_region(given: Box | None, free: bool, known: Box | None, has_stops: bool) -> Box | None:
    """A rig is never taken to be `free` of end stops unless its user or its simulator says so."""
    if given and free:
        raise InputError("give --region or --no-end-stops, not both")
    if given and (len(given) != 4 or min(given) < 0 or min(given[2:]) < 4):
        raise InputError(f"a region is X Y W H in pixels, at least 4 each way, not {list(given)}")
    if has_stops and not (given or free or known):
        raise InputError(
            "give --region X Y W H, the box of the picture that the cart or arm must stay inside; "
            "or --no-end-stops if nothing can hit one (from Python: region=, or end_stops=False)"
        )
    return scaled(given, 1) if given else None if free else known


def record(
    rig: Rig,
    collector: Collector,
    bag: Path,
    seconds: float,
    model: Bundle | None,
    judged: bool = False,
) -> Explorer | None:
    """Push at random; or explore with a model, which is first given trials if it is `judged`."""
    explorer = None
    if model:
        loop, manifest = collector.loop, model.manifest
        if abs(loop.period / manifest.period - 1) > 0.05:
            rates = 1 / manifest.period, 1 / loop.period
            raise InputError("the model runs at {:g} Hz, and the rig at {:g}".format(*rates))
        controller = Controller(model, hardware=Hardware.of(loop), delay=manifest.delay)
        explorer = Explorer(controller, reach(loop.actuators), judged)
    collector.prepare(rig.photograph())
    collector.begin(seconds, explorer)
    try:
        with closing(collector):
            rig.record(collector, bag)
    except Pc3Error as error:
        kept = f"; what was recorded is in {bag}" if bag.exists() else ""
        raise type(error)(f"{error}{kept}") from None
    return explorer
