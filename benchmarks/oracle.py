"""Plain float64 NumPy versions of what the kernels and graphs compute. The tests use them too."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from scipy.ndimage import map_coordinates

from pc3.plan.cost import StageCost
from pc3.plan.dynamics import Batch
from pc3.plan.mlp import Mlp
from pc3.runtime.onnx_graph import shapes
from pc3.support.arrays import Floats


def forward(mlp: Mlp, x: Floats) -> Floats:
    return network(mlp, np.asarray(x, float))


def network(mlp: Mlp, x: Any, sqrt: Callable[[Any], Any] = np.sqrt) -> Any:
    """The formula, for the arrays of any library that the peers use."""
    h = x
    for weight, bias in zip(mlp.weights[:-1], mlp.biases, strict=False):
        h = h @ weight + bias
        h = 0.5 * (h + sqrt(h * h + 1))
    return h @ mlp.weights[-1] + mlp.biases[-1] + x @ mlp.skip


def converted(mlp: Mlp, convert: Callable[[Floats], Any]) -> Mlp:
    return Mlp(tuple(map(convert, mlp.weights)), tuple(map(convert, mlp.biases)), convert(mlp.skip))


def jacobian(mlp: Mlp, x: Floats) -> Floats:
    """By central differences: (..., outputs, inputs)."""
    x, step = np.asarray(x, float)[..., None, :], 1e-5 * np.eye(len(mlp.skip))
    return np.swapaxes(forward(mlp, x + step) - forward(mlp, x - step), -1, -2) / 2e-5


def rollout(mlp: Mlp, batch: Batch) -> Floats:
    """What a back end should write to `batch.tried`."""
    n = batch.start.shape[1]
    tried = np.zeros(batch.tried.shape)
    tried[0, ..., :n] = batch.start[:, None]
    for t, (point, gains, change) in enumerate(
        zip(batch.points, batch.gains, batch.changes, strict=False)
    ):
        feedback = np.einsum("smn,san->sam", gains, tried[t, ..., :n] - point[:, None, :n])
        action = point[:, None, n:] + batch.step_sizes[:, None] * change[:, None] + feedback
        tried[t, ..., n:] = np.clip(action, *batch.limits)
        tried[t + 1, ..., :n] = forward(mlp, tried[t])
    return tried


def total_cost(mlp: Mlp, cost: StageCost, terminal: Mlp, start: Floats, actions: Floats) -> Floats:
    """Of open-loop actions (H, ..., m) from `start` (n,)."""
    total, state = 0.0, np.broadcast_to(start, (*actions.shape[1:-1], len(start)))
    for action in actions:
        point = np.concatenate([state, action], -1, dtype=float)
        walls = point[..., : cost.wall_normals.shape[1]] @ cost.wall_normals.T - cost.wall_offsets
        total += (point - cost.goal) ** 2 @ cost.weights + np.square(walls.clip(0)).sum(-1)
        state = forward(mlp, point)
    return total + np.square(forward(terminal, state)).sum(-1)


def encode(encoder: onnx.ModelProto, frames: Floats) -> Floats:
    """The encoder's graph with its weights widened, on ONNX's own NumPy interpreter."""
    wide = onnx.ModelProto()
    wide.CopyFrom(encoder)
    for tensor in wide.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype(float), tensor.name)
            )
    for node in wide.graph.node:
        if node.op_type == "Cast" and node.attribute[0].i == onnx.TensorProto.FLOAT:
            node.attribute[0].i = onnx.TensorProto.DOUBLE
    inputs = {name: np.zeros(shape) for name, shape in shapes(wide).items()}  # so, with no guess
    inputs["frames"] = frames.astype(float)
    return ReferenceEvaluator(wide, new_ops=[GridSample]).run(["code"], inputs)[0][0]


class GridSample(OpRun):
    """Bilinear, with zeros outside. The interpreter's own loops over the points in Python."""

    def _run(self, image, grid, **_):
        places = ((grid[0] + 1) * image.shape[:1:-1] - 1)[..., ::-1].transpose(2, 0, 1) / 2
        channels = [map_coordinates(x, places, order=1, mode="grid-constant") for x in image[0]]
        return (np.array([channels]),)


def random_mlp(rng: np.random.Generator, sizes: list[int], size: float = 0.1) -> Mlp:
    """The identity on its first inputs, plus a random network of about `size`."""
    weights = [rng.normal(0, a**-0.5, (a, b)) for a, b in pairwise(sizes)]
    biases = [rng.normal(0, 0.5, b) for b in sizes[1:]]
    weights[-1] *= size
    mlp = Mlp(tuple(weights), (*biases[:-1], 0 * biases[-1]), np.eye(sizes[0], sizes[-1]))
    return Mlp(mlp.weights, (*biases[:-1], -forward(mlp, np.zeros(sizes[0]))), mlp.skip)


def quadratic_cost(
    state_weights: Floats, action_weights: Floats, limit: Floats | float
) -> StageCost:
    """Round the origin, with no walls."""
    weights = np.concatenate([state_weights, action_weights])
    limits = np.multiply.outer([-1, 1], limit * np.ones(len(action_weights)))
    fields = 0 * weights, weights, np.zeros((0, 1)), np.zeros(0), limits
    return StageCost(*(np.array(field, np.float32) for field in fields))
