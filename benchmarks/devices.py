"""Check every device here against the float64 oracle, and time it. Needs no ROS and no MuJoCo."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks import oracle, stored_frames
from benchmarks.harness import RIGS, Figure, Run, at_least, at_most, main
from benchmarks.problems import dynamics_on, ours, seconds, synthetic
from pc3 import Controller
from pc3.bundle.bundle import Bundle
from pc3.plan.mlp import Mlp
from pc3.runtime.devices import PROVIDERS, candidates, why_missing
from pc3.vision.encoder import Encoder
from pc3.vision.preprocess import preprocess

SIZES = [(64, 2), (64, 32), (256, 32), (64, 256), (256, 256), (512, 256)]  # width, starts
ITERATIONS = 2


def check(rig: str, backend: str, steps: int) -> dict[str, float]:
    """Run `Controller` on stored frames; at each, compare what the back end last computed."""
    bundle, (frames, actions) = Bundle.load(rig), stored_frames.load(rig)
    device, kind = ("cpu", backend) if backend == "compiled" else (backend, "onnx")
    controller, mlp = Controller(bundle, device, kind), Mlp.from_onnx(bundle.dynamics)
    encoder = Encoder(bundle.encoder, device)
    times, differences, batches = [], [], []
    for step, frame in enumerate(frames[:steps]):
        began = time.perf_counter()
        action = controller.step(
            frame, step * controller.period, actions[step - 1] if step else None
        )
        times.append(time.perf_counter() - began)
        differences.append(
            np.abs(action - actions[step]).max() / bundle.manifest.actuators[0].reach
        )
        if step % 10 == 1:
            batch = controller.planner.solver.batch
            batches.append((frame, type(batch)(*map(np.copy, batch))))
    batch, errors = batches[0][1], []
    passes = dynamics_on(mlp, backend).bind(batch)
    for frame, saved in batches:
        for array, values in zip(batch, saved, strict=True):
            array[:] = values
        batch.jacobians[:] = batch.tried[..., : len(mlp.skip.T)] = np.nan
        passes.linearise()
        passes.rollout()
        encoder.frames[:] = preprocess(frame, bundle.manifest.view)
        errors += [
            encoder()[0] - oracle.encode(bundle.encoder, encoder.frames),
            batch.jacobians - oracle.jacobian(mlp, batch.points[:-1]),
            batch.tried - oracle.rollout(mlp, batch),
        ]
    return {
        "error": float(np.max([np.abs(error).max() for error in errors])),
        "difference": float(np.median(differences)),
        "ms": 1e3 * float(np.median(times)),
    }


def solve_ms(backend: str, width: int, starts: int) -> float:
    model, (problem,) = synthetic(1, width=width, starts=starts)
    solve = ours(model, dynamics_on(model.dynamics, backend))(problem, ITERATIONS)
    solve()
    return 1e3 * seconds(solve, 0.3)


def measure(run: Run) -> Iterator[Figure]:
    backends = ["compiled", *candidates("auto")]
    for device in PROVIDERS:
        yield Figure(f"{device}: {why_missing(device) or 'available'}", device in backends)
    for rig in RIGS:
        for backend in backends:
            result = run.once(f"{rig}-{backend}", check, rig, backend, 20 if run.quick else None)
            name = f"{rig}, {backend}"
            yield at_most(f"{name}: largest error against float64", result["error"], 0.01)
            yield at_most(
                f"{name}: median change from the stored action", result["difference"], 0.01
            )
            yield Figure(f"{name}: Controller.step, ms", round(result["ms"], 3))
    for width, starts in SIZES[:2] if run.quick else SIZES:
        ms = {b: run.once(f"{b}-{width}-{starts}", solve_ms, b, width, starts) for b in backends}
        name = f"width {width}, {starts} starts, {ITERATIONS} iterations"
        yield from (Figure(f"{name}, {backend}: ms", round(ms[backend], 3)) for backend in backends)
        if (width, starts) == SIZES[-1]:
            name, cpu = (
                f"{name}: GPU over the best CPU path",
                min(ms.pop("compiled"), ms.pop("cpu")),
            )
            yield at_least(name, cpu / min(ms.values()), 20) if ms else Figure(name, None, ">= 20")


if __name__ == "__main__":
    main("devices", measure)
