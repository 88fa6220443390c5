"""Ridge regression onto one-hot labels in the span of an RBF kernel's landmarks.

Whitening the landmarks' kernel matrix gives Nyström features. Penalising coefficients by that
matrix is the same regression, and needs only sums over the cases, so they can be streamed.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, lapack

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.kernel.fusion import Fused
from casekin_indexing.retrieval.kernel.patients import held_out_residuals

# Keeps the problem well posed when landmarks repeat, above the rounding of float32 kernel values.
_JITTER = 1e-3


@dataclass(frozen=True)
class Kernel:
    landmarks: Fused
    weights: Floats

    def __call__(self, cases: Fused) -> Floats:
        """(case, landmark)."""
        distances = cases.distances(self.landmarks, self.weights)
        return np.exp(np.negative(distances, out=distances), out=distances)


@dataclass(frozen=True, kw_only=True)
class Ridge:
    kernel: Kernel
    count: int
    mean: Floats
    """The mean kernel row, and `prevalence` the mean target: together, the intercept."""
    prevalence: Floats
    coefficients: Floats
    whitening: Floats
    """T, where T Tᵀ is the inverse of the normal equations' matrix."""
    label_scores: Floats
    """(label, score): the mean score of each label's cases."""

    def scores(self, cases: Fused) -> Floats:
        """(case, label)."""
        return self._scores(self._centred(cases))

    def scores_without(self, cases: Fused, patient: Fused, labels: Integers) -> Floats:
        """The scores if these training rows, with these labels, had been left out of the fit."""
        if len(patient) >= self.count:
            return np.tile(self.prevalence, (len(cases), 1))
        rows, own = self._centred(cases), self._centred(patient)
        whitened = own @ self.whitening
        influence = rows @ self.whitening @ whitened.T + 1 / self.count
        return self._scores(rows) - influence @ self._residuals(own, whitened, labels)

    def held_out_scores(self, cases: Fused, labels: Integers, patients: list[Integers]) -> Floats:
        """The scores of training cases, each with all the rows of its patient left out."""
        rows = self._centred(cases)
        whitened = rows @ self.whitening
        scores = one_hot(labels, len(self.prevalence))
        for own in patients:
            scores[own] -= self._residuals(rows[own], whitened[own], labels[own])
        return scores

    def _centred(self, cases: Fused) -> Floats:
        return self.kernel(cases) - self.mean

    def _scores(self, rows: Floats) -> Floats:
        return rows @ self.coefficients + self.prevalence

    def _residuals(self, rows: Floats, whitened: Floats, labels: Integers) -> Floats:
        precise = whitened.astype(np.float64)
        misses = one_hot(labels, len(self.prevalence)) - self._scores(rows)
        return held_out_residuals(precise @ precise.T + 1 / self.count, misses)


def fit_ridge(
    kernel: Kernel, batches: Iterable[tuple[Fused, Integers]], label_count: int, penalty: float
) -> Ridge:
    """Every label must occur in the batches."""
    size = len(kernel.landmarks)
    normal = np.asarray(kernel(kernel.landmarks), np.float64, order="F")
    # Sums about a value near the mean cancel fewer digits.
    origin = normal.mean(axis=0)
    normal[np.diag_indices(size)] += _JITTER
    normal *= penalty
    sums, counts = np.zeros((label_count, size)), np.zeros(label_count)
    for cases, labels in batches:
        rows, targets = kernel(cases) - origin, one_hot(labels, label_count)
        normal = blas.dsyrk(1.0, rows.T, beta=1.0, c=normal, overwrite_c=True)
        sums += targets.T @ rows
        counts += targets.sum(axis=0)
    count = int(counts.sum())
    mean = sums.sum(axis=0) / count
    sums -= np.outer(counts, mean)
    normal = blas.dsyr(-count, mean, a=normal, overwrite_a=True)
    factor = cholesky(normal, overwrite_a=True, check_finite=False)
    coefficients = cho_solve((factor, False), sums.T, check_finite=False)
    whitening, _ = lapack.dtrtri(factor, overwrite_c=True)
    return Ridge(
        kernel=kernel,
        count=count,
        mean=(origin + mean).astype(np.float32),
        prevalence=counts / count,
        coefficients=coefficients.astype(np.float32),
        whitening=np.ascontiguousarray(whitening, np.float32),
        label_scores=sums / counts[:, None] @ coefficients + counts / count,
    )


def one_hot(labels: Integers, label_count: int) -> Floats:
    targets: Floats = (labels[:, None] == np.arange(label_count)).astype(np.float64)
    return targets
