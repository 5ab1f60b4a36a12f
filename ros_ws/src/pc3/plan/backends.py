"""Choosing what computes the dynamics, and where."""

from functools import partial
from typing import get_args

import numpy as np

from pc3.bundle.bundle import Bundle
from pc3.plan.compiled_dynamics import CompiledDynamics
from pc3.plan.cost import StageCost
from pc3.plan.dynamics import Dynamics
from pc3.plan.ilqr import Ilqr
from pc3.plan.mlp import Mlp
from pc3.plan.mppi import Mppi
from pc3.plan.onnx_dynamics import OnnxDynamics
from pc3.plan.policy import Policy
from pc3.plan.solver import Solver
from pc3.runtime.devices import candidates
from pc3.runtime.fastest import fastest
from pc3.support.arrays import Floats
from pc3.support.choices import Backend
from pc3.support.errors import InputError


def fastest_solver(
    bundle: Bundle, on_cpu: Dynamics, cost: StageCost, terminal: Mlp, backend: str, device: str
) -> tuple[str, Solver]:
    """A warm solver on the fastest back end that `backend` and `device` allow, and its name.

    `on_cpu` is the bundle's `open_predictor`, which every other back end must agree with.
    """
    if backend not in get_args(Backend):
        raise InputError(f"unknown back end {backend!r}; give {', '.join(get_args(Backend))}")
    devices, task_code = candidates(device), np.array(bundle.manifest.task_code)
    search = bundle.manifest.search
    if search.planner == "policy":
        if backend == "onnx":
            raise InputError("the policy runs only on the compiled back end")
        return on_cpu.name, open_policy(bundle, on_cpu, cost, terminal)

    def solver_on(dynamics: Dynamics) -> Ilqr | Mppi:
        if search.planner == "mppi":
            sampling = search.samples, search.noise, search.temperature
            return Mppi(dynamics, cost, terminal, search.horizon, *sampling)
        return Ilqr(dynamics, cost, terminal, search.horizon, search.starts, search.step_sizes)

    makers = {}
    if backend != "onnx" and "cpu" in devices and isinstance(on_cpu, CompiledDynamics):
        makers[on_cpu.name] = partial(solver_on, on_cpu)
    elif backend == "compiled":
        raise InputError("the compiled back end needs device cpu and a model that is a plain MLP")
    for name in devices if backend != "compiled" else ():
        graph = OnnxDynamics(bundle.dynamics, task_code, name)
        makers[graph.name] = partial(solver_on, graph)

    def trial(solver: Ilqr | Mppi, number: int) -> Floats:
        solver.start[:] = bundle.samples[number % len(bundle.samples)]
        solver.draw(number)
        solver.actions[:] = 0
        solver.solve(1)
        # What the back end gave at the first step; later ones would amplify its rounding.
        moved = solver.batch.tried[1, :, -1, : solver.start.shape[1]]
        return np.append(solver.batch.jacobians[0], moved)

    return fastest(makers, solver_on(on_cpu), trial)


def plain_backend(bundle: Bundle, device: str, backend: str) -> str:
    """`backend`, with a choice for `auto` on the CPU that takes no timing."""
    if backend != "auto" or candidates(device) != ["cpu"]:
        return backend
    return open_predictor(bundle).name.partition(":")[0]


def open_policy(bundle: Bundle, on_cpu: Dynamics, cost: StageCost, terminal: Mlp) -> Policy:
    if not bundle.family_graphs or not isinstance(on_cpu, CompiledDynamics):
        raise InputError("this model has no policy: only one from `pc3 train --family` does")
    network, manifest = Mlp.from_onnx(bundle.family_graphs.policy), bundle.manifest
    task_code = np.array(manifest.task_code)
    return Policy(on_cpu, cost, terminal, manifest.search.horizon, network, task_code)


def open_predictor(bundle: Bundle) -> Dynamics:
    """The dynamics on the CPU: compiled, if the graph is the network that the kernel implements."""
    task_code = np.array(bundle.manifest.task_code)
    graph = OnnxDynamics(bundle.dynamics, task_code)
    try:
        compiled = CompiledDynamics(Mlp.from_onnx(bundle.dynamics), task_code)
    except KeyError:
        return graph
    probes = [(state, np.full(len(bundle.manifest.actuators), 0.5)) for state in bundle.samples[:8]]
    same = all(np.allclose(compiled.step(*p), graph.step(*p), atol=1e-3) for p in probes)
    return compiled if same else graph
