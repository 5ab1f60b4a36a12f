"""torch -> ONNX, and the check that the result computes the same."""

import logging
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from pc3.plan.compiled_dynamics import CompiledDynamics
from pc3.plan.dynamics import make_batch
from pc3.plan.mlp import Mlp
from pc3.plan.onnx_dynamics import OnnxDynamics
from pc3.runtime.onnx_graph import IR_VERSION, OPSET
from pc3.support.arrays import Floats
from pc3.support.errors import Pc3Error
from pc3.support.progress import waiting
from pc3.training.data.dataset import Dataset, sight
from pc3.training.dynamics.network import DynamicsNetwork
from pc3.vision.encoder import OUTPUTS, Encoder

TOLERANCE = 1e-3  # in the code's standard deviations


@waiting("exporting the encoder")
def export_encoder(encoder: nn.Module, data: Dataset) -> tuple[onnx.ModelProto, float]:
    """The graph, and by how much its codes differ from torch's."""
    blank = torch.zeros(data.view.input_shape)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            encoder.eval(),
            (blank,),
            input_names=["frames"],
            output_names=OUTPUTS[: len(encoder(blank))],
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with the training machine's paths
    graph.ClearField("value_info")
    model.ir_version = IR_VERSION
    stacks = data.sample(100).float().unfold(0, len(blank), 1).movedim(-1, 1)
    with torch.no_grad():
        codes = torch.cat([encoder(stack)[0] for stack in stacks])
    exported = sight(Encoder(model), stacks.numpy()).code
    return model, _compare("encoder", exported.numpy(), codes)


@torch.no_grad()
def export_dynamics(dynamics: DynamicsNetwork) -> onnx.ModelProto:
    """The integrator is linear, so it folds into the skip matrix and the last layer."""
    c = dynamics.code_size
    m = dynamics.first.in_features // 2 - c
    n = 2 * c + m
    linear = dynamics.integrate(*torch.eye(n + m + c).split([n, m, c], 1))
    skip, spread = linear.split([n + m, c])
    layers: list[nn.Linear] = [dynamics.first, dynamics.second]
    weights = [*(layer.weight.T for layer in layers), dynamics.last.weight.T @ spread]
    biases = [*(layer.bias for layer in layers), dynamics.last.bias @ spread]
    inputs = {"state": n, "action": m}
    if task := dynamics.task:
        inputs["task_code"] = task.in_features
        weights[0] = torch.cat([weights[0], task.weight.T])
        skip = torch.cat([skip, torch.zeros(task.in_features, n)])
    mlp = Mlp(tuple(map(_array, weights)), tuple(map(_array, biases)), _array(skip))
    return mlp.to_onnx(inputs, "next_state", n + m)


def check_dynamics(
    dynamics: DynamicsNetwork,
    model: onnx.ModelProto,
    states: Tensor,
    actions: Tensor,
    task_code: Tensor | None = None,
) -> float:
    """Next states and Jacobians, on both back ends."""
    code = np.zeros(0, np.float32)
    if task_code is not None:
        dynamics, code = dynamics.given(task_code), _array(task_code)
    jacobians = torch.vmap(torch.func.jacrev(dynamics, (0, 1)))(states, actions)
    points = list(zip(_array(states), _array(actions), strict=True))
    batch = make_batch(states.shape[1], np.zeros((2, actions.shape[1]), np.float32), 1, len(states))
    batch.points[0] = _array(torch.cat([states, actions], 1))
    errors = []
    for backend in OnnxDynamics(model, code), CompiledDynamics(Mlp.from_onnx(model), code):
        batch.jacobians.fill(np.nan)
        backend.bind(batch).linearise()
        steps = np.array([backend.step(*point) for point in points])
        errors += [
            _compare("dynamics", steps, dynamics(states, actions)),
            _compare("Jacobian", batch.jacobians[0], torch.cat(jacobians, -1)),
        ]
    return max(errors)


def _compare(what: str, exported: Floats, original: Tensor) -> float:
    error = float(np.abs(exported - _array(original)).max())
    if not error <= TOLERANCE:
        raise Pc3Error(f"the exported {what} differs from torch's by {error:.2g}")
    return error


def _array(tensor: Tensor) -> Floats:
    return np.ascontiguousarray(tensor.detach().numpy())
