"""The one network shape that dynamics and terminal value share, and its ONNX form."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import onnx
from onnx import numpy_helper

from pc3.runtime.onnx_graph import GraphBuilder
from pc3.support.arrays import Floats


@dataclass(frozen=True)
class Mlp:
    """`x @ skip` plus two or more dense layers, with (h + sqrt(h^2 + 1)) / 2 between them."""

    weights: tuple[Floats, ...]  # (inputs, outputs) each
    biases: tuple[Floats, ...]
    skip: Floats

    @classmethod
    def linear(cls, matrix: Floats, offset: Floats | float = 0) -> Self:
        """x @ matrix + offset."""
        (inputs, outputs), zeros = matrix.shape, partial(np.zeros, dtype=np.float32)
        weights = zeros((inputs, 1)), zeros((1, outputs))
        return cls(weights, (zeros(1), zeros(outputs) + offset), matrix.astype(np.float32))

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

    def standardising(self, mean: Floats, spread: Floats) -> Self:
        """The network of x, where this one is of (x - mean) / spread."""
        first, skip = self.weights[0] / spread[:, None], self.skip / spread[:, None]
        biases = self.biases[0] - mean @ first, *self.biases[1:-1], self.biases[-1] - mean @ skip
        return replace(self, weights=(first, *self.weights[1:]), biases=biases, skip=skip)

    def zero_at(self, x: Floats) -> Self:
        """Less its output there."""
        h = x
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            h = squareplus(h @ weight + bias)
        return replace(self, biases=(*self.biases[:-1], -h @ self.weights[-1] - x @ self.skip))

    @classmethod
    def from_onnx(cls, model: onnx.ModelProto) -> Self:
        """Read the weights by the names that `to_onnx` gives them; KeyError if it has others."""
        named = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        layers = range(max(2, sum(name.startswith("weight_") for name in named)))
        return cls(
            tuple(named[f"weight_{i}"] for i in layers),
            tuple(named[f"bias_{i}"] for i in layers),
            named["skip"],
        )

    def factored_last_layer(self) -> tuple[Floats, Floats]:
        """`mix` (outputs, r) and `seeds` (r, width), whose product is the last weights transposed.

        Reverse-mode differentiation costs one pass per seed. Dynamics whose network only gives an
        acceleration have far fewer seeds than outputs.
        """
        left, singular, right = np.linalg.svd(self.weights[-1].T.astype(float), full_matrices=False)
        rank = max(1, int(np.sum(singular > 1e-6 * singular[0])))
        return left[:, :rank] * singular[:rank], right[:rank]

    def to_onnx(self, inputs: dict[str, int], output: str, varying: int) -> onnx.ModelProto:
        """A graph from `inputs` (name -> size, in order) to `output` and `jacobian`.

        ONNX Runtime cannot differentiate, so the graph carries its own derivatives by the first
        `varying` inputs: jacobian[batch, i, j] = d output[i] / d input[j].
        """
        g = GraphBuilder()

        def constant(value: Floats | float, name: str = "") -> str:
            return g.constant(np.array(value, np.float32, order="C"), name)

        one, middle = constant(1), g.constant(np.array([1]))
        x = g.op("Concat", *(g.input(k, ["batch", size]) for k, size in inputs.items()), axis=1)
        h, slopes = x, []
        for i, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if i:  # twice the activation and its slope; the next product halves them
                root = g.op("Sqrt", g.op("Add", g.op("Mul", h, h), one))
                h = g.op("Add", h, root)
                slopes.append(g.op("Unsqueeze", g.op("Div", h, root), middle))
            layer = constant(weight, f"weight_{i}"), constant(bias, f"bias_{i}")
            h = g.op("Gemm", h, *layer, alpha=0.5 if i else 1.0)
        size = self.skip.shape[1]
        g.output(output, g.op("Gemm", x, constant(self.skip, "skip"), h), ["batch", size])

        mix, seeds = self.factored_last_layer()
        gradient = constant(seeds[None])
        weights = [self.weights[0][:varying], *self.weights[1:-1]]
        for slope, weight in reversed(list(zip(slopes, weights, strict=True))):
            gradient = g.op("MatMul", g.op("Mul", gradient, slope), constant(weight.T / 2))
        jacobian = g.op("MatMul", constant(mix), gradient)
        jacobian = g.op("Add", jacobian, constant(self.skip[:varying].T))
        g.output("jacobian", jacobian, ["batch", size, varying])
        return g.model()


def squareplus(x: Floats) -> Floats:
    return 0.5 * (x + np.sqrt(x * x + 1))
