"""Closed-form metric learning (CFML): pull cases of one label together, push the others apart.

`M_S` and `M_D` are the means of `(x_i - x_j)(x_i - x_j)ᵀ` over the pairs with the same label and
with different labels. The axes are the leading solutions of `M_D v = g (M_S + λI) v`, each times
`√g`. This is the regularised form of Huang et al., "Retrieval of brain tumors with region-specific
bag-of-visual-words representations in contrast-enhanced MRI images", 2012, section 3.5.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le
from scipy.linalg import cho_factor, cho_solve, eigh, lapack, orth, solve_triangular

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.euclidean import Euclidean
from casekin_indexing.retrieval.inner_folds import inner_folds
from casekin_indexing.retrieval.linear import LinearSpace, draw_sample
from casekin_indexing.retrieval.metric import UNLABELLED, Metric, Space, Training
from casekin_indexing.retrieval.scores import score_rankings
from casekin_indexing.retrieval.vector_scanner import VectorScanner

# λ is one of these times the mean variance along the axes of the cases' span.
_STRENGTHS = (1000.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.01, 0.001)
_UNTESTED_STRENGTH = 1.0
_INNER_FOLDS = 4
_MAX_QUERIES = 500
_MAX_RANKED = 1000
_APPEARANCE_DIMENSIONS = 64


@dataclass(frozen=True, kw_only=True)
class LinearCfml(Metric):
    """With fewer than two labels there is nothing to learn, and cases are ranked by appearance."""

    space: ClassVar[type[Space]] = LinearSpace

    standardise: bool = False
    """Give every feature unit variance, for features in different units."""
    regularisation: Annotated[float, Ge(1e-4), Le(1e6)] | None = None
    """λ over the mean variance. Unless given, it is chosen by mAP on held-out training patients."""

    def fit(self, training: Training) -> LinearSpace:
        labelled = np.flatnonzero(training.labels != UNLABELLED)
        if len(np.unique(training.labels[labelled])) < 2:
            looks = Euclidean(standardise=self.standardise, dimensions=_APPEARANCE_DIMENSIONS)
            return looks.fit(training)
        sample = draw_sample(training, labelled, standardise=self.standardise)
        count, width = sample.rows.shape
        coordinates, to_features = _span(sample.rows)
        unit = float(coordinates.var(axis=0).sum()) / min(count - 1, width) or 1.0
        strength = self.regularisation or _best_strength(
            coordinates / np.sqrt(unit), sample.labels, sample.groups
        )
        axes = to_features(cfml_axes(coordinates, sample.labels, strength * unit))
        return LinearSpace(
            mean=sample.mean,
            scale=sample.scale,
            axes=axes.astype(np.float32),
            chosen={"regularisation": strength},
        )


def cfml_axes(rows: Floats, labels: Integers, ridge: float) -> Floats:
    """(feature, labels - 1) for two labels or more, where `ridge` is λ."""
    alike, unlike = _pair_factors(rows, labels)
    return _leading_axes(
        unlike.T @ unlike, _with_ridge(alike.T @ alike, ridge), len(np.unique(labels)) - 1
    )


def _pair_factors(rows: Floats, labels: Integers) -> tuple[Floats, Floats]:
    """`A` and `B` with `M_S = AᵀA` and `M_D = BᵀB`, found without visiting any pair.

    `B` has a row for each case's offset from its label's mean, then one for each of those means.
    """
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.array([rows[codes == code].mean(axis=0) for code in range(len(counts))])
    offsets = rows - means[codes]
    n = len(rows)
    same = int(counts @ (counts - 1))
    different = n * (n - 1) - same
    alike = offsets * np.sqrt(2 * counts[codes] / max(same, 1))[:, None]
    unlike = np.vstack([offsets, means - rows.mean(axis=0)])
    unlike *= np.sqrt(2 * np.concatenate([n - counts[codes], n * counts]) / different)[:, None]
    return alike, unlike


def _with_ridge(matrix: Floats, ridge: float) -> Floats:
    regularised = matrix.copy()
    regularised[np.diag_indices_from(matrix)] += ridge
    return regularised


def _leading_axes(unlike: Floats, alike: Floats, count: int) -> Floats:
    size = len(unlike)
    gains, vectors = eigh(unlike, alike, subset_by_index=(max(0, size - count), size - 1))
    axes: Floats = vectors * np.sqrt(np.maximum(gains, 0))
    return axes[:, ::-1]


def _span(rows: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
    """The rows in an orthonormal basis no larger than their number, and the way back for axes.

    Every solution lies in the rows' span, so nothing is lost. A pivoted Cholesky factor of their
    inner products gives such coordinates at a tenth of the cost of an eigendecomposition.
    """
    if rows.shape[1] <= len(rows):
        return np.asarray(rows, np.float64), lambda axes: axes
    products = (rows @ rows.T).astype(np.float64)
    if not products.any():
        return np.zeros((len(rows), 1)), lambda axes: np.zeros((rows.shape[1], 1))
    noise = 1e-6 * products.diagonal().max()
    factor, pivots, rank, _ = lapack.dpstrf(products, lower=True, tol=noise)
    factor, order = np.tril(factor[:, :rank]), pivots - 1

    def to_features(axes: Floats) -> Floats:
        shares = np.zeros((len(rows), axes.shape[1]), rows.dtype)
        shares[order[:rank]] = solve_triangular(factor[:rank], axes, lower=True, trans="T")
        return rows.T @ shares

    return factor[np.argsort(order)], to_features


def _best_strength(rows: Floats, labels: Integers, groups: Integers) -> float:
    """The λ with the best mAP when each part of the patients is held out in turn."""
    totals = np.zeros(len(_STRENGTHS))
    for learnt, held in inner_folds(labels, groups, _INNER_FOLDS):
        queries = _thinned(held, _MAX_QUERIES)
        totals += _trial(rows[learnt], labels[learnt], rows[queries], labels[queries])
    if not totals.any():
        return _UNTESTED_STRENGTH
    # Among equals, as when the labels are easy to tell apart, the middle one is the safest.
    best = np.flatnonzero(np.isclose(totals, totals.max(), rtol=1e-6))
    return _STRENGTHS[best[len(best) // 2]]


def _trial(rows: Floats, labels: Integers, queries: Floats, truth: Integers) -> list[float]:
    """The queries' mAP under each λ.

    Each solve is confined to `inv(M_S + λI)` times the labels' means, which saves a large
    eigenproblem. That is exact when the labels are equally common, and close otherwise.
    """
    coordinates, to_features = _span(rows)
    alike, unlike = _pair_factors(coordinates, labels)
    scatter, means = alike.T @ alike, unlike[len(rows) :]
    ranked = _thinned(np.arange(len(rows)), _MAX_RANKED)
    scores = []
    for ridge in _STRENGTHS:
        factor = cho_factor(_with_ridge(scatter, ridge).T, overwrite_a=True, check_finite=False)
        basis = orth(cho_solve(factor, means.T, check_finite=False))
        if not basis.size:
            return [0.0] * len(_STRENGTHS)
        apart = unlike @ basis
        together = _with_ridge(basis.T @ scatter @ basis, ridge)
        axes = basis @ _leading_axes(apart.T @ apart, together, len(means) - 1)
        distances = VectorScanner.between(queries @ to_features(axes), (coordinates @ axes)[ranked])
        precisions = score_rankings(distances, truth, labels[ranked]).average_precision
        scores.append(float(np.nansum(precisions)) / len(truth))
    return scores


def _thinned(positions: Integers, limit: int) -> Integers:
    return np.random.default_rng(0).permutation(positions)[:limit]
