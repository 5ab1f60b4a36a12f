"""`pc3 train` from nothing, five seeds a rig: time, memory, and how well each model controls.

Two run at once, so on two cores the times are upper bounds.
"""

import contextlib
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from joblib import Parallel, delayed

from benchmarks.harness import RIGS, UNSEEN, Figure, Run, at_least, at_most, main
from pc3.analysis.evaluate import evaluate
from pc3.bundle.bundle import Bundle
from pc3.sim.rig_file import load_rig

SEEDS = range(11, 16)  # never used for tuning


def train(rig: str, seed: int, out: Path) -> dict[str, float]:
    command = ["-m", "pc3_cli", "train", rig, "--seed", str(seed), "--out", str(out), "--overwrite"]
    shutil.rmtree(f"{out}.partial", ignore_errors=True)  # resuming would flatter the time
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *command], stdout=sys.stderr)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.2)
    minutes = (time.perf_counter() - began) / 60
    return {"minutes": minutes, "gigabytes": peak / 1e9, "status": process.returncode}


def successes(rig: str, out: Path, episodes: int) -> int:
    outcomes = evaluate(load_rig(rig), Bundle.load(out), range(UNSEEN, UNSEEN + episodes))
    return sum(outcome.success for outcome in outcomes)


def one_model(run: Run, rig: str, seed: int) -> list[Figure]:
    key, episodes = f"{rig}-{seed}", 5 if run.quick else 100
    cost = run.once(f"{key}-train", train, rig, seed, run.folder / key)
    won = 0 if cost["status"] else run.once(key, successes, rig, run.folder / key, episodes)
    return [
        at_most(f"{rig}, seed {seed}: minutes", cost["minutes"], 10),
        at_most(f"{rig}, seed {seed}: peak GB", cost["gigabytes"], 4),
        at_least(f"{rig}, seed {seed}: successes of {episodes}", won, 0.95 * episodes),
    ]


def measure(run: Run) -> Iterator[Figure]:
    seeds = SEEDS[:1] if run.quick else SEEDS
    jobs = (delayed(one_model)(run, rig, seed) for seed in seeds for rig in RIGS)
    for figures in Parallel(2)(jobs):
        yield from figures


if __name__ == "__main__":
    main("training", measure)
