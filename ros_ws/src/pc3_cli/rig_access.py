"""What `pc3 collect` and `pc3 learn` share: reaching the rig, its region, and consent."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pc3_cli.consent import ask_consent

if TYPE_CHECKING:
    from pc3.bundle.manifest import Box
    from pc3.collect.rig import Rig
    from pc3.sim.task import Task


def simulated(task: str | None) -> "Task | None":
    if task is None:
        return None
    from pc3.sim.tasks import load_task

    return load_task(task)


@contextmanager
def open_bench(task: "Task | None", namespace: str, image: str, seed: int) -> Iterator["Rig"]:
    if task:
        from pc3.sim.lockstep import LockstepRig

        with closing(LockstepRig(task, seed)) as bench:
            yield bench
    else:
        from pc3_ros.clients.rig import LiveRig
        from pc3_ros.clients.visit import visit

        with visit("collector", namespace, image) as visitor:
            yield LiveRig(visitor)


def region_for(given: "Box | None", no_end_stops: bool, task: "Task | None") -> "Box | None":
    from pc3.collect.rig import choose_region

    known = task.region if task else None
    return choose_region(given, no_end_stops, known, not task or task.has_end_stops)


def take_goal(bench: "Rig", path: Path, countdown: float) -> None:
    from pc3.support.files import atomic
    from pc3.vision.decode import to_png

    if countdown:
        bench.photograph()  # so that a silent camera is reported before anyone walks over
        print(f"hold the rig in its goal pose; taking it in {countdown:g} s", file=sys.stderr)
        time.sleep(countdown)
    with atomic(path) as scratch:
        scratch.write_bytes(to_png(bench.goal_picture()))


def confirm(bench: "Rig", bag: Path, seconds: float, yes: bool) -> None:
    from pc3.bags.writer import describe_rate

    loop = bench.loop()
    print(describe_rate(bag, bench.photograph().nbytes / loop.period / 10, True), file=sys.stderr)
    if not yes:
        limits = ", ".join(f"{a.low:g} to {a.high:g} {a.unit}".strip() for a in loop.actuators)
        ask_consent(
            f"The rig will swing and spin for about {seconds:g} s, at {limits}", "collecting"
        )
