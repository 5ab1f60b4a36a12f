"""Writing ONNX graphs as expressions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSET = 18
IR_VERSION = 9  # both old enough for the ONNX Runtime that robot boards ship with
MAX_FAN_OUT = 7  # WebGPU promises a shader only eight buffers


class GraphBuilder:
    """Each method returns the name of the float32 value that it adds."""

    def __init__(self) -> None:
        self.graph = onnx.GraphProto(name="pc3")
        self._inlined: set[str] = set()

    def input(self, name: str, shape: Sequence[int | str]) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def constant(self, value: Any, name: str = "") -> str:
        name = name or f"constant:{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}:{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, self.constant(shape))

    def split(self, value: str, sizes: Sequence[int], axis: int = 0) -> list[str]:
        if len(sizes) > MAX_FAN_OUT:
            step = math.ceil(len(sizes) / MAX_FAN_OUT)
            groups = [sizes[i : i + step] for i in range(0, len(sizes), step)]
            parts = zip(self.split(value, list(map(sum, groups)), axis), groups, strict=True)
            return [name for part, group in parts for name in self.split(part, group, axis)]
        names = [f"Split:{len(self.graph.node)}:{i}" for i in range(len(sizes))]
        inputs = value, self.constant(sizes)
        self.graph.node.append(helper.make_node("Split", inputs, names, axis=axis))
        return names

    def inline(self, graph: onnx.GraphProto, inputs: dict[str, str], output: str) -> str:
        """Copy the nodes that `graph` needs for `output`. Copies share their initializers."""
        needed, nodes = {output}, []
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        names = dict(inputs)
        for tensor in (tensor for tensor in graph.initializer if tensor.name in needed):
            names[tensor.name] = f"inlined/{tensor.name}"
            if tensor.name not in self._inlined:
                self._inlined.add(tensor.name)
                self.constant(numpy_helper.to_array(tensor), names[tensor.name])
        for node in reversed(nodes):
            copy = self.graph.node.add(op_type=node.op_type, attribute=node.attribute)
            names.update({name: f"{name}@{len(self.graph.node)}" for name in node.output})
            copy.input.extend(names.get(name, name) for name in node.input)
            copy.output.extend(names[name] for name in node.output)
        return names[output]

    def output(self, name: str, value: str, shape: Sequence[int | str]) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name]))
        self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def model(self, opset: int = OPSET) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", opset)]
        return helper.make_model(self.graph, opset_imports=opsets, ir_version=IR_VERSION)


def shapes(model: onnx.ModelProto) -> dict[str, tuple[int, ...]]:
    """Of the inputs and outputs, with 0 for a size that is not fixed."""
    return {
        value.name: tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)
        for value in (*model.graph.input, *model.graph.output)
    }


def opset_of(model: onnx.ModelProto) -> int:
    return int(next(opset.version for opset in model.opset_import if not opset.domain))
