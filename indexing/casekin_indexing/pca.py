"""Principal component analysis, for descriptors and metrics alike."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from casekin_indexing.arrays import Floats

# Products of float32 rows carry rounding error of about this much of the largest variance.
_NOISE = 1e-6


@dataclass(frozen=True)
class Components:
    """`axes` is (feature, component), by falling variance. Each is a unit vector, or all zeros
    in the one case where the rows do not vary, so that there is always a component."""

    mean: Floats
    axes: Floats
    variances: Floats

    def project(self, rows: Floats) -> Floats:
        return (np.asarray(rows, np.float32) - self.mean) @ self.axes


def principal_components(rows: Floats, count: int) -> Components:
    """Up to `count` float32 components of (row, feature); fewer if the rows span fewer.

    The eigenproblem has the size of the matrix's shorter side.
    """
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = np.subtract(rows, mean, dtype=np.float32)
    wide = centred.shape[1] > len(centred)
    products = centred @ centred.T if wide else centred.T @ centred
    size = len(products)
    values, vectors = eigh(
        products.astype(np.float64), subset_by_index=(max(0, size - count), size - 1)
    )
    real = np.flatnonzero(values > _NOISE * values.max(initial=0))[::-1]
    if not len(real):
        return Components(mean, np.zeros((len(mean), 1), np.float32), np.zeros(1, np.float32))
    values, axes = values[real], vectors[:, real].astype(np.float32)
    if wide:
        axes = centred.T @ axes / np.sqrt(values).astype(np.float32)
    # LAPACK builds differ in the signs that they choose.
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(real))])
    return Components(mean, np.ascontiguousarray(axes), (values / len(rows)).astype(np.float32))
