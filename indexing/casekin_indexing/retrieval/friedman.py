"""Whether methods differ over several data sets: Friedman's test, then Nemenyi's for each pair.

Demšar, "Statistical comparisons of classifiers over multiple data sets", JMLR 7, 2006.
"""

from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class RankTest:
    mean_ranks: Floats
    """1 is the best."""
    statistic: float
    p_value: float
    critical_difference: float
    """Mean ranks that are farther apart than this differ at the 5% level."""
    pair_p_values: Floats


def rank_test(scores: Floats) -> RankTest:
    """`scores` is (data set, method), with two or more of each. Higher is better."""
    from scipy import stats

    sets, methods = scores.shape
    ranks = stats.rankdata(-scores, axis=1)
    means, middle = ranks.mean(axis=0), (methods + 1) / 2
    # This form corrects for ties, and holds for two methods, which SciPy's function refuses.
    spread = ((ranks - middle) ** 2).sum() / (sets * (methods - 1))
    statistic = sets * ((means - middle) ** 2).sum() / spread if spread else 0.0
    error = np.sqrt(methods * (methods + 1) / (12 * sets))
    ranges = stats.studentized_range(methods, np.inf)
    return RankTest(
        mean_ranks=means,
        statistic=float(statistic),
        p_value=float(stats.chi2.sf(statistic, methods - 1)),
        critical_difference=float(ranges.ppf(0.95) * error),
        pair_p_values=ranges.sf(np.abs(means[:, None] - means) / error),
    )
