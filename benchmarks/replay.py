"""Recording, replaying and reporting: speed, memory and size. Use a quiet machine."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import UNSEEN, Figure, Run, at_least, at_most, lasting, main
from pc3.bags.recording import Recording
from pc3.replay.replay import replay
from pc3_ros.launch.graph import Simulation
from pc3_ros.launch.runner import run_episode

MODES = {
    "not recording": {},
    "recording": {"record": "plain"},
    "compressing": {"record": "packed", "compress": True},
}


def timed(*arguments: str) -> dict[str, float]:
    """One `pc3` command, from start to exit."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "pc3_cli", *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    return {"seconds": seconds, "MB": usage.ru_maxrss / 1e3, "status": process.returncode}


def live(folder: Path, seconds: float, record: str = "", **options) -> dict:
    rig, bag = lasting("cartpole", seconds, folder), str(folder / record) if record else ""
    return run_episode(Simulation(rig, seed=UNSEEN, episode=True, record=bag, **options).nodes())


def speed(bag: Path, **options) -> float:
    with Recording(bag) as recording:
        return replay(recording, **options).times_real_time


def everything(seconds: float, parent: Path) -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory(dir=parent.resolve()) as name:
        folder, latencies = Path(name), {mode: [] for mode in MODES}
        for turn in range(2):  # alternately, so that all see the same machine
            (folder / str(turn)).mkdir()
            for mode, options in MODES.items():
                latency = live(folder / str(turn), seconds, **options)["latency_ms"]
                latencies[mode].append([latency["p50"], latency["p99"]])
        for mode, pairs in latencies.items():
            figures.append(
                Figure(f"latency p50 and p99, {mode}, ms", np.mean(pairs, 0).round(2).tolist())
            )
        live(folder, 10 * seconds, "long", lockstep=True)
        plain, packed, long = folder / "0/plain", folder / "0/packed", folder / "long"
        for label, bag in ("plain", plain), ("compressed", packed):
            size = sum(file.stat().st_size for file in bag.iterdir())
            figures.append(Figure(f"{label}: MB a minute", round(60e-6 * size / seconds)))
            figures.append(at_least(f"{label}: check, times real time", speed(bag), 20))
        figures.append(at_least("ten times as long: check, times real time", speed(long), 20))
        figures.append(
            at_least(
                "another model, times real time",
                speed(plain, model="tests/data/first_release", check=False),
                20,
            )
        )
        figures.append(
            Figure(
                "check on the ONNX back end, times real time",
                round(speed(plain, backend="onnx"), 1),
            )
        )
        for command in ["replay", "--check"], ["report", "--out", str(folder / "r.html")]:
            usual, longer = (timed(*command, str(bag)) for bag in (plain, long))
            name = f"pc3 {command[0]}"
            for key in "seconds", "MB":
                figures.append(
                    Figure(
                        f"{name}: {key}, and on ten times the bag",
                        [round(x[key], 1) for x in (usual, longer)],
                    )
                )
            figures.append(
                at_most(
                    f"{name}: memory on ten times the bag, over that",
                    longer["MB"] / usual["MB"],
                    1.2,
                )
            )
            figures.append(
                at_most(f"{name}: exit status", max(usual["status"], longer["status"]), 0)
            )
    return figures


def measure(run: Run) -> Iterator[Figure]:
    return (
        Figure(*figure)
        for figure in run.once("all", everything, 3 if run.quick else 20, run.folder)
    )


if __name__ == "__main__":
    main("replay", measure)
