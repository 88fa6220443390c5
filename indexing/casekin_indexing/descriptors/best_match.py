"""`(table @ points).argmax(axis=0)`, without the product ever leaving the processor's registers.

This is nearly all the work of a bag of words. BLAS writes each score to memory for a second pass
to read, and a compiler keeps a tile of sums in registers only if it is told the tile's shape. So
the innermost step is written with LLVM's portable vector types. It works on pairs of 16-bit
integers, which x86 multiplies and adds at twice the rate of floats.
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
_LANES = 32 if binding.get_host_cpu_features().get("avx512bw") else 16
_ROWS = 6
# Vectors no longer than this fit 16 bits, and their inner products fit 32.
_LENGTH = 32_000


def best_rows(table: Floats, points: Floats) -> Integers:
    """For each column of `points`, the first row of `table` with the largest inner product.

    Products are exact to about a ten-thousandth of the largest that the lengths allow.
    """
    count, depth = table.shape
    if depth != len(points):
        raise ValueError(f"Rows of {depth} values cannot score points of {len(points)}.")
    longest = np.sqrt(np.einsum("ij,ij->i", table, table).max())
    whole = np.zeros((count + -count % _ROWS, depth + depth % 2), np.int16)
    whole[:count, :depth] = np.rint(table * (_LENGTH / max(longest, 1e-30)))
    whole[count:] = whole[0]  # Repeats fill the last tile, and never come first.
    best: Integers = _scan(whole.view(np.int32), np.ascontiguousarray(points, np.float32))
    return best


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _scan(table: Integers, points: Floats) -> Integers:
    count = points.shape[1]
    best = np.zeros(count + _LANES, np.int32)
    block = np.zeros((table.shape[1], _LANES), np.int32)
    top, scales = np.empty(_LANES, np.int32), np.empty(_LANES, np.float32)
    for start in range(0, count, _LANES):
        # A point's best row is the same at any scale, so each is stretched to the full length.
        scales[:] = 1e-30
        for i in range(len(points)):
            values = points[i, start : start + _LANES]
            for lane in range(len(values)):
                scales[lane] += values[lane] * values[lane]
        for lane in range(_LANES):
            scales[lane] = np.float32(_LENGTH) / np.sqrt(scales[lane])
        for i in range(len(points)):
            values = points[i, start : start + _LANES]
            for lane in range(len(values)):
                half = np.int32(np.rint(values[lane] * scales[lane]))
                block[i // 2, lane] = block[i // 2, lane] | half << 16 if i % 2 else half & 0xFFFF
        top[:] = -(2**31)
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
    lanes = ir.VectorType(int32, _LANES)

    def vectors(array: Any) -> Any:
        return code.bitcast(array.data, lanes.as_pointer())

    def in_every_lane(value: Any) -> Any:
        alone = code.insert_element(lanes(None), value, int32(0))
        return code.shuffle_vector(alone, alone, lanes(None))

    def pair_products(left: Any, right: Any) -> Any:
        halves, wide = (ir.VectorType(ir.IntType(bits), 2 * _LANES) for bits in (16, 32))
        products = code.mul(*(code.sext(code.bitcast(v, halves), wide) for v in (left, right)))
        even, odd = (lanes(list(range(first, 2 * _LANES, 2))) for first in (0, 1))
        return code.add(*(code.shuffle_vector(products, products, half) for half in (even, odd)))

    depth = code.extract_value(block.shape, 0)
    rows = [code.add(arguments[4], depth.type(k)) for k in range(_ROWS)]
    sums = [cgutils.alloca_once_value(code, lanes(None)) for _ in rows]
    with cgutils.for_range(code, depth) as loop:
        values = code.load(code.gep(vectors(block), [loop.index]), align=4)
        for row, total in zip(rows, sums, strict=True):
            weights = code.load(code.gep(table.data, [code.add(code.mul(row, depth), loop.index)]))
            code.store(
                code.add(code.load(total), pair_products(values, in_every_lane(weights))), total
            )

    highest, winner = code.load(vectors(top), align=4), code.load(vectors(winners), align=4)
    for row, total in zip(rows, sums, strict=True):
        score = code.load(total)
        better = code.icmp_signed(">", score, highest)
        highest = code.select(better, score, highest)
        winner = code.select(better, in_every_lane(code.trunc(row, int32)), winner)
    code.store(highest, vectors(top), align=4)
    code.store(winner, vectors(winners), align=4)
