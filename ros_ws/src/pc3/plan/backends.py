"""Choosing what computes the dynamics, and where."""

import logging
import timeit
from typing import get_args

import numpy as np

from pc3.bundle import Bundle
from pc3.choices import Backend
from pc3.errors import InputError
from pc3.plan.compiled_dynamics import CompiledDynamics
from pc3.plan.cost import StageCost
from pc3.plan.dynamics import Dynamics
from pc3.plan.ilqr import Ilqr
from pc3.plan.mlp import Mlp
from pc3.plan.onnx_dynamics import OnnxDynamics


def fastest_solver(
    bundle: Bundle, cost: StageCost, terminal: Mlp, backend: str = "auto", device: str = "auto"
) -> tuple[str, Ilqr]:
    dynamics = open_predictor(bundle) if backend != "onnx" else OnnxDynamics(bundle.dynamics, np.array(bundle.manifest.task_code))
    search = bundle.manifest.search
    return dynamics.name, Ilqr(dynamics, cost, terminal, search.horizon, search.starts)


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
