"""Half an hour of the robot's nodes, recording, beside a busy process. Needs 25 GB of disk."""

import contextlib
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import UNSEEN, Figure, Run, at_least, at_most, lasting, main
from benchmarks.replay import timed
from pc3_ros.launch.graph import SIM_NAMESPACE, Robot, Simulation
from pc3_ros.launch.runner import run_episode

WARM = 15  # samples, one a second, before which the black box is still filling
FLAT = 20  # MB that a node may grow by


def soak(seconds: float, folder: Path) -> dict:
    with tempfile.TemporaryDirectory(dir=folder) as name, ThreadPoolExecutor(1) as pool:
        bag = str(Path(name, "bag").resolve())
        rig = lasting("cartpole", seconds, Path(name))
        sim = Simulation(rig, seed=UNSEEN, episode=True, record=bag).nodes()[0]
        robot = Robot("cartpole", record=bag, stops=name, namespace=SIM_NAMESPACE)
        busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
        try:
            episode, memory = pool.submit(run_episode, [sim, *robot.nodes()]), defaultdict(list)
            while not wait([episode], 1).done:
                for child in psutil.Process().children():
                    with contextlib.suppress(psutil.Error, IndexError):
                        node = child.cmdline()[2].partition("pc3_ros.")[2]
                        usage = child.memory_info()  # less the files, which the kernel may drop
                        memory[node].append((usage.rss - usage.shared) / 1e6)
        finally:
            busy.kill()
        memory = {
            node: [np.median(sizes[WARM : 2 * WARM]), np.median(sizes[-WARM:])]
            for node, sizes in memory.items()
            if node not in ("", "sim_node")  # which keeps every frame's score
        }
        return episode.result() | {"memory": memory, "replay": timed("replay", bag, "--check")}


def measure(run: Run) -> Iterator[Figure]:
    result = run.once("soak", soak, 45 if run.quick else 1800, run.folder)
    yield at_least("held throughout", result["success_rate"], 1)
    yield at_most("safety stops", len(result["stops"]), 0)
    yield from (Figure("    cause", cause) for cause in result["stops"])
    frames = result["frames"]
    yield at_most(
        f"missed deadlines, % of {frames}", 100 * result["missed_deadlines"] / frames, 0.1
    )
    yield Figure("frames that the simulator itself skipped", result["frames_not_simulated"])
    yield Figure("latency, ms", result["latency_ms"])
    yield at_most("messages dropped by the recorder", result["recording"]["dropped"], 0)
    for node, (first, last) in result["memory"].items():
        yield at_most(f"{node}: growth from {first:.0f} MB", last - first, FLAT)
    yield at_most("`pc3 replay --check` of the whole: exit status", result["replay"]["status"], 0)
    yield Figure(
        "    its seconds and peak MB", [round(result["replay"][k]) for k in ("seconds", "MB")]
    )


if __name__ == "__main__":
    main("soak", measure)
