"""Small float32 matrix products inside compiled code.

At these sizes a BLAS call is mostly overhead and may start threads, and Numba's own loops will
not keep a tile of sums in registers. So the tile is spelt out in LLVM's portable vector types.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from pc3.runtime.jit import kernel
from pc3.support.arrays import Floats

ROWS, LANES = 4, 16
# As many vectors across as leave the sums in registers.
WIDE = 4 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 1


def aligned_zeros(*shape: int) -> Floats:
    """float32, starting on a cache line so that no vector straddles two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + LANES, np.float32)
    first = -memory.ctypes.data // memory.itemsize % LANES
    return memory[first : first + size].reshape(shape)


def round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


@kernel
def product(x: Floats, w: Floats, base: Floats, out: Floats, rows: int) -> None:
    """out (rows, c) = base + x (rows, k or more) @ w (k, c), for c a multiple of LANES.

    `rows` is rounded up to ROWS, which the arrays must have room for. `base` has one row or all
    of them, and may be `out`. Only `x` may be a transposed view.
    """
    wide = w.shape[1] - w.shape[1] % (WIDE * LANES)
    for column in range(0, wide, WIDE * LANES):
        for row in range(0, rows, ROWS):
            _tile(x, w, base, out, row, column, WIDE)
    for column in range(wide, w.shape[1], LANES):
        for row in range(0, rows, ROWS):
            _tile(x, w, base, out, row, column, 1)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _tile(_: Any, x: Any, w: Any, base: Any, out: Any, row: Any, column: Any, across: Any) -> Any:
    if not all(array.dtype == types.float32 for array in (x, w, base, out)):
        return None
    return types.void(x, w, base, out, types.intp, types.intp, across), _emit_tile


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    x, w, base, out = (
        (kind, context.make_array(kind)(context, builder, value))
        for kind, value in zip(signature.args[:4], arguments, strict=False)
    )
    row, column = arguments[4:6]
    index = row.type
    vector = ir.VectorType(ir.FloatType(), LANES)
    first_lane = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)

    def at(array: Any, i: Any, j: Any, kind: Any = vector) -> Any:
        pointer = cgutils.get_item_pointer(context, builder, *array, [i, j])
        return builder.bitcast(pointer, kind.as_pointer())

    def load(array: Any, i: Any, j: Any, kind: Any = vector) -> Any:
        return builder.load(at(array, i, j, kind), align=4)

    rows = [builder.add(row, index(i)) for i in range(ROWS)]
    across = range(signature.args[6].literal_value)
    columns = [builder.add(column, index(LANES * j)) for j in across]
    one_row = builder.icmp_signed("==", builder.extract_value(base[1].shape, 0), index(1))
    sums = [
        [cgutils.alloca_once_value(builder, load(base, i, j)) for j in columns]
        for i in (builder.select(one_row, index(0), i) for i in rows)
    ]
    with cgutils.for_range(builder, builder.extract_value(w[1].shape, 0)) as loop:
        weights = [load(w, loop.index, j) for j in columns]
        for i, totals in zip(rows, sums, strict=True):
            scalar = load(x, i, loop.index, ir.FloatType())
            lane = builder.insert_element(vector(None), scalar, index(0))
            spread = builder.shuffle_vector(lane, lane, first_lane)
            for weight, total in zip(weights, totals, strict=True):
                term = builder.fmul(spread, weight)
                builder.store(builder.fadd(builder.load(total), term), total)
    for i, totals in zip(rows, sums, strict=True):
        for j, total in zip(columns, totals, strict=True):
            builder.store(builder.load(total), at(out, i, j), align=4)
