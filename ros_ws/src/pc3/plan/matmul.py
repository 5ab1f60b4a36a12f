"""Small float32 matrix products inside compiled code.

At these sizes a BLAS call is mostly overhead and may start threads, and Numba's own loops will
not keep a tile of sums in registers. So the tile is spelt out in LLVM's portable vector types.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pc3.arrays import Floats
from pc3.jit import kernel

ROWS, LANES = 4, 16


@kernel
def add_product(x: Floats, w: Floats, out: Floats) -> None:
    """out (r, c) += x (r, k or more) @ w (k, c), for r a multiple of ROWS and c of LANES."""
    for column in range(0, w.shape[1], LANES):
        for row in range(0, len(out), ROWS):
            _add_tile(x, w, out, row, column)


@intrinsic
def _add_tile(_context: Any, x: Any, w: Any, out: Any, row: Any, column: Any) -> Any:
    matrix = types.Array(types.float32, 2, "C")
    return types.void(matrix, matrix, matrix, types.intp, types.intp), _emit_tile


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    matrix = signature.args[0]
    x, w, out = (context.make_array(matrix)(context, builder, a) for a in arguments[:3])
    row, column = arguments[3:]
    vector = ir.VectorType(ir.FloatType(), LANES)
    first_lane = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)

    def at(array: Any, i: Any, j: Any, kind: Any = vector) -> Any:
        pointer = cgutils.get_item_pointer(context, builder, matrix, array, [i, j])
        return builder.bitcast(pointer, kind.as_pointer())

    rows = [builder.add(row, row.type(i)) for i in range(ROWS)]
    sums = [
        cgutils.alloca_once_value(builder, builder.load(at(out, i, column), align=4)) for i in rows
    ]
    with cgutils.for_range(builder, builder.extract_value(w.shape, 0)) as loop:
        weights = builder.load(at(w, loop.index, column), align=4)
        for i, total in zip(rows, sums, strict=True):
            scalar = builder.load(at(x, i, loop.index, ir.FloatType()))
            lane = builder.insert_element(vector(None), scalar, row.type(0))
            product = builder.fmul(builder.shuffle_vector(lane, lane, first_lane), weights)
            builder.store(builder.fadd(builder.load(total), product), total)
    for i, total in zip(rows, sums, strict=True):
        builder.store(builder.load(total), at(out, i, column), align=4)
