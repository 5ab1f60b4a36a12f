"""How soon the live nodes make the output safe. Use a quiet machine.

Times run from causing the fault to the safe value's arrival at a subscriber.
"""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.conditions import disturbed_rig
from benchmarks.harness import RIGS, UNSEEN, Figure, Run, at_least, at_most, main
from benchmarks.live_rig import FATAL, PASSING, LiveRig
from benchmarks.probe import open_probe
from pc3 import Controller
from pc3.analysis.evaluate import episode
from pc3.control.safety.reasons import REVERSED
from pc3.sim.mujoco_plant import MujocoPlant

PERIOD = 0.02
FAULTS = PASSING | FATAL


def live(names: list[str]) -> list[tuple[str, str, float]]:
    with tempfile.TemporaryDirectory() as folder, open_probe(Path(folder)) as probe:
        rig, results = LiveRig(probe, "pendulum", "pendulum"), []
        for name in names:
            probe.wait(1)  # for the last stop's bag to be saved
            results.append((name, *rig.suffer(FAULTS[name])))
        return results


def reversed_motor(rig: str, delay: float, episodes: int) -> float:
    """The longest time to the stop, in lock-step."""
    controller, times = Controller.load(rig, delay=delay), []
    with closing(MujocoPlant(disturbed_rig(rig, reversed=True, delay=delay))) as plant:
        for seed in range(UNSEEN, UNSEEN + episodes):
            stops = [controller.commander.stopped for _ in episode(plant, controller, seed, 1.5)]
            times.append(PERIOD * stops.index(REVERSED) if REVERSED in stops else float("inf"))
    return max(times)


def measure(run: Run) -> Iterator[Figure]:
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
    for rig in RIGS:
        for delay in 0, 0.06:
            worst = run.once(f"{rig}-{delay}", reversed_motor, rig, delay, 2 if run.quick else 50)
            yield at_most(f"reversed motor, {rig}, {delay} s delay: seconds, worst", worst, 1)


if __name__ == "__main__":
    main("faults", measure)
