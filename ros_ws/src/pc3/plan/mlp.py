"""The one network shape that dynamics and terminal value share, and its ONNX form."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import onnx
from onnx import numpy_helper

from pc3.arrays import Floats
from pc3.onnx_graph import GraphBuilder


@dataclass(frozen=True)
class Mlp:
    """`x @ skip` plus dense layers, with (h + sqrt(h^2 + 1)) / 2 between them."""

    weights: tuple[Floats, ...]  # (inputs, outputs) each
    biases: tuple[Floats, ...]
    skip: Floats

    def with_fixed_inputs(self, values: Floats) -> Self:
        """Fold constant trailing inputs, such as a task code, into the biases."""
        free = len(self.skip) - len(values)
        first, *rest = self.weights
        biases = list(self.biases)
        biases[0] = biases[0] + values @ first[free:]
        biases[-1] = biases[-1] + values @ self.skip[free:]
        return replace(
            self, weights=(first[:free], *rest), biases=tuple(biases), skip=self.skip[:free]
        )

    @classmethod
    def from_onnx(cls, model: onnx.ModelProto) -> Self:
        """Read the weights by the names that `to_onnx` gives them; KeyError if it has others."""
        named = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        layers = range(max(1, sum(name.startswith("weight_") for name in named)))
        return cls(
            tuple(named[f"weight_{i}"] for i in layers),
            tuple(named[f"bias_{i}"] for i in layers),
            named["skip"],
        )

    def to_onnx(self, inputs: dict[str, int], output: str, varying: int) -> onnx.ModelProto:
        """A graph from `inputs` (name -> size, in order) to `output` and `jacobian`.

        ONNX Runtime cannot differentiate, so the graph carries forward-mode derivatives by the
        first `varying` inputs: jacobian[batch, i, j] = d output[j] / d input[i].
        """
        g = GraphBuilder()
        one, half = g.constant(np.float32(1)), g.constant(np.float32(0.5))
        middle = g.constant(np.array([1]))
        x = g.op("Concat", *(g.input(k, ["batch", size]) for k, size in inputs.items()), axis=1)
        h, tangent = x, g.constant(np.eye(varying, len(self.skip), dtype=np.float32)[None])
        skip = g.constant(self.skip.astype(np.float32), "skip")
        skip_tangent = g.op("MatMul", tangent, skip)
        for i, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if i:
                root = g.op("Sqrt", g.op("Add", g.op("Mul", h, h), one))
                h = g.op("Mul", g.op("Add", h, root), half)
                tangent = g.op("Mul", tangent, g.op("Unsqueeze", g.op("Div", h, root), middle))
            matrix = g.constant(weight.astype(np.float32), f"weight_{i}")
            h = g.op("Gemm", h, matrix, g.constant(bias.astype(np.float32), f"bias_{i}"))
            tangent = g.op("MatMul", tangent, matrix)
        size = self.skip.shape[1]
        g.output(output, g.op("Gemm", x, skip, h), ["batch", size])
        g.output("jacobian", g.op("Add", tangent, skip_tangent), ["batch", varying, size])
        return g.model()
