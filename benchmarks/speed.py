"""The planner against other solvers, side by side on one core. Run it on a quiet machine."""

import os
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import torch

from benchmarks import scaling, stored_frames
from benchmarks.harness import RIGS, UNSEEN, Figure, Run, at_least, at_most, main
from benchmarks.peers.casadi_fatrop import fatrop, linearisation
from benchmarks.peers.crocoddyl_box import box_solver
from benchmarks.peers.eager_torch import TorchDynamics
from benchmarks.peers.jax_ilqr import jax_ilqr
from benchmarks.problems import Model, Problem, dynamics_on, logged, ours, race, seconds, synthetic
from pc3 import Controller
from pc3.plan.ilqr import Ilqr
from pc3.plan.matmul import aligned_zeros, product
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.rig_file import load_rig

CROCODDYL = {
    f"Crocoddyl {kind}{', feasible' * feasible}": (kind, feasible)
    for kind in ("BoxDDP", "BoxFDDP")
    for feasible in (False, True)
}


def side_by_side(rig: str, count: int) -> dict:
    model, problems = logged(rig, UNSEEN, count)
    solvers = {
        "compiled": ours(model, dynamics_on(model.dynamics, "compiled")),
        "ONNX Runtime": ours(model, dynamics_on(model.dynamics, "cpu")),
        "eager torch": ours(model, TorchDynamics(model.dynamics)),
        **{name: box_solver(model, *settings) for name, settings in CROCODDYL.items()},
        "Fatrop": fatrop(model),
        "JAX": jax_ilqr(model),
        "JAX unrolled": jax_ilqr(model, unroll=4),
    }
    races = [race(model, problem, solvers) for problem in problems]
    iteration, points = one_iteration(model, problems[0])
    return {
        "median": {name: np.median([r[name] for r in races]) for name in solvers},
        "solved": {name: int(np.isfinite([r[name] for r in races]).sum()) for name in solvers},
        "iteration": iteration,
        "casadi": seconds(linearisation(model, points), 0.3),
        "share": flops(model) / iteration / matrix_rate(),
    }


def one_iteration(model: Model, problem: Problem) -> tuple[float, np.ndarray]:
    """Seconds that a second iteration adds, and the trajectory's points."""
    solver = Ilqr(dynamics_on(model.dynamics, "compiled"), *model[1:])
    solver.start[:] = problem.start

    def solve(iterations: int) -> None:
        solver.guess(0.5)
        assert solver.solve(iterations) == iterations

    extra = seconds(lambda: solve(2), 0.3) - seconds(lambda: solve(1), 0.3)
    return extra, solver.batch.points[:-1, 0]


def flops(model: Model) -> int:
    """Of one iteration's matrix products, without padding."""
    (d, n), weights = model.dynamics.skip.shape, model.dynamics.weights
    forward = sum(w.size for w in weights) + d * n
    reverse = len(model.dynamics.factored_last_layer()[1]) * sum(w.size for w in weights[:-1])
    return 2 * model.horizon * model.starts * (5 * forward + reverse + 2 * n * d * (n + d))


def matrix_rate() -> float:
    """The most float32 operations a second that any of three libraries gets from this core."""
    x, w, out = aligned_zeros(3, 512, 512) + np.float32(1)
    small, tensors = aligned_zeros(3, 64, 64), [torch.from_numpy(a) for a in (x, w)]
    return max(
        2 * 512**3 / seconds(lambda: np.dot(x, w, out), 0.2),
        2 * 512**3 / seconds(lambda: torch.mm(*tensors), 0.2),
        2 * 64**3 / seconds(lambda: product(small[0], small[1], small[2], small[2], 64), 0.2),
    )


def paper_setting() -> float:
    model, (problem,) = synthetic(1, latent=3, width=30, horizon=10, starts=6)
    return seconds(ours(model, dynamics_on(model.dynamics, "compiled"))(problem, 4), 0.3)


def step_times(rig: str) -> list[float]:
    """Median seconds a step: back to back, and in closed loop with the renderer between steps."""
    controller, (frames, actions) = Controller.load(rig, "cpu"), stored_frames.load(rig)
    stored, closed = [], []

    def timed(times: list[float], *arguments: object) -> np.ndarray:
        began = time.perf_counter()
        action = controller.step(*arguments)
        times.append(time.perf_counter() - began)
        return action

    for step, frame in enumerate(frames):
        timed(stored, frame, step * controller.period, actions[step - 1] if step else None)
    controller.reset()
    with closing(MujocoPlant(load_rig(rig))) as plant:
        plant.reset(UNSEEN)
        for step in range(1000):
            plant.advance(timed(closed, plant.render(), step * plant.period), plant.period)
    return [np.median(stored), np.median(closed)]


def measure(run: Run) -> Iterator[Figure]:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    count = 4 if run.quick else 40
    for rig in RIGS:
        result = run.once(rig, side_by_side, rig, count)
        median = result["median"]
        for name, value in median.items():
            label = f"{rig}, {name} (solves {result['solved'][name]} of {count}): median ms"
            yield Figure(label, round(1e3 * value, 3))
        for label, names, target in [
            ("Crocoddyl with Python's callbacks", CROCODDYL, 20),
            ("Fatrop", ["Fatrop"], 20),
            ("the fastest compiled peer", ["Fatrop", "JAX", "JAX unrolled"], 2),
        ]:
            ratio = min(median[name] for name in names) / median["compiled"]
            yield at_least(f"{rig}: times faster than {label}", ratio, target)
        ratio = median["eager torch"] / median["ONNX Runtime"]
        yield at_least(f"{rig}: ONNX Runtime, times faster than eager torch", ratio, 5)
        ratio = result["casadi"] / result["iteration"]
        yield Figure(f"{rig}: one iteration, ms", round(1e3 * result["iteration"], 4))
        yield at_least(f"{rig}: an iteration, times faster than CasADi's linearisation", ratio, 8)
        yield Figure(
            f"{rig}: an iteration's share of the matrix-product rate", round(result["share"], 2)
        )
        stored, closed = run.once(f"{rig}-step", step_times, rig)
        yield at_most(f"{rig}: Controller.step on stored frames, ms", 1e3 * stored, 0.5)
        yield at_most(f"{rig}: Controller.step between renderings, ms", 1e3 * closed, 0.5)
    yield Figure(
        "the paper's pendulum setting, ms", round(1e3 * run.once("paper", paper_setting), 3)
    )
    yield from scaling.measure(run)


if __name__ == "__main__":
    main("speed", measure)
