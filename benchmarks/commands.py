"""Every command and public function, on a usual input and on one ten times as large.

A command runs on a terminal, so that its longest silence can be timed. Nodes are in `live`.
"""

import os
import pty
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import yaml

from benchmarks.harness import Figure, Run, at_most, lasting, main

PC3 = str(Path(sys.executable).with_name("pc3"))
BRIEF = {
    "encoder_steps": 200,
    "dynamics_steps": 1000,
    "max_prediction_error": 1,
}


def timed(arguments: list[str], folder: Path) -> dict[str, float]:
    """Seconds, the longest of them with no output, and the largest process's peak megabytes."""
    ours, theirs = pty.openpty()
    stamps = [time.monotonic()]
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    environment, text = os.environ | {"TERM": "xterm"}, b""
    process = subprocess.Popen([PC3, *arguments], cwd=folder, env=environment, **streams)
    os.close(theirs)
    with suppress(OSError):  # at its end
        while more := os.read(ours, 65536):
            text = (text + more)[-500:]
            stamps.append(time.monotonic())
    _, status, usage = os.wait4(process.pid, 0)
    os.close(ours)
    if status:
        raise RuntimeError(f"pc3 {' '.join(arguments)}: {text.decode(errors='replace')}")
    stamps.append(time.monotonic())
    silence, took = float(np.diff(stamps).max()), stamps[-1] - stamps[0]
    return {"seconds": took, "silence": silence, "megabytes": usage.ru_maxrss / 1024}


def commands(folder: Path, scale: int) -> dict[str, str]:
    """Later ones use what earlier ones made."""
    size = 4 * scale
    system = {"A": (0.9 * np.eye(size) + 0.1 * np.eye(size, k=1)).tolist(), "B": [1] * size, "Q": 1}
    (folder / "system.yaml").write_text(yaml.safe_dump(system))
    (folder / "brief.yaml").write_text(yaml.safe_dump(BRIEF | {"clips": 400 * scale}))
    rig = Path(lasting("pendulum", 10 * scale, folder)).name
    return {
        "eval": f"eval pendulum --episodes {2 * scale} --jobs 1",
        "run": f"run {rig} --lockstep --record bag",
        "replay": "replay bag --check",
        "report": "report bag",
        "tradeoff, on a bag": "tradeoff pendulum --bag bag",
        "tradeoff, on a system": "tradeoff system.yaml",
        "tune": f"tune pendulum --budget-ms 5 --seconds {3 * scale}",
        "collect": f"collect pendulum --seconds {40 * scale} --goal goal.png --out shaken",
        "train, on bags": "train shaken --goal goal.png --recipe brief.yaml --out from_bags",
        "train, on a rig": "train pendulum --recipe brief.yaml --jobs 1 --out from_rig",
    }


def functions() -> Iterator[Figure]:
    # Late, because a child's peak memory starts from its parent's.
    import cv2

    from benchmarks.problems import seconds
    from pc3 import Controller
    from pc3.sim.rig_file import load_rig

    began = time.perf_counter()
    controller = Controller.load("cartpole")
    yield Figure("Controller.load: seconds", round(time.perf_counter() - began, 2))
    with closing(load_rig("cartpole").open()) as plant:
        frames = [plant.render().copy() for _ in range(50)]
    for width, height in (320, 240), (1024, 768):
        sized, stamps = (
            [cv2.resize(f, (width, height)) for f in frames],
            count(0, controller.period),
        )
        controller.reset()
        took = seconds(partial(_steps, controller, sized, stamps), 0.5) / len(sized)
        yield Figure(f"Controller.step, {width}x{height}: ms", round(1e3 * took, 2))
    began = time.perf_counter()
    controller.set_goal(frames[0])
    yield Figure("Controller.set_goal, a new pose: seconds", round(time.perf_counter() - began, 1))
    yield Figure("all of those: MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def _steps(controller, frames: list, stamps: Iterator[float]) -> None:
    for frame in frames:
        controller.step(frame, next(stamps))


def measure(run: Run) -> Iterator[Figure]:
    helps = (timed(["--help"], run.folder)["seconds"] for _ in range(5))
    yield at_most("pc3 --help: seconds", min(helps), 0.3)
    for scale in (1,) if run.quick else (1, 10):
        shutil.rmtree(folder := run.folder / f"x{scale}", ignore_errors=True)
        folder.mkdir()
        fixed = {"adapt": "adapt cartpole", "report, on a model": "report cartpole"}
        for name, command in (commands(folder, scale) | (fixed if scale == 1 else {})).items():
            found, label = timed(command.split(), folder), f"{name}, x{scale}"
            yield Figure(f"{label}: s, MB", f"{found['seconds']:.1f}, {found['megabytes']:.0f}")
            yield at_most(f"{label}: longest silence, s", found["silence"], 2)
        shutil.rmtree(folder)
    yield from functions()


if __name__ == "__main__":
    main("commands", measure)
