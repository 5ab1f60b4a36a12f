"""An `Mlp` and its Jacobian as compiled code."""

import numpy as np

from pc3.arrays import Floats
from pc3.jit import kernel
from pc3.plan.matmul import LANES, ROWS, add_product
from pc3.plan.mlp import Mlp

Packed = tuple[Floats, ...]
"""Matrices (weight, bias row) for each layer, then the skip; zero-padded to whole tiles."""

CHUNK = 16  # samples at a time, so that their activations stay in the first-level cache


def pack(mlp: Mlp) -> Packed:
    def pad(matrix: Floats, rows: int = 0) -> Floats:
        padding = (0, max(0, rows - len(matrix))), (0, -matrix.shape[1] % LANES)
        return np.ascontiguousarray(np.pad(matrix, padding), np.float32)

    packed: list[Floats] = []
    for weight, bias in zip(mlp.weights, mlp.biases, strict=True):
        packed += [pad(weight, packed[-1].shape[1] if packed else 0), pad(bias[None])]
    return (*packed, pad(mlp.skip))


@kernel
def workspace(net: Packed, rows: int) -> list[Floats]:
    """Room for `rows` inputs, then for each layer's outputs."""
    rows += -rows % ROWS
    layers = [np.zeros((rows, len(net[0])), np.float32)]
    for i in range(0, len(net) - 1, 2):
        layers.append(np.empty((rows, net[i].shape[1]), np.float32))
    return layers


@kernel
def forward(net: Packed, layers: list[Floats]) -> None:
    """Fill a workspace from its inputs, `layers[0]`."""
    for i in range(1, len(layers)):
        h, bias = layers[i], net[2 * i - 1]
        for row in range(len(h)):
            for j in range(h.shape[1]):
                h[row, j] = bias[0, j]
        add_product(layers[i - 1], net[2 * i - 2], h)
        if i < len(layers) - 1:
            flat = h.reshape(-1)
            for j in range(len(flat)):
                flat[j] = np.float32(0.5) * (flat[j] + np.sqrt(flat[j] * flat[j] + np.float32(1)))
    add_product(layers[0], net[-1], layers[-1])


@kernel
def evaluate(net: Packed, x: Floats, size: int) -> Floats:
    """Inputs (batch, d) -> the first `size` outputs (batch, size)."""
    out = np.empty((len(x), size), np.float32)
    layers = workspace(net, min(len(x), CHUNK))
    y = layers[-1]
    for first in range(0, len(x), CHUNK):
        for row in range(_forward_chunk(net, layers, x, first)):
            for j in range(size):
                out[first + row, j] = y[row, j]
    return out


@kernel
def jacobian(net: Packed, x: Floats, size: int) -> Floats:
    """Inputs (batch, d) -> d output[j] / d input[i] as (batch, d, size), in forward mode."""
    inputs = x.shape[1]
    out = np.empty((len(x), inputs, size), np.float32)
    layers = workspace(net, min(len(x), CHUNK))
    tangents = workspace(net, len(layers[0]) * inputs)
    for first in range(0, len(x), CHUNK):
        count = _forward_chunk(net, layers, x, first)
        rows = count * inputs + -(count * inputs) % ROWS
        for i in range(1, len(layers)):
            tangent = tangents[i][:rows]
            if i == 1:
                _repeat_rows(net[0], tangent)
            else:
                tangent[:] = 0
                add_product(tangents[i - 1], net[2 * i - 2], tangent)
            if i < len(layers) - 1:
                _scale_by_slope(layers[i][:count], tangent, inputs)
        tangent, skip = tangents[-1], net[-1]
        for row in range(count):
            for i in range(inputs):
                for j in range(size):
                    out[first + row, i, j] = tangent[row * inputs + i, j] + skip[i, j]
    return out


@kernel
def _forward_chunk(net: Packed, layers: list[Floats], x: Floats, first: int) -> int:
    count, inputs = min(CHUNK, len(x) - first), layers[0]
    for row in range(count):
        for j in range(x.shape[1]):
            inputs[row, j] = x[first + row, j]
    forward(net, layers)
    return count


@kernel
def _repeat_rows(rows: Floats, out: Floats) -> None:
    for row in range(len(out)):
        source = row % len(rows)
        for j in range(out.shape[1]):
            out[row, j] = rows[source, j]


@kernel
def _scale_by_slope(h: Floats, tangent: Floats, inputs: int) -> None:
    """Overwrites activations `h` with their slopes, h^2 / (h^2 + 1/4), and applies those."""
    flat = h.reshape(-1)
    for j in range(len(flat)):
        flat[j] = flat[j] * flat[j] / (flat[j] * flat[j] + np.float32(0.25))
    for row in range(len(h)):
        for i in range(row * inputs, (row + 1) * inputs):
            for j in range(h.shape[1]):
                tangent[i, j] *= h[row, j]
