"""Square patches of raw pixels, sampled densely from a region."""

import math

import numba
import numpy as np

from casekin_indexing.arrays import Floats, Integers, Mask


def surroundings(pixels: Floats, bounds: tuple[slice, slice], margin: int) -> Floats:
    """A copy of a box and `margin` pixels around it. The image's edge repeats beyond its border."""
    rows, columns = (
        np.arange(span.start - margin, span.stop + margin).clip(0, size - 1)
        for span, size in zip(bounds, pixels.shape, strict=True)
    )
    return pixels.take(rows, axis=0).take(columns, axis=1)


def lattice(mask: Mask, stride: int, budget: int) -> tuple[Integers, Integers]:
    """The rows and columns of every `stride`th pixel each way: at least one, at most `budget`."""
    stride = max(stride, math.isqrt(int(np.count_nonzero(mask)) // budget))
    if not mask[::stride, ::stride].any():  # A thin region can slip between the lattice's points.
        stride = 1
    rows, columns = np.nonzero(mask[::stride, ::stride])
    if len(rows) > budget:
        kept = np.arange(budget) * len(rows) // budget
        rows, columns = rows[kept], columns[kept]
    return rows * stride, columns * stride


def scattered(mask: Mask, count: int, random: np.random.Generator) -> tuple[Integers, Integers]:
    """The rows and columns of up to `count` of the mask's pixels, drawn at random."""
    inside = np.flatnonzero(mask)
    drawn = random.choice(inside, min(count, len(inside)), replace=False)
    return np.divmod(drawn, mask.shape[1])


@numba.njit(cache=True, nogil=True)
def cut_patches(image: Floats, rows: Integers, columns: Integers, size: int) -> Floats:
    """(patch, size²), for patches with their top left corners at the given pixels."""
    patches = np.empty((len(rows), size * size), np.float32)
    for n in range(len(rows)):
        for i in range(size):
            source, target = image[rows[n] + i, columns[n] :], patches[n, i * size :]
            for j in range(size):
                target[j] = source[j]
    return patches
