"""A mixture of Gaussians with diagonal covariances, and the gradients that make a Fisher vector."""

from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats

_ROUNDS = 25
# No component is narrower than this much of the points' variance, along any axis.
_VARIANCE_FLOOR = 1e-3
# Smaller posteriors change nothing, and would become denormal numbers, which are slow.
_LOWEST_LOG_ODDS = -30.0


def powers(points: Floats) -> Floats:
    """(point, 1 + 2 dimensions): a 1, the coordinates and their squares.

    Log densities are linear in these, and their weighted sums are all that a mixture needs.
    """
    return np.column_stack([np.ones(len(points), np.float32), points, points * points])


@dataclass(frozen=True)
class Mixture:
    weights: Floats
    means: Floats
    """(component, dimension), as `variances` is."""
    variances: Floats

    @classmethod
    def fit(cls, points: Floats, count: int, random: np.random.Generator) -> "Mixture":
        """Expectation maximisation from random points, which may be fewer than the components."""
        spread = points.var(axis=0, dtype=np.float64)
        spread[spread == 0] = 1
        means = points[np.resize(random.permutation(len(points)), count)].astype(np.float64)
        mixture = cls(np.full(count, 1 / count), means, np.tile(spread, (count, 1)))
        terms = powers(points)
        for _ in range(_ROUNDS):
            mass, first, second = _split(mixture.posteriors(terms) @ terms)
            means = first / mass
            variances = np.maximum(second / mass - means**2, _VARIANCE_FLOOR * spread)
            # One added point keeps a deserted component's gradients finite.
            mixture = cls((mass[:, 0] + 1) / (len(points) + count), means, variances)
        return mixture

    def posteriors(self, terms: Floats) -> Floats:
        """(component, point), from the points' `powers`."""
        pull = self.means / self.variances
        level = np.log(self.weights) - (self.means * pull + np.log(self.variances)).sum(axis=1) / 2
        table = np.column_stack([level, pull, -0.5 / self.variances]).astype(np.float32)
        odds: Floats = table @ terms.T
        odds -= odds.max(axis=0)
        np.exp(np.maximum(odds, _LOWEST_LOG_ODDS, out=odds), out=odds)
        odds *= 1 / odds.sum(axis=0)
        return odds

    def gradients(self, sums: Floats) -> Floats:
        """(set, 2, component, dimension): the gradients by the means and by the deviations.

        `sums` is `posteriors @ powers` for each set of points. The gradients are scaled by the
        Fisher information, as in Perronnin, Sánchez and Mensink, ECCV 2010.
        """
        mass, first, second = _split(sums)
        offset = first - mass * self.means
        scatter = second - self.means * (first + offset)
        weights = self.weights[:, None]
        by_mean = offset / np.sqrt(self.variances * weights)
        by_deviation = (scatter / self.variances - mass) / np.sqrt(2 * weights)
        return np.stack([by_mean, by_deviation], axis=1)


def _split(sums: Floats) -> list[Floats]:
    return np.split(sums.astype(np.float64), [1, 1 + sums.shape[-1] // 2], axis=-1)
