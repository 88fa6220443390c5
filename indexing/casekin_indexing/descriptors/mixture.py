"""A mixture of Gaussians with diagonal covariances, and the Fisher vectors of sets of points."""

from dataclasses import dataclass

import numba
import numpy as np

from casekin_indexing.arrays import Floats

_ROUNDS = 25
# No component is narrower than this much of the points' variance, along any axis.
_VARIANCE_FLOOR = 1e-3
# Smaller posteriors change nothing, and would become denormal numbers, which are slow.
_LOWEST_LOG_ODDS = np.float32(-30)
_POINTS_IN_CACHE = 2048


@dataclass(frozen=True)
class Mixture:
    """Points are given as (dimension, point)."""

    weights: Floats
    means: Floats
    """(component, dimension), as `variances` is."""
    variances: Floats

    @classmethod
    def fit(cls, points: Floats, count: int, random: np.random.Generator) -> "Mixture":
        """Expectation maximisation from random points, which may be fewer than the components."""
        dimensions, size = points.shape
        spread = points.var(axis=1, dtype=np.float64)
        spread[spread == 0] = 1
        means = points.T[np.resize(random.permutation(size), count)].astype(np.float64)
        mixture = cls(np.full(count, 1 / count), means, np.tile(spread, (count, 1)))
        for _ in range(_ROUNDS):
            sums = mixture._sums(points, -(-size // _POINTS_IN_CACHE)).sum(0, dtype=np.float64)
            mass, first, second = np.split(sums, [1, 1 + dimensions], axis=1)
            means = first / mass
            variances = np.maximum(second / mass - means**2, _VARIANCE_FLOOR * spread)
            # One added point keeps a deserted component's gradients finite.
            mixture = cls((mass[:, 0] + 1) / (size + count), means, variances)
        return mixture

    def fisher_vectors(self, points: Floats, parts: int) -> Floats:
        """(part, 2 × component × dimension), for the points cut into equal runs.

        Each holds the gradients by the means, then by the deviations, square-rooted with their
        signs and at unit length, as in Perronnin, Sánchez and Mensink, ECCV 2010. A run with no
        points gives zeros.
        """
        gradients = _gradients(self._sums(points, parts), self.weights, self.means, self.variances)
        sizes = np.abs(gradients)
        sizes *= 1 / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-30)
        vectors: Floats = np.copysign(np.sqrt(sizes), gradients)
        return vectors

    def _sums(self, points: Floats, parts: int) -> Floats:
        """(part, component, 1 + 2 dimensions): sums of 1, x and x², weighted by the posteriors.

        Log densities are linear in the same terms, so each step is one matrix product.
        """
        pull = self.means / self.variances
        level = np.log(self.weights) - (self.means * pull + np.log(self.variances)).sum(axis=1) / 2
        table = np.concatenate([level[:, None], pull, -0.5 / self.variances], 1, dtype=np.float32)
        sums = np.empty((parts, *table.shape), np.float32)
        size = points.shape[1]
        for part in range(parts):
            terms = _powers(points, part * size // parts, (part + 1) * size // parts)
            odds = table @ terms
            _subtract_best(odds)
            np.exp(odds, out=odds)
            _scale_to_one(odds)
            np.matmul(odds, terms.T, out=sums[part])
        return sums


@numba.njit(cache=True, nogil=True)
def _powers(points: Floats, start: int, stop: int) -> Floats:
    """1, x and x² of a run of points. Zeros, which add nothing, fill the last vector register."""
    dimensions, count = len(points), stop - start
    terms = np.zeros((1 + 2 * dimensions, count + -count % 64), np.float32)
    terms[0, :count] = 1
    for i in range(dimensions):
        values = points[i, start:stop]
        for n in range(len(values)):
            terms[1 + i, n] = values[n]
            terms[1 + dimensions + i, n] = values[n] * values[n]
    return terms


@numba.njit(cache=True, nogil=True)
def _subtract_best(odds: Floats) -> None:
    best = odds[0].copy()
    for k in range(len(odds)):
        for n in range(odds.shape[1]):
            best[n] = max(best[n], odds[k, n])
    for k in range(len(odds)):
        for n in range(odds.shape[1]):
            odds[k, n] = max(odds[k, n] - best[n], _LOWEST_LOG_ODDS)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _scale_to_one(odds: Floats) -> None:
    scales = np.zeros(odds.shape[1], np.float32)
    for k in range(len(odds)):
        for n in range(odds.shape[1]):
            scales[n] += odds[k, n]
    for n in range(len(scales)):
        scales[n] = np.float32(1) / scales[n]
    for k in range(len(odds)):
        for n in range(odds.shape[1]):
            odds[k, n] *= scales[n]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _gradients(sums: Floats, weights: Floats, means: Floats, variances: Floats) -> Floats:
    count, dimensions = means.shape
    gradients = np.empty((len(sums), 2, count, dimensions), np.float32)
    for k in range(count):
        for i in range(dimensions):
            mean, variance = means[k, i], variances[k, i]
            by_mean = 1 / np.sqrt(variance * weights[k])
            by_deviation = 1 / (variance * np.sqrt(2 * weights[k]))
            for part in range(len(sums)):
                mass, first = sums[part, k, 0], sums[part, k, 1 + i]
                offset = first - mass * mean
                scatter = sums[part, k, 1 + dimensions + i] - mean * (first + offset)
                gradients[part, 0, k, i] = offset * by_mean
                gradients[part, 1, k, i] = (scatter - mass * variance) * by_deviation
    return gradients.reshape(len(sums), -1)
