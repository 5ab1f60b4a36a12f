"""The encoder's last step: a small network that moves a code onto the poses that the rig can take.

A thin part's centroid slides along it as pixels, shadows and overlaps come and go. That error
cannot be predicted, so training this together with the dynamics takes it out.
"""

import copy
from typing import Any, Self

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

WIDTH = 32
NAME = "polish"
RAW = f"{NAME}.input"


class Polish(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(size, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.last, self.skip = nn.Linear(WIDTH, size), nn.Linear(size, size)
        nn.init.normal_(self.first.weight, std=0.7)
        nn.init.normal_(self.first.bias, std=0.7)
        nn.init.eye_(self.skip.weight)
        for start in self.last.weight, self.last.bias, self.skip.bias:
            nn.init.zeros_(start)

    def forward(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        """The code, and the part of it that is not linear in the raw one."""
        bent = self.last(self.second(self.first(raw).tanh()).tanh())
        return self.skip(raw) + bent, bent

    def attach(self, encoder: onnx.ModelProto) -> onnx.ModelProto:
        encoder = copy.deepcopy(encoder)
        _rename(encoder, "code", RAW)

        def node(kind: str, *inputs: str, **options: Any) -> str:
            output = f"{NAME}.{len(encoder.graph.node)}"
            encoder.graph.node.append(helper.make_node(kind, inputs, [output], output, **options))
            return output

        def dense(layer: str, x: str) -> str:
            return node("Gemm", x, f"{NAME}.{layer}.weight", f"{NAME}.{layer}.bias", transB=1)

        hidden = node("Tanh", dense("second", node("Tanh", dense("first", RAW))))
        _rename(encoder, node("Add", dense("skip", RAW), dense("last", hidden)), "code")
        for key, value in self.state_dict(prefix=f"{NAME}.").items():
            encoder.graph.initializer.append(numpy_helper.from_array(value.numpy(), key))
        return encoder

    @classmethod
    def detach(cls, encoder: onnx.ModelProto, size: int) -> tuple[onnx.ModelProto, Self | None]:
        """The reverse of `attach`."""
        encoder, polish = copy.deepcopy(encoder), cls(size)
        graph = encoder.graph
        weights = {
            tensor.name.removeprefix(f"{NAME}."): torch.tensor(numpy_helper.to_array(tensor))
            for tensor in graph.initializer
            if tensor.name.startswith(NAME)
        }
        if weights:
            polish.load_state_dict(weights)
            del graph.initializer[-len(weights) :]
            del graph.node[-sum(node.name.startswith(NAME) for node in graph.node) :]
            _rename(encoder, RAW, "code")
        return encoder, polish if weights else None


def _rename(model: onnx.ModelProto, old: str, new: str) -> None:
    for node in model.graph.node:
        node.output[:] = [new if name == old else name for name in node.output]
