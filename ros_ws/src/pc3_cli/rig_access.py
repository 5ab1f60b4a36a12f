"""What `pc3 collect` and `pc3 learn` share: reaching the rig, its region, and consent."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pc3.support.errors import InputError
from pc3_cli.consent import ask_consent

if TYPE_CHECKING:
    from pc3.bundle.manifest import Box
    from pc3.collect.rig import Bench
    from pc3.sim.task import Task


def simulated(task: str | None) -> "Task | None":
    if task is None:
        return None
    from pc3.sim.tasks import load_task

    return load_task(task)


@contextmanager
def open_bench(task: "Task | None", namespace: str, image: str, seed: int) -> Iterator["Bench"]:
    if task:
        from pc3.sim.lockstep import SimulatedBench

        with closing(SimulatedBench(task, seed)) as bench:
            yield bench
    else:
        from pc3_ros.clients.rig import LiveBench
        from pc3_ros.clients.visit import visit

        with visit("collector", namespace, image) as visitor:
            yield LiveBench(visitor)


def choose_region(given: "Box | None", no_end_stops: bool, task: "Task | None") -> "Box | None":
    """A real rig is never taken to be free of end stops unless its user says so."""
    if given and no_end_stops:
        raise InputError("give --region or --no-end-stops, not both")
    if given and (min(given) < 0 or min(given[2:]) < 4):
        raise InputError(f"a region is X Y W H in pixels, at least 4 each way, not {list(given)}")
    if not (given or no_end_stops or task):
        raise InputError(
            "give --region X Y W H, the box of the picture that the cart or arm must stay inside; "
            "or --no-end-stops if nothing can hit one"
        )
    return given or (task.region if task and not no_end_stops else None)


def take_goal(bench: "Bench", path: Path, countdown: float) -> None:
    from pc3.support.files import atomic
    from pc3.vision.decode import to_png

    if countdown:
        bench.photograph()  # so that a silent camera is reported before anyone walks over
        print(f"hold the rig in its goal pose; taking it in {countdown:g} s", file=sys.stderr)
        time.sleep(countdown)
    with atomic(path) as scratch:
        scratch.write_bytes(to_png(bench.photograph()))


def confirm(bench: "Bench", bag: Path, seconds: float, yes: bool) -> None:
    from pc3.bags.writer import describe_rate

    loop = bench.loop()
    print(describe_rate(bag, bench.photograph().nbytes / loop.period, True), file=sys.stderr)
    if not yes:
        limits = ", ".join(f"{a.low:g} to {a.high:g} {a.unit}".strip() for a in loop.actuators)
        ask_consent(f"The rig will swing and spin for {seconds:g} s, at {limits}", "collecting")
