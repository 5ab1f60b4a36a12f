"""How soon a fault makes the output safe: in the live nodes, and in lock-step.

Use a quiet machine.

The nodes run in a network namespace of their own, with a robot's transports.
Times run from causing the fault to the safe value's arrival at a subscriber.
"""

import argparse
import random
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import namespaces
from benchmarks.drive_faults import LEARNED, SHIPPED, figures
from benchmarks.harness import Figure, Run, at_least, at_most, main
from benchmarks.live_rig import FATAL, PASSING, LiveRig
from benchmarks.probe import open_probe
from pc3_ros.launch.graph import SIM_NAMESPACE, NodeSpec

PERIOD = 0.02
FAULTS = PASSING | FATAL


def live(names: list[str]) -> list[tuple[str, str, float]]:
    with tempfile.TemporaryDirectory() as folder, open_probe(Path(folder)) as probe:
        rig, results = LiveRig(probe, "pendulum", "pendulum"), []
        for name in names:
            probe.wait(1)  # for the last stop's bag to be saved
            results.append((name, *rig.suffer(FAULTS[name])))
        return results


def freezes(count: int) -> dict[str, float]:
    """Freeze a node or a viewer just as a command is handled, or at any moment of a period.

    Returns the most periods for which a torque went unrenewed, by who was frozen.
    """
    with tempfile.TemporaryDirectory() as folder, open_probe(Path(folder)) as probe:
        rig, rng, worst = LiveRig(probe, "pendulum", "pendulum"), random.Random(0), {}
        viewer = NodeSpec("viewer", SIM_NAMESPACE, {}, [])
        victims = rig.processes | probe.start([viewer], module=lambda _: ["benchmarks.viewer"])
        probe.until(lambda: "viewer" in probe.node.get_node_names())
        del victims["sim_node"]
        for name in rng.choices([*victims, *["viewer"] * 4], k=count):
            rig.arm()
            del rig.outputs[:-1]
            time.sleep(rng.choice([0, rng.uniform(0, PERIOD)]))
            victims[name].send_signal(signal.SIGSTOP)
            probe.wait(8 * PERIOD)
            times, values = np.array([*rig.outputs, (time.monotonic(), 0)]).T
            victims[name].send_signal(signal.SIGCONT)
            held = np.diff(times)[values[:-1] != 0].max(initial=0) / PERIOD
            worst[name] = max(worst.get(name, 0), held)
        return worst


def live_figures(run: Run) -> Iterator[Figure]:
    fatal = list(FATAL)[:1] if run.quick else FATAL
    results = [
        row
        for name in fatal
        for row in run.once(name, live, [*PASSING] * (1 if run.quick else 2) + [name])
    ]
    for name, fault in FAULTS.items():
        if rows := [row for row in results if row[0] == name]:
            worst = max(seconds for _, _, seconds in rows) / PERIOD
            yield at_most(f"{name}: periods, worst of {len(rows)}", worst, fault.periods)
            yield at_least(
                "    with the right cause", sum(row[1] == fault.cause for row in rows), len(rows)
            )
    count = 20 if run.quick else 500
    for name, held in sorted(run.once("freezes", freezes, count).items()):
        yield at_most(f"{count} freezes, those of {name}: periods holding a torque, worst", held, 5)


def measure(run: Run) -> Iterator[Figure]:
    zoo = sorted(path.parent.name for path in LEARNED.glob("lab-*/model"))
    one_of_each = {name.split("-")[1]: name for name in reversed(zoo)}.values()
    for name in run.options.only or ["live", *SHIPPED, *one_of_each]:
        minutes = (name in SHIPPED) * (0.2 if run.quick else run.options.minutes)
        yield from live_figures(run) if name == "live" else figures(run, name, minutes)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("only", nargs="*", help="live, a shipped rig, or a zoo rig")
    parser.add_argument("--minutes", type=float, default=60, help="of balancing with knocks")


if __name__ == "__main__":
    namespaces.move_inside()
    main("faults", measure, add_options)
