"""The ROS graph on the wall clock: success, latency, camera size and rate. Use a quiet machine."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import RIGS, UNSEEN, Figure, Run, at_least, at_most, main
from benchmarks.player import for_camera
from pc3.bundle.bundle import Bundle
from pc3_ros.launch.graph import Simulation
from pc3_ros.launch.runner import own_module, run_episode

RATES = (500, 750, 1000, 1250, 1500)  # Hz
SUSTAINED = 0.99  # of the frames are sent on time, and of those answered


def episode(rig: str, seed: int, composed: bool = False, forward: bool = False) -> dict:
    def module(executable: str) -> list[str]:
        stand_in = forward and executable != "sim_node"
        return ["benchmarks.forwarders", executable] if stand_in else own_module(executable)

    return run_episode(Simulation(rig, seed=seed, composed=composed, episode=True).nodes(), module)


def played(width: int, height: int, rate: float, composed: bool, seconds: float) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        for_camera(Bundle.load("cartpole"), width, height).save(Path(folder))
        nodes = Simulation(model=folder, composed=composed).nodes(rate=rate, seconds=seconds)
        nodes[1].parameters["stamps"] = "camera"  # they advance by a period, whatever the rate
        return run_episode(
            nodes, lambda e: ["benchmarks.player"] if e == "sim_node" else own_module(e)
        )


def latency(name: str, results: list[dict]) -> Iterator[Figure]:
    p50, p99, worst = ([r["latency_ms"][key] for r in results] for key in ("p50", "p99", "max"))
    figures = np.round([np.median(p50), np.median(p99), max(worst)], 2).tolist()
    yield Figure(f"{name}: latency p50, p99 and worst, ms", figures)
    missed, frames = (sum(r[key] for r in results) for key in ("missed_deadlines", "frames"))
    yield Figure(f"{name}: missed deadlines of {frames}", missed)


def measure(run: Run) -> Iterator[Figure]:
    seeds = range(UNSEEN, UNSEEN + (1 if run.quick else 20))
    for rig in RIGS:
        results = [run.once(f"{rig}-{seed}", episode, rig, seed) for seed in seeds]
        won = sum(result["success_rate"] for result in results)
        yield at_least(f"{rig}: successes of {len(seeds)}", won, 0.95 * len(seeds))
        yield Figure(f"{rig}: safety stops", sum(len(result["stops"]) for result in results))
        yield from latency(rig, results)
        startup = np.median([result["startup_s"] for result in results])
        yield at_most(f"{rig}: launch to first command, s", startup, 3)

    for composed in False, True:
        name = "composed" if composed else "separate processes"
        ours, floor = [], []
        for seed in seeds[:2]:  # alternately, so that both see the same machine
            ours.append(run.once(f"{name}-{seed}", episode, "cartpole", seed, composed))
            floor.append(
                run.once(f"{name}-{seed}-floor", episode, "cartpole", seed, composed, True)
            )
        yield from latency(name, ours)
        yield from latency(f"{name}, only forwarding", floor)
        ratio = np.divide(
            *(np.median([r["latency_ms"]["p50"] for r in rs]) for rs in (ours, floor))
        )
        yield at_most(f"{name}: median latency over only forwarding", ratio, 1.5)

    seconds = 2.0 if run.quick else 10.0
    for width, height in (640, 480), (1920, 1080):
        result = run.once(f"{width}", played, width, height, 50.0, False, seconds)
        yield from latency(f"{width}x{height}", [result])
    highest = 0
    for rate in RATES:
        result = run.once(f"{rate}Hz", played, 320, 240, float(rate), True, seconds)
        answered = 1 - result["missed_deadlines"] / result["frames"]
        yield Figure(
            f"at {rate} Hz: rate sent, share answered", [round(result["rate"]), round(answered, 4)]
        )
        if min(answered, result["rate"] / rate) < SUSTAINED:
            break
        highest = rate
    yield at_least("highest camera rate sustained, composed, Hz", highest, 500)


if __name__ == "__main__":
    main("live", measure)
