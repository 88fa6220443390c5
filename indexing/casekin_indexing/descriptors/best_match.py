"""`(table @ points).argmax(axis=0)`, without the product ever leaving the processor's registers.

This is nearly all the work of a bag of words. BLAS writes each score to memory for a second pass
to read, and a compiler keeps a tile of sums in registers only if it is told the tile's shape. So
the innermost step is written with LLVM's portable vector types.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

from casekin_indexing.arrays import Floats, Integers

# A tile is this many points by this many rows: twelve registers, which AVX2 can just spare.
_LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16
_ROWS = 6


def best_rows(table: Floats, points: Floats) -> Integers:
    """For each column of `points`, the first row of `table` with the largest inner product."""
    if table.shape[1] != len(points):
        raise ValueError(f"Rows of {table.shape[1]} values cannot score points of {len(points)}.")
    # Repeats of the last row fill the last tile, and never come first.
    filled = table.take(np.arange(len(table) + -len(table) % _ROWS), axis=0, mode="clip")
    best: Integers = _scan(
        np.ascontiguousarray(filled, np.float32), np.ascontiguousarray(points, np.float32)
    )
    return best


@numba.njit(cache=True, nogil=True)
def _scan(table: Floats, points: Floats) -> Integers:
    depth, count = points.shape
    best = np.zeros(count + _LANES, np.int32)
    block = np.zeros((depth, _LANES), np.float32)
    top = np.empty(_LANES, np.float32)
    for start in range(0, count, _LANES):
        for i in range(depth):
            values = points[i, start : start + _LANES]
            for lane in range(len(values)):
                block[i, lane] = values[lane]
        top[:] = -np.inf
        winners = best[start:]
        for first in range(0, len(table), _ROWS):
            _score_tile(table, block, top, winners, first)
    return best[:count]


@intrinsic
def _score_tile(
    _: Any, table: Any, block: Any, top: Any, winners: Any, first: Any
) -> tuple[Any, Callable[..., None]]:
    """Score `block` by the rows from `first`, and record any new best in `top` and `winners`."""
    return numba.void(table, block, top, winners, first), _emit_tile


def _emit_tile(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    table, block, top, winners = (
        context.make_array(kind)(context, code, value)
        for kind, value in zip(signature.args[:4], arguments[:4], strict=True)
    )
    int32 = ir.IntType(32)
    floats, integers = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(int32, _LANES)

    def vectors(array: Any, kind: Any) -> Any:
        return code.bitcast(array.data, kind.as_pointer())

    def in_every_lane(value: Any) -> Any:
        alone = code.insert_element(ir.VectorType(value.type, _LANES)(None), value, int32(0))
        return code.shuffle_vector(alone, alone, integers(None))

    depth = code.extract_value(block.shape, 0)
    rows = [code.add(arguments[4], depth.type(k)) for k in range(_ROWS)]
    sums = [cgutils.alloca_once_value(code, floats(None)) for _ in rows]
    with cgutils.for_range(code, depth) as loop:
        values = code.load(code.gep(vectors(block, floats), [loop.index]), align=4)
        for row, total in zip(rows, sums, strict=True):
            weight = code.load(code.gep(table.data, [code.add(code.mul(row, depth), loop.index)]))
            product = code.fmul(values, in_every_lane(weight), flags=["contract"])
            code.store(code.fadd(code.load(total), product, flags=["contract"]), total)

    highest = code.load(vectors(top, floats), align=4)
    winner = code.load(vectors(winners, integers), align=4)
    for row, total in zip(rows, sums, strict=True):
        score = code.load(total)
        better = code.fcmp_ordered(">", score, highest)
        highest = code.select(better, score, highest)
        winner = code.select(better, in_every_lane(code.trunc(row, int32)), winner)
    code.store(highest, vectors(top, floats), align=4)
    code.store(winner, vectors(winners, integers), align=4)
