"""An `Mlp` and its Jacobian as compiled code."""

from typing import NamedTuple

import numpy as np

from pc3.plan.matmul import LANES, ROWS, aligned_zeros, product, round_up
from pc3.plan.mlp import Mlp
from pc3.runtime.jit import bind, kernel
from pc3.support.arrays import Floats

CHUNK = 16  # samples at a time, so that their activations stay in the first-level cache


class Forward(NamedTuple):
    """Weights zero-padded to whole tiles, and room for a chunk. For one thread at a time.

    d inputs, n outputs, L hidden layers of width w.
    """

    first: Floats  # (d, w)
    hidden: Floats  # (L - 1, w, w)
    biases: Floats  # (L, 1, w)
    last: Floats  # (w, n)
    skip: Floats  # (d, n)
    offset: Floats  # (1, n)
    x: Floats  # (CHUNK, d)
    h: Floats  # (L, CHUNK, w)
    y: Floats  # (CHUNK, n)


class Reverse(NamedTuple):
    """The same weights transposed, and room for the gradients of a chunk's r seeds each."""

    seeds: Floats  # (r, w)
    hidden: Floats  # (L - 1, w, w)
    first: Floats  # (w, d)
    mix: Floats  # (n, r)
    skip: Floats  # (n, d)
    zero: Floats  # (1, w or d)
    by_h: Floats  # (2, CHUNK * r, w)
    by_x: Floats  # (CHUNK * r, d)
    by_y: Floats  # (n, d)


class Packed(NamedTuple):
    forward: Forward
    reverse: Reverse


def pack(mlp: Mlp) -> Packed:
    def pad(matrix: Floats, *shape: int) -> Floats:
        padded = aligned_zeros(*shape)
        padded[: len(matrix), : matrix.shape[1]] = matrix
        return padded

    def stack(matrices: list[Floats], *shape: int) -> Floats:
        stacked = aligned_zeros(len(matrices), *shape)
        for place, matrix in zip(stacked, matrices, strict=True):
            place[:] = pad(matrix, *shape)
        return stacked

    first, *hidden, last = mlp.weights
    mix, seeds = mlp.factored_last_layer()
    (d, n), r = mlp.skip.shape, len(seeds)
    w = round_up(max(len(bias) for bias in mlp.biases[:-1]), LANES)
    d_lanes, n_lanes, n_rows = round_up(d, LANES), round_up(n, LANES), round_up(n, ROWS)
    forward = Forward(
        first=pad(first, d, w),
        hidden=stack(hidden, w, w),
        biases=stack([bias[None] for bias in mlp.biases[:-1]], 1, w),
        last=pad(last, w, n_lanes),
        skip=pad(mlp.skip, d, n_lanes),
        offset=pad(mlp.biases[-1][None], 1, n_lanes),
        x=aligned_zeros(CHUNK, d),
        h=aligned_zeros(len(hidden) + 1, CHUNK, w),
        y=aligned_zeros(CHUNK, n_lanes),
    )
    reverse = Reverse(
        seeds=pad(seeds, r, w),
        hidden=stack([matrix.T for matrix in hidden], w, w),
        first=pad(first.T, w, d_lanes),
        mix=pad(mix, n_rows, r),
        skip=pad(mlp.skip.T, n_rows, d_lanes),
        zero=aligned_zeros(1, max(w, d_lanes)),
        by_h=aligned_zeros(2, CHUNK * r, w),
        by_x=aligned_zeros(CHUNK * r, d_lanes),
        by_y=aligned_zeros(n_rows, d_lanes),
    )
    return Packed(forward, reverse)


def set_biases(net: Forward, mlp: Mlp) -> None:
    """Take on the first and last biases, which are all that fixing other inputs changes."""
    first, *_, last = mlp.biases
    net.biases[0, 0, : len(first)], net.offset[0, : len(last)] = first, last


class Evaluator:
    """Call with the inputs' parts, each for all `rows` or for one. The result is reused."""

    def __init__(self, mlp: Mlp, rows: int) -> None:
        self._x, self._y = (aligned_zeros(rows, size) for size in mlp.skip.shape)
        self._run = bind(evaluate, pack(mlp).forward, self._x, self._y)

    def __call__(self, *parts: Floats) -> Floats:
        first = 0
        for part in parts:
            self._x[:, first : first + part.shape[-1]] = part
            first += part.shape[-1]
        self._run()
        return self._y


@kernel
def forward(net: Forward, rows: int) -> None:
    """Fill the first `rows` of `net.h` and `net.y` from those of `net.x`."""
    product(net.x, net.first, net.biases[0], net.h[0], rows)
    _activate(net.h[0], rows)
    for i in range(len(net.hidden)):
        product(net.h[i], net.hidden[i], net.biases[i + 1], net.h[i + 1], rows)
        _activate(net.h[i + 1], rows)
    product(net.x, net.skip, net.offset, net.y, rows)
    product(net.h[-1], net.last, net.y, net.y, rows)


@kernel
def evaluate(net: Forward, x: Floats, y: Floats) -> None:
    """Inputs (batch, d or more) -> outputs y (batch, n)."""
    for first in range(0, len(x), CHUNK):
        for row in range(_forward_chunk(net, x, first)):
            for i in range(y.shape[1]):
                y[first + row, i] = net.y[row, i]


@kernel
def differentiate(packed: Packed, x: Floats, jacobians: Floats) -> None:
    """Inputs (batch, d or more) -> jacobians (batch, n, d), in reverse mode."""
    net, back = packed
    r, (_, n, d) = len(back.seeds), jacobians.shape
    for first in range(0, len(x), CHUNK):
        count = _forward_chunk(net, x, first)
        gradient, spare = back.by_h[0], back.by_h[1]
        _apply_slopes(net.h[-1], back.seeds, 0, gradient, count, r)
        for i in range(len(back.hidden) - 1, -1, -1):
            product(gradient, back.hidden[i], back.zero, spare, count * r)
            _apply_slopes(net.h[i], spare, r, gradient, count, r)
        product(gradient, back.first, back.zero, back.by_x, count * r)
        for row in range(count):
            product(back.mix, back.by_x[row * r : row * r + r], back.skip, back.by_y, n)
            for i in range(n):
                for j in range(d):
                    jacobians[first + row, i, j] = back.by_y[i, j]


@kernel
def _forward_chunk(net: Forward, x: Floats, first: int) -> int:
    count = min(CHUNK, len(x) - first)
    for row in range(count):
        for j in range(net.x.shape[1]):
            net.x[row, j] = x[first + row, j]
    forward(net, count)
    return count


@kernel
def _activate(h: Floats, rows: int) -> None:
    flat = h.reshape(h.size)
    for j in range(rows * h.shape[1]):
        flat[j] = np.float32(0.5) * (flat[j] + np.sqrt(flat[j] * flat[j] + np.float32(1)))


@kernel
def _apply_slopes(h: Floats, source: Floats, stride: int, out: Floats, count: int, r: int) -> None:
    """Multiply each sample's r rows of `source`, `stride` apart, by its activations' slopes.

    The slope follows from the activation alone, and overwrites it.
    """
    flat = h.reshape(h.size)
    for j in range(count * h.shape[1]):
        flat[j] = flat[j] * flat[j] / (flat[j] * flat[j] + np.float32(0.25))
    for row in range(count):
        for i in range(r):
            for j in range(h.shape[1]):
                out[row * r + i, j] = source[row * stride + i, j] * h[row, j]
