"""Choosing a dynamics back end."""

import timeit
from functools import partial
from typing import get_args

import numpy as np

from pc3.bundle import Bundle
from pc3.choices import Backend
from pc3.errors import InputError
from pc3.plan.compiled_dynamics import CompiledDynamics
from pc3.plan.dynamics import Dynamics
from pc3.plan.ilqr import STEP_SIZES
from pc3.plan.mlp import Mlp
from pc3.plan.onnx_dynamics import OnnxDynamics


def open_dynamics(bundle: Bundle, backend: str = "auto", device: str = "auto") -> Dynamics:
    """The named back end; for `auto`, whichever does one iteration's work faster here."""
    if backend not in get_args(Backend):
        raise InputError(f"unknown back end {backend!r}; give {', '.join(get_args(Backend))}")
    graph = OnnxDynamics(bundle.dynamics, np.array(bundle.manifest.task_code), device)
    if backend == "onnx":
        return graph
    compiled = _compile(bundle, graph)
    if backend == "compiled":
        if compiled is None:
            raise InputError("the compiled back end cannot run this dynamics.onnx; give onnx")
        return compiled
    return min(graph, compiled, key=partial(_seconds, bundle)) if compiled else graph


def open_predictor(bundle: Bundle, device: str = "auto") -> Dynamics:
    """For single steps, where there is nothing to time: the kernel if it can run the graph."""
    graph = OnnxDynamics(bundle.dynamics, np.array(bundle.manifest.task_code), device)
    return _compile(bundle, graph) or graph


def _compile(bundle: Bundle, graph: Dynamics) -> Dynamics | None:
    """The kernel, if the weights in the graph really make the network that it implements."""
    try:
        mlp = Mlp.from_onnx(bundle.dynamics)
    except KeyError:
        return None
    compiled = CompiledDynamics(mlp, np.array(bundle.manifest.task_code))
    states = bundle.samples[:8]
    probe = states, np.full((len(states), len(bundle.manifest.actuators)), 0.5, np.float32)
    return compiled if np.allclose(compiled.step(*probe), graph.step(*probe), atol=1e-3) else None


def _seconds(bundle: Bundle, dynamics: Dynamics) -> float:
    h, s = bundle.manifest.search.horizon, bundle.manifest.search.starts
    n, m = bundle.manifest.state_size, len(bundle.manifest.actuators)
    linearise_shapes = (h * s, n), (h * s, m)
    rollout_shapes = (s, n), (h, s, n), (h, s, len(STEP_SIZES), m), (h, s, m, n), (m,), (m,)

    def iteration() -> None:
        dynamics.linearise(*(np.zeros(shape, np.float32) for shape in linearise_shapes))
        dynamics.rollout(*(np.zeros(shape, np.float32) for shape in rollout_shapes))

    return min(timeit.repeat(iteration, number=1, repeat=10))
