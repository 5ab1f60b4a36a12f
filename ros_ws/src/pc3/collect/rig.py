"""Recording a rig, whether it is real and reached over ROS, or simulated in lock-step."""

from contextlib import closing
from pathlib import Path
from typing import Protocol

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Loop
from pc3.collect.collector import Collector
from pc3.collect.exploration import Explorer
from pc3.control.controller import Controller
from pc3.control.safety.limits import Hardware
from pc3.control.state import reach
from pc3.support.arrays import Image
from pc3.support.errors import InputError, Pc3Error


class Bench(Protocol):
    seconds: float  # of rig time, so far

    def loop(self) -> Loop:
        """The rig's rate and limits."""

    def photograph(self) -> Image: ...

    def record(self, collector: Collector, bag: Path) -> None:
        """Send the collector's commands until it has no more."""


def record(
    bench: Bench, collector: Collector, bag: Path, seconds: float, model: Bundle | None
) -> float:
    """Push at random, or explore with a model. Returns the seconds spent near its goal."""
    explorer = None
    if model:
        loop, manifest = collector.loop, model.manifest
        if abs(loop.period / manifest.period - 1) > 0.05:
            rates = 1 / manifest.period, 1 / loop.period
            raise InputError("the model runs at {:g} Hz, and the rig at {:g}".format(*rates))
        controller = Controller(model, hardware=Hardware.of(loop), delay=manifest.delay)
        explorer = Explorer(controller, reach(loop.actuators))
    collector.begin(seconds, explorer)
    try:
        with closing(collector):
            bench.record(collector, bag)
    except Pc3Error as error:
        kept = f"; what was recorded is in {bag}" if bag.exists() else ""
        raise type(error)(f"{error}{kept}") from None
    return explorer.held if explorer else 0
