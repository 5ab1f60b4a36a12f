"""Swinging up and holding under real rigs' faults, with the guard on. A stop is a failure."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import two_hosts
from benchmarks.conditions import conditions, disturbed_rig
from benchmarks.harness import RIGS, UNSEEN, Figure, Run, at_least, main
from pc3 import Controller
from pc3.analysis.evaluate import evaluate
from pc3.bundle.bundle import Bundle

TARGETS = 0.95, 0.95, 0.95, 0.95, 0.9, 0.9, 0.9  # in the order of `conditions`
DELAYS = 0.02, 0.04, 0.06, 0.1, 0.14, 0.2
JITTER = 0.005


def failures(rig: str, disturbances: dict, allowed: float, episodes: int) -> dict[int, str]:
    """What went wrong, by seed, for a controller that allows for that much delay."""
    make = partial(Controller, device="cpu", backend="compiled", delay=allowed)
    seeds = range(UNSEEN, UNSEEN + episodes)
    outcomes = evaluate(disturbed_rig(rig, **disturbances), Bundle.load(rig), seeds, make, jobs=2)
    return {
        o.seed: o.stopped or ("hit an end stop" if o.hit_stop else "not held from 5 s")
        for o in outcomes
        if not o.success
    }


def delay_sweep(run: Run, episodes: int) -> Iterator[Figure]:
    curves = {}
    for rig in RIGS:
        for mode in "on", "off":
            curves[rig, mode] = [
                episodes
                - len(
                    run.once(
                        f"{rig}-{mode}-{d}",
                        failures,
                        rig,
                        {"delay": d, "jitter": JITTER},
                        d * (mode == "on"),
                        episodes,
                    )
                )
                for d in (DELAYS[2:3] if run.quick else DELAYS)
            ]
            yield Figure(
                f"{rig}, compensation {mode}: successes of {episodes} by delay", curves[rig, mode]
            )
    if not run.quick:
        plot(curves, episodes, run.folder / "delay.png")


def plot(curves: dict, episodes: int, path: Path) -> None:
    from matplotlib.figure import Figure as Plot

    figure = Plot((8, 2.8), layout="constrained")
    for axes, rig in zip(figure.subplots(1, 2, sharey=True), RIGS, strict=True):
        for mode, style in ("on", "o-"), ("off", "x--"):
            axes.plot(
                [1e3 * d for d in DELAYS], curves[rig, mode], style, label=f"compensation {mode}"
            )
        axes.set(
            title=rig,
            xlabel="loop delay, ms",
            ylabel=f"successes of {episodes}",
            ylim=(-0.5, episodes + 0.5),
        )
        axes.label_outer()
    figure.axes[0].legend()
    figure.savefig(path, dpi=100)


def far_planner(run: Run, rig: str, episodes: int) -> Iterator[Figure]:
    name = f"{rig}, planner on another host"
    if not two_hosts.available():
        yield Figure(name, "needs root, iproute2 and faketime", ">= 90%")
        return
    seeds = range(UNSEEN, UNSEEN + episodes)
    results = [run.once(f"{rig}-far-{seed}", two_hosts.episode, rig, seed) for seed in seeds]
    won = sum(result["success_rate"] and not result["stops"] for result in results)
    yield at_least(f"{name}: successes of {episodes}", won, 0.9 * episodes)
    yield Figure(
        "    stops", dict(Counter(cause for result in results for cause in result["stops"]))
    )
    for count in "frames", "late_plans", "packets_carried", "packets_lost":
        yield Figure(f"    {count.replace('_', ' ')}", sum(result[count] for result in results))


def measure(run: Run) -> Iterator[Figure]:
    many, few = (2, 1) if run.quick else (50, 10)
    for rig in RIGS:
        for (name, faults), target in zip(conditions(rig).items(), TARGETS, strict=True):
            failed = run.once(f"{rig}-{name}", failures, rig, faults, faults.get("delay", 0), many)
            yield at_least(f"{rig}, {name}: successes of {many}", many - len(failed), target * many)
            yield from (Figure(f"    seed {seed}", cause) for seed, cause in failed.items())
    yield from delay_sweep(run, few)
    for rig in RIGS:
        yield from far_planner(run, rig, few)


if __name__ == "__main__":
    main("robustness", measure)
