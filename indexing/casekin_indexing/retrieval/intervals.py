"""Means with intervals from resampling patients, since one patient's slices are not independent."""

from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats, Integers

_RESAMPLES = 2000
_DRAWS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Estimate:
    value: float
    draws: Floats
    """The value in each resample. Estimates over the same groups share their resamples."""

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)

    @property
    def interval(self) -> tuple[float, float]:
        """The middle 95% of the draws."""
        low, high = np.nanpercentile(self.draws, [2.5, 97.5])
        return float(low), float(high)


def mean_of_means(values: Floats, strata: Integers) -> Floats:
    """The mean of the rows within each stratum, then over strata. NaN rows are left out."""
    weights = _weights(values, strata)
    with np.errstate(invalid="ignore"):
        mean: Floats = weights @ np.nan_to_num(values) / weights.sum()
    return mean


def estimate(values: Floats, groups: Integers, strata: Integers | None = None) -> Estimate:
    """The mean, or `mean_of_means` over `strata`, with groups resampled whole."""
    strata = np.zeros_like(groups) if strata is None else strata
    weights = _weights(values, strata)
    _, member = np.unique(groups, return_inverse=True)
    sums = np.bincount(member, weights * np.nan_to_num(values))
    totals = np.bincount(member, weights)
    random, draws = np.random.default_rng(0), []
    step = max(1, _DRAWS_AT_ONCE // len(sums))
    for start in range(0, _RESAMPLES, step):
        picked = random.integers(len(sums), size=(min(step, _RESAMPLES - start), len(sums)))
        with np.errstate(invalid="ignore"):
            draws.append(sums[picked].sum(axis=1) / totals[picked].sum(axis=1))
    return Estimate(float(mean_of_means(values, strata)), np.concatenate(draws))


def _weights(values: Floats, strata: Integers) -> Floats:
    scored = ~np.isnan(values).any(axis=tuple(range(1, values.ndim)))
    weights: Floats = scored / np.maximum(np.bincount(strata, scored), 1)[strata]
    return weights
