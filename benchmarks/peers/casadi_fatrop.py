"""CasADi with every function generated as C and compiled for this CPU, and Fatrop on top."""

import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path

import casadi as ca
import numpy as np

from benchmarks import oracle
from benchmarks.problems import Model, Problem, Solver
from pc3.plan.mlp import Mlp
from pc3.support.arrays import Floats

FLAGS = ["-O3", "-march=native", "-ffast-math", "-fPIC", "-shared"]
_BUILD = tempfile.TemporaryDirectory()


def fatrop(model: Model) -> Solver:
    """Multiple shooting with exact Hessians, in the stage-wise order that Fatrop detects."""
    (d, n), horizon = model.dynamics.skip.shape, model.horizon
    goal, weights, normals, offsets, limits = (np.array(x, float) for x in model.cost)
    step, value = _function("step", model.dynamics), _function("value", model.terminal)
    variables, start = ca.MX.sym("x", horizon * d + n), ca.MX.sym("start", n)
    points = ca.vertsplit(variables, [*range(0, horizon * d + 1, d), horizon * d + n])
    total, gaps = ca.sumsqr(value(points[-1])), []
    for point, following in pairwise(points):
        total += ca.dot(ca.DM(weights), (point - goal) ** 2)
        if len(offsets):
            total += ca.sumsqr(ca.fmax(ca.DM(normals) @ point[: normals.shape[1]] - offsets, 0))
        gaps.append(following[:n] - step(point))
    gaps.insert(1, points[0][:n] - start)
    options = {
        "structure_detection": "auto",
        "equality": [True] * n * len(gaps),
        "print_time": False,
    }
    nlp = {"x": variables, "p": start, "f": total, "g": ca.vertcat(*gaps)}
    symbolic = ca.nlpsol("symbolic", "fatrop", nlp, options)
    library = _compile([symbolic.oracle(), *map(symbolic.get_function, symbolic.get_function())])
    free = np.full(n, np.inf)
    low, high = (
        np.r_[np.tile(np.r_[s * free, limit], horizon), s * free]
        for s, limit in zip((-1, 1), limits, strict=True)
    )

    @cache
    def solver(iterations: int) -> ca.Function:
        # A small first barrier keeps it near its guess, which suits a warm start.
        settings = {"print_level": 0, "max_iter": iterations, "mu_init": 1e-2}
        return ca.nlpsol("compiled", "fatrop", library, options | {"fatrop": settings})

    def prepare(problem: Problem, iterations: int) -> Callable[[], Floats]:
        fixed = {"p": problem.start.astype(float), "lbx": low, "ubx": high, "lbg": 0, "ubg": 0}
        fixed, run = {name: ca.DM(value) for name, value in fixed.items()}, solver(iterations)
        guesses = [_rolled_out(model, problem.start, u) for u in problem.guess.swapaxes(0, 1)]

        def solve() -> Floats:
            found = [run(x0=guess, **fixed)["x"].full()[:-n] for guess in guesses]
            return np.stack([x.reshape(horizon, d)[:, n:] for x in found], 1)

        return solve

    return prepare


def linearisation(model: Model, points: Floats) -> Callable[[], object]:
    """Only the Jacobians at `points` (H, n + m), through CasADi's overhead-free buffer call."""
    step = _function("step", model.dynamics)
    x = ca.MX.sym("x", points.shape[1])
    mapped = ca.Function("at", [x], [ca.densify(ca.jacobian(step(x), x))]).map(len(points))
    function = ca.external(mapped.name(), _compile([mapped]))
    buffer, call = function.buffer()
    arrays = np.array(points, float), np.empty(function.nnz_out(0))
    buffer.set_arg(0, memoryview(arrays[0]))
    buffer.set_res(0, memoryview(arrays[1]))
    call()
    jacobians = arrays[1].reshape(*points.shape, -1).swapaxes(1, 2)
    np.testing.assert_allclose(jacobians, oracle.jacobian(model.dynamics, points), atol=1e-5)
    return lambda keep=(function, buffer, arrays): call()


def _function(name: str, mlp: Mlp) -> ca.Function:
    x = ca.MX.sym("x", len(mlp.skip))
    constants = oracle.converted(mlp, lambda array: ca.DM(np.atleast_2d(array).astype(float)))
    return ca.Function(name, [x], [oracle.network(constants, x.T, ca.sqrt).T])


def _rolled_out(model: Model, state: Floats, actions: Floats) -> ca.DM:
    points = []
    for action in actions:
        points.append(np.r_[state, action])
        state = oracle.forward(model.dynamics, points[-1])
    return ca.DM(np.concatenate([*points, state]))


def _compile(functions: list[ca.Function]) -> str:
    folder = Path(tempfile.mkdtemp(dir=_BUILD.name))
    generator = ca.CodeGenerator("generated.c")
    for function in functions:
        generator.add(function)
    source = generator.generate(f"{folder}/")
    subprocess.run(["cc", *FLAGS, source, "-o", folder / "generated.so", "-lm"], check=True)
    return str(folder / "generated.so")
