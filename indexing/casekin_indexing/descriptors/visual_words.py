"""A vocabulary of visual words: k-means centres of normalised, whitened patches."""

import numba
import numpy as np

from casekin_indexing.arrays import Floats, Integers

# For intensities on a scale of 0 to 1. Without these, noise in flat patches is blown up.
VARIANCE_FLOOR = 1e-4
EIGENVALUE_FLOOR = 0.01
_ROUNDS = 10
_SCORES_IN_CACHE = 2**17


def learn_words(patches: Floats, count: int, random: np.random.Generator) -> Floats:
    """(patch value + 1, word): a table that scores normalised patches, the nearest word highest.

    With whitening `W`, the word `c` nearest to `W (x - mean)` has the largest
    `x · Wc - (mean · Wc + ‖c‖² / 2)`. The table holds those two factors, so patches that are looked
    up need no whitening. Words beyond the number of patches repeat others and are never chosen.
    """
    normalised = _normalised(patches)[:, :-1]
    mean = normalised.mean(axis=0, dtype=np.float64)
    centred = normalised - mean.astype(np.float32)
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(centred))
    whitening = axes / np.sqrt(variances + EIGENVALUE_FLOOR) @ axes.T
    centres = _k_means(centred @ whitening.astype(np.float32), count, random)
    weights = whitening @ centres.T
    return np.vstack([weights, -mean @ weights - (centres**2).sum(axis=1) / 2]).astype(np.float32)


def nearest_words(patches: Floats, table: Floats) -> Integers:
    return _best_columns(_normalised(patches), table)


def _k_means(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """Lloyd's algorithm from random points. A centre that attracts none stays where it is."""
    centres = points[np.resize(random.permutation(len(points)), count)]
    extended = np.column_stack([points, np.ones(len(points), np.float32)])
    for _ in range(_ROUNDS):
        nearest = _best_columns(extended, np.vstack([centres.T, -(centres**2).sum(axis=1) / 2]))
        sizes = np.bincount(nearest, minlength=count)
        sums = np.column_stack([np.bincount(nearest, values, count) for values in points.T])
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return centres


def _best_columns(rows: Floats, table: Floats) -> Integers:
    step = _SCORES_IN_CACHE // table.shape[1]
    return np.concatenate(
        [(rows[at : at + step] @ table).argmax(axis=1) for at in range(0, len(rows), step)]
    )


@numba.njit(cache=True, nogil=True, fastmath=True)
def _normalised(patches: Floats) -> Floats:
    """Each patch less its mean, over its deviation, and followed by a 1."""
    count, size = patches.shape
    result = np.ones((count, size + 1), np.float32)
    for n in range(count):
        mean = patches[n].sum() / np.float32(size)
        squares = np.float32(0)
        for i in range(size):
            squares += (patches[n, i] - mean) ** 2
        scale = np.float32(1 / np.sqrt(squares / size + VARIANCE_FLOOR))
        for i in range(size):
            result[n, i] = (patches[n, i] - mean) * scale
    return result
