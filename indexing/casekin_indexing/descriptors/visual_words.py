"""A vocabulary of visual words: k-means centres of normalised, whitened patches."""

import numba
import numpy as np

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.descriptors.best_match import best_rows

# For intensities on a scale of 0 to 1. Without these, noise in flat patches is blown up.
VARIANCE_FLOOR = 0.03
_EIGENVALUE_FLOOR = 0.05
_ROUNDS = 15


def learn_words(patches: Floats, count: int, random: np.random.Generator) -> Floats:
    """(word, patch value + 1): a table that scores normalised patches, the nearest word highest.

    With whitening `W`, the word `c` nearest to `W (x - mean)` has the largest
    `x · Wc - (mean · Wc + ‖c‖² / 2)`. The table holds those two factors, so patches that are looked
    up need no whitening. Words beyond the number of patches repeat others.
    """
    centred = _normalised(patches)[:-1]
    mean = centred.mean(axis=1)
    centred -= mean[:, None]
    variances, axes = np.linalg.eigh((centred @ centred.T).astype(np.float64) / centred.shape[1])
    whitening = (axes / np.sqrt(variances + _EIGENVALUE_FLOOR) @ axes.T).astype(np.float32)
    centres = _k_means(whitening @ centred, count, random)
    weights = centres @ whitening
    return np.column_stack([weights, -weights @ mean - (centres**2).sum(axis=1) / 2])


def nearest_words(patches: Floats, table: Floats) -> Integers:
    """The word of each patch, which is a column of `patches`."""
    return best_rows(table, _normalised(patches))


def _k_means(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """Lloyd's algorithm from random points. A centre that attracts none stays where it is."""
    centres = points.T[np.resize(random.permutation(points.shape[1]), count)]
    extended = np.vstack([points, np.ones(points.shape[1], np.float32)])
    for _ in range(_ROUNDS):
        nearest = best_rows(np.column_stack([centres, -(centres**2).sum(axis=1) / 2]), extended)
        sizes = np.bincount(nearest, minlength=count)
        sums = np.column_stack([np.bincount(nearest, values, count) for values in points])
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return centres


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _normalised(patches: Floats) -> Floats:
    """Each patch less its mean, over its deviation, and followed by a 1."""
    size, count = patches.shape
    means, scales = np.zeros(count, np.float32), np.zeros(count, np.float32)
    for i in range(size):
        for n in range(count):
            means[n] += patches[i, n]
    for n in range(count):
        means[n] /= size
    for i in range(size):
        for n in range(count):
            scales[n] += (patches[i, n] - means[n]) ** 2
    for n in range(count):
        scales[n] = np.float32(1) / np.sqrt(np.float32(scales[n] / size + VARIANCE_FLOOR))
    result = np.empty((size + 1, count), np.float32)
    result[size] = 1
    for i in range(size):
        for n in range(count):
            result[i, n] = (patches[i, n] - means[n]) * scales[n]
    return result
