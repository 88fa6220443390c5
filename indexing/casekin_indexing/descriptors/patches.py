"""Square patches of raw pixels, sampled densely from a region."""

import math

import cv2
import numba
import numpy as np

from casekin_indexing.arrays import Floats, Integers, Mask

PATCH_BUDGET = 12_000
"""The most patches that are taken from one region."""


def surroundings(pixels: Floats, bounds: tuple[slice, slice], margin: int) -> Floats:
    """A copy of a box and `margin` pixels around it. The image's edge repeats beyond its border."""
    (top, bottom), (left, right) = (
        (max(0, margin - span.start), max(0, span.stop + margin - size))
        for span, size in zip(bounds, pixels.shape, strict=True)
    )
    within = pixels[widened(bounds, margin, pixels.shape)]
    box = cv2.copyMakeBorder(within, top, bottom, left, right, cv2.BORDER_REPLICATE)
    return np.asarray(box, np.float32)


def widened(
    bounds: tuple[slice, slice], margin: int, shape: tuple[int, ...]
) -> tuple[slice, slice]:
    """A box with `margin` pixels more on each side, as far as an image of this shape goes."""
    rows, columns = (
        slice(max(0, span.start - margin), min(size, span.stop + margin))
        for span, size in zip(bounds, shape, strict=True)
    )
    return rows, columns


def lattice(mask: Mask, stride: int, budget: int = PATCH_BUDGET) -> tuple[Integers, Integers]:
    """The rows and columns of every `stride`th pixel each way: at least one, at most `budget`."""
    stride = max(stride, math.isqrt(int(np.count_nonzero(mask)) // budget))
    if not mask[::stride, ::stride].any():  # A thin region can slip between the lattice's points.
        stride = 1
    points = mask[::stride, ::stride]
    inside = np.flatnonzero(points)
    if len(inside) > budget:
        inside = inside[np.arange(budget) * len(inside) // budget]
    rows = inside // points.shape[1]
    columns = inside - rows * points.shape[1]
    return rows * stride, columns * stride


def scattered(mask: Mask, count: int, random: np.random.Generator) -> tuple[Integers, Integers]:
    """The rows and columns of up to `count` of the mask's pixels, drawn at random."""
    inside = np.flatnonzero(mask)
    drawn = random.choice(inside, min(count, len(inside)), replace=False)
    return np.divmod(drawn, mask.shape[1])


def cut_patches(image: Floats, rows: Integers, columns: Integers, size: int) -> Floats:
    """(size², patch), for patches with their top left corners at the given pixels.

    A patch is a column, so that every later step works on many patches at once.
    """
    width = image.shape[1]
    # Unsigned positions spare the compiled loop its test for negative indices.
    patches: Floats = _gather(
        image.ravel(), (rows * width + columns).astype(np.uint32), width, size
    )
    return patches


@numba.njit(cache=True, nogil=True)
def _gather(values: Floats, corners: Integers, width: int, size: int) -> Floats:
    patches = np.empty((size * size, len(corners)), np.float32)
    for i in range(size * size):
        shifted = values[i // size * width + i % size :]
        for n in range(len(corners)):
            patches[i, n] = shifted[corners[n]]
    return patches
