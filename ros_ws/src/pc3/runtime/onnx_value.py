"""Arithmetic on the values of an ONNX graph, written as in NumPy."""

from typing import Any

import numpy as np

from pc3.runtime.onnx_graph import GraphBuilder


class Value:
    """Each operation adds a node to the graph. Arrays and numbers become float32 constants."""

    __array_ufunc__ = None  # so that `array @ value` comes here

    def __init__(self, graph: GraphBuilder, name: str) -> None:
        self.graph, self.name = graph, name

    def like(self, other: Any) -> "Value":
        """`other` as a value of the same graph."""
        if isinstance(other, Value):
            return other
        return Value(self.graph, self.graph.constant(np.array(other, np.float32, order="C")))

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        names = (self.like(other).name for other in others)
        return Value(self.graph, self.graph.op(kind, self.name, *names, **attributes))

    def reshape(self, *shape: int) -> "Value":
        return Value(self.graph, self.graph.reshape(self.name, *shape))

    def split(self, sizes: list[int], axis: int = 0) -> list["Value"]:
        return [Value(self.graph, name) for name in self.graph.split(self.name, sizes, axis)]

    def join(self, *others: Any, axis: int = 0) -> "Value":
        return self.op("Concat", *others, axis=axis) if others else self

    def __add__(self, other: Any) -> "Value":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> "Value":
        return self.op("MatMul", other)

    def __rtruediv__(self, other: Any) -> "Value":
        return self.like(other) / self

    def __rmatmul__(self, other: Any) -> "Value":
        return self.like(other) @ self
