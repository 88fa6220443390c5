"""Dynamic time warping in a Sakoe-Chiba band: distances, their lower bounds, and the path.

Each series is laid over [0, 1], a value to each of its equal steps. Two values may be matched if
the gap between their steps is less than `band`, so the band follows the diagonal of any two
lengths. A match costs the absolute difference, and a distance is the cost of the cheapest path over
the sum of the lengths.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

from casekin_indexing.arrays import Floats, Integers

# The band is tested on whole numbers in float32, which holds them exactly up to about twice this.
MAX_LENGTH = 1024
# One pair's cells wait for each other, so SIMD lanes hold different cases.
LANES = 32
_SEGMENTS = 16


@dataclass(frozen=True)
class Packed:
    """Series end to end: the i-th is `values[starts[i] : starts[i + 1]]`."""

    values: Floats
    starts: Integers

    @classmethod
    def of(cls, series: Sequence[Floats] | Floats) -> "Packed":
        values = np.concatenate([np.empty(0), *series], dtype=np.float32)
        return cls(values, np.cumsum([0, *map(len, series)], dtype=np.int64))


def warped_distances(
    queries: Packed, cases: Packed, chosen: Integers, band: float, limit: float = np.inf
) -> Floats:
    """(query, chosen case). A distance above `limit` may be abandoned, and is then infinite."""
    order = np.argsort(cases.starts[chosen + 1] - cases.starts[chosen])
    found = np.empty((len(queries.starts) - 1, len(chosen)), np.float32)
    # Cases of like length have nearly the same band, so few cells are worked out in vain.
    found[:, order] = _scan(
        queries.values, queries.starts, cases.values, cases.starts, chosen[order], band, limit
    )
    return found


def sketches(series: Packed, band: float) -> Floats:
    """(series, 3, segment): each segment's mean, and the least and greatest value in its band."""
    found: Floats = _sketch(series.values, series.starts, band)
    return found


def lower_bounds(query: Floats, length: int, cases: Floats, lengths: Integers) -> Floats:
    """From sketches, a bound on each case's distance: LB_Keogh on segment means, both ways."""
    bounds: Floats = _bound(query, length, cases, lengths)
    return bounds


def warping_path(first: Floats, second: Floats, band: float) -> Integers:
    """(step, 2): the positions in the two series that the cheapest path matches."""
    n, m = len(first), len(second)
    total = np.full((n + 1, m + 1), np.inf)
    total[0, 0] = 0
    centres = (2 * np.arange(m) + 1) * n
    reach = _reach.py_func(n, m, band)
    for i in range(n):
        j = np.flatnonzero(np.abs((2 * i + 1) * m - centres) < reach)
        cost = np.abs(second[j] - np.float64(first[i]))
        # A run along the row costs a difference of prefix sums, so its best start is a running min.
        along = np.cumsum(cost)
        entering = np.minimum(total[i, j], total[i, j + 1]) + cost
        total[i + 1, j + 1] = along + np.minimum.accumulate(entering - along)
    path = [(n, m)]
    while path[-1] != (1, 1):
        a, b = path[-1]
        path.append(min((a - 1, b - 1), (a - 1, b), (a, b - 1), key=total.__getitem__))
    return np.array([(a - 1, b - 1) for a, b in reversed(path)])


@numba.njit(cache=True, nogil=True)
def _reach(n: int, m: int, band: float) -> int:
    """How far apart the centres of matched steps must stay within, in units of 1 / 2nm."""
    return round(2 * band * (n * m)) + n + m


@numba.njit(cache=True, nogil=True)
def _scan(
    queries: Floats,
    query_starts: Integers,
    values: Floats,
    starts: Integers,
    chosen: Integers,
    band: float,
    limit: float,
) -> Floats:
    found = np.empty((len(query_starts) - 1, len(chosen)), np.float32)
    lengths = np.empty(LANES, np.int64)
    for offset in range(0, len(chosen), LANES):
        cases = chosen[offset : offset + LANES]
        longest = starts[cases[-1] + 1] - starts[cases[-1]]
        block = np.full(longest * LANES, np.inf, np.float32)
        for lane in range(LANES):
            case = cases[min(lane, len(cases) - 1)]
            lengths[lane] = starts[case + 1] - starts[case]
            for j in range(lengths[lane]):
                block[j * LANES + lane] = values[starts[case] + j]
        for q in range(len(found)):
            query = queries[query_starts[q] : query_starts[q + 1]]
            distances = _warp(query, block, lengths, band, limit)
            for lane in range(len(cases)):
                found[q, offset + lane] = distances[lane]
    return found


@numba.njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _warp(query: Floats, block: Floats, lengths: Integers, band: float, limit: float) -> Floats:
    """One query against a block of (position, lane), flattened, whose `lengths` ascend."""
    n, shortest, longest = len(query), lengths[0], lengths[-1]
    inf = np.float32(np.inf)
    size, reach, least = np.empty((3, LANES), np.float32)
    for lane in range(LANES):
        size[lane], reach[lane] = lengths[lane], _reach(n, lengths[lane], band)
    above, row = np.full((2, (longest + 1) * LANES), inf)
    above[:LANES] = 0
    distances = np.full(LANES, inf)
    for i in range(n):
        first = max(0, int((i / n - band) * shortest) - 1)
        stop = min(longest, int(((i + 1) / n + band) * longest) + 2)
        row[first * LANES : (first + 1) * LANES] = inf
        value, place = query[i], np.float32(2 * i + 1)
        for j in range(first, stop):
            centre = np.float32((2 * j + 1) * n)
            for lane in range(LANES):
                # Unsigned, or the test for a negative index keeps the loop from being vectorised.
                left, here = np.uint64(j * LANES + lane), np.uint64((j + 1) * LANES + lane)
                cost = abs(value - block[left])
                cost = cost if abs(place * size[lane] - centre) < reach[lane] else inf
                row[here] = cost + min(above[left], above[here], row[left])
        if i % 16 == 15 and limit < inf:
            least[:] = inf
            for j in range(first + 1, stop + 1):
                for lane in range(LANES):
                    least[lane] = min(least[lane], row[np.uint64(j * LANES + lane)])
            hopeful = 0
            for lane in range(LANES):
                hopeful += least[lane] / (np.float32(n) + size[lane]) <= limit
            if not hopeful:
                return distances
        above, row = row, above
    for lane in range(LANES):
        distances[lane] = above[lengths[lane] * LANES + lane] / (np.float32(n) + size[lane])
    return distances


@numba.njit(cache=True, nogil=True)
def _sketch(values: Floats, starts: Integers, band: float) -> Floats:
    found = np.empty((len(starts) - 1, 3, _SEGMENTS), np.float32)
    for case in range(len(found)):
        series = values[starts[case] : starts[case + 1]]
        m = len(series)
        for segment in range(_SEGMENTS):
            start, stop = segment * m / _SEGMENTS, (segment + 1) * m / _SEGMENTS
            total, low, high = 0.0, np.inf, -np.inf
            # A path may lag one step behind the band's edge, since it can catch up diagonally.
            for j in range(max(0, int(start - band * m - 1)), min(m, int(stop + band * m + 2))):
                total += series[j] * max(0.0, min(stop, j + 1) - max(start, j))
                low, high = min(low, series[j]), max(high, series[j])
            found[case, 0, segment] = total / (stop - start)
            found[case, 1, segment] = low
            found[case, 2, segment] = high
    return found


@numba.njit(cache=True, nogil=True, fastmath=True)
def _bound(query: Floats, n: int, cases: Floats, lengths: Integers) -> Floats:
    bounds = np.empty(len(cases))
    zero = np.float32(0)
    for case in range(len(cases)):
        there = back = zero
        for s in range(_SEGMENTS):
            there += max(zero, cases[case, 1, s] - query[0, s], query[0, s] - cases[case, 2, s])
            back += max(zero, query[1, s] - cases[case, 0, s], cases[case, 0, s] - query[2, s])
        m = lengths[case]
        bounds[case] = max(n * there, m * back) / (_SEGMENTS * (n + m))
    return bounds
