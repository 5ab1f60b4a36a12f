"""MPPI's success and speed, the tuner's promises, and the time for a bottleneck curve."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import torch

from benchmarks.harness import RIGS, UNSEEN, Figure, Run, at_least, at_most, main
from benchmarks.peers.torch_mppi import torch_mppi
from benchmarks.problems import Model, dynamics_on, seconds
from pc3.analysis.bottleneck import systems
from pc3.analysis.bottleneck.curve import betas
from pc3.analysis.evaluate import evaluate
from pc3.analysis.tuning.arenas import Planners, Simulated
from pc3.analysis.tuning.tuner import Trial
from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Search
from pc3.control.planner import Planner
from pc3.plan.mlp import Mlp
from pc3.plan.mppi import Mppi
from pc3.sim.rig_file import load_rig

SIZES = (128, 20), (32, 10), (1024, 20), (4096, 50)  # samples and horizon
BUDGETS = {"pendulum": 0.25, "cartpole": 0.5}  # ms


def successes(rig: str, count: int) -> int:
    bundle = Bundle.load(rig).adjusted(None, {"planner": "mppi"})
    return sum(x.success for x in evaluate(load_rig(rig), bundle, range(UNSEEN, UNSEEN + count)))


def race(samples: int, horizon: int) -> Iterator[Figure]:
    bundle, search = Bundle.load("cartpole"), Search(samples=samples, horizon=horizon)
    networks = Mlp.from_onnx(bundle.dynamics), Mlp.from_onnx(bundle.value)
    model = Model(networks[0], Planner(bundle, "cpu").cost, networks[1], horizon, 1)
    sampling = horizon, samples, search.noise, search.temperature
    mppi = Mppi(dynamics_on(model.dynamics, "compiled"), model.cost, model.terminal, *sampling)
    mppi.start[:] = state = bundle.samples[0]
    peers = [partial(torch_mppi(model, search, traced), state) for traced in (False, True)]
    for peer in 3 * peers:  # tracing optimises over the first calls
        peer()
    ours, *theirs = (seconds(call, 0.5) for call in [partial(mppi.solve, 1), *peers])
    label = f"MPPI, {samples} samples of {horizon} steps"
    yield Figure(
        f"{label}: ms, ours and pytorch-mppi's", [round(1e3 * t, 3) for t in (ours, min(theirs))]
    )
    yield at_least(f"{label}: times as fast", min(theirs) / ours, 2)


def tuned(run: Run, rig: str) -> dict:
    command = [sys.executable, "-m", "pc3_cli", "tune", rig, "--budget-ms", str(BUDGETS[rig])]
    command += ["--out", str(run.folder / f"{rig}.yaml"), "--overwrite", "--json"]
    began = time.monotonic()
    done = subprocess.run(command + ["--seconds", "10"] * run.quick, stdout=subprocess.PIPE)
    promised, took = json.loads(done.stdout), time.monotonic() - began
    bundle = Bundle.load(rig)
    planner = Planners(bundle, "cpu", "auto")(promised["setting"])
    with closing(Simulated(bundle, load_rig(rig), 0)) as arena:
        seeds = range(UNSEEN, UNSEEN + (5 if run.quick else 50))
        fresh = Trial(promised["setting"], [arena(planner, seed) for seed in seeds])
    held = sum(result.success for result in fresh.results)
    miss = abs(fresh.cost / promised["cost"] - 1)
    return {"label": fresh.label, "took": took, "p99": fresh.p99_ms, "miss": miss, "held": held}


def measure(run: Run) -> Iterator[Figure]:
    torch.set_num_threads(1)
    count = 5 if run.quick else 100
    for rig in RIGS:
        found = run.once(f"mppi-{rig}", successes, rig, count)
        yield at_least(f"{rig}: MPPI's successes of {count}", found, 0.95 * count)
    for size in SIZES[:1] if run.quick else SIZES:
        yield from race(*size)
    for name, problem in (
        ("Gaussian", systems.linear_cart_pole()),
        ("discrete", systems.discrete_cart_pole()),
    ):
        took = seconds(partial(problem.curve, betas(problem.critical, 100)))
        yield at_most(f"seconds for a 100-point curve, {name}", took, 5)
    for rig, budget in BUDGETS.items():
        found = run.once(f"tune-{rig}", tuned, run, rig)
        yield Figure(f"{rig}: tuned for {budget} ms", found["label"])
        yield at_most(f"{rig}: minutes of tuning", found["took"] / 60, 3)
        yield at_most(f"{rig}: ms at p99 on fresh seeds", found["p99"], budget)
        yield at_most(f"{rig}: % from the predicted cost", 100 * found["miss"], 10)
        yield Figure(f"{rig}: successes on fresh seeds", found["held"])


if __name__ == "__main__":
    main("tradeoff", measure)
