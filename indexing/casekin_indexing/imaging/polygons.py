"""Polygons turned into masks."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from casekin_indexing.arrays import Mask

_EDGES_AT_ONCE = 256  # Bounds memory when every edge spans the whole image.


def fill(rings: Iterable[ArrayLike], shape: tuple[int, ...]) -> Mask:
    """The pixels whose centres lie inside an odd number of `rings`.

    A ring is finite (x, y) vertices, closed or not, and may leave the image. Pixel centres have
    whole coordinates. A centre on a left or top edge is inside and one on a right or bottom edge is
    not, so polygons that share an edge share no pixel. Fewer than three vertices enclose nothing.
    """
    height, width = shape
    flips = np.zeros((height, width + 1), np.uint8)
    for ring in rings:
        vertices = np.asarray(ring, np.float64).reshape(-1, 2)
        edges = np.hstack([vertices, np.roll(vertices, -1, axis=0)])
        # An edge must round the same way whichever direction it was drawn in.
        upwards = edges[:, 1] > edges[:, 3]
        edges[upwards] = edges[upwards][:, [2, 3, 0, 1]]
        for start in range(0, len(edges), _EDGES_AT_ONCE):
            x0, y0, x1, y1 = edges[start : start + _EDGES_AT_ONCE].T
            first, last = np.ceil([y0, y1]).clip(0, height).astype(np.intp)
            counts = last - first
            edge = np.repeat(np.arange(len(counts)), counts)
            rows = np.arange(len(edge)) - (counts.cumsum() - last)[edge]
            crossings = x0[edge] + (rows - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
            np.bitwise_xor.at(flips, (rows, np.ceil(crossings).clip(0, width).astype(np.intp)), 1)
    mask = np.zeros((height, width), bool)
    crossed = flips.any(axis=1)
    mask[crossed] = np.bitwise_xor.accumulate(flips[crossed, :width], axis=1)
    return mask
