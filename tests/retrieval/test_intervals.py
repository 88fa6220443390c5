import numpy as np
import pytest
from scipy.stats import bootstrap

from casekin_indexing.retrieval.intervals import estimate, mean_of_means


def test_strata_count_equally_and_unscored_rows_not_at_all():
    values = np.array([1, 1, 1, np.nan, 0, np.nan])
    assert mean_of_means(values, np.array([0, 0, 0, 0, 1, 2])) == 0.5


def test_repeating_each_patients_slice_does_not_narrow_the_interval():
    values = np.random.default_rng(0).random(50)
    expected = bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    groups = np.repeat(np.arange(50), 10)
    assert estimate(values[groups], groups).interval == pytest.approx(expected, abs=0.008)


def test_a_paired_interval_shows_a_small_steady_gain():
    rng = np.random.default_rng(0)
    values, groups = rng.random(40), np.arange(40)
    worse = estimate(values, groups)
    better = estimate(values + rng.normal(0.02, 0.005, 40), groups)
    assert better.interval[0] < worse.value
    assert 0.015 < (better - worse).interval[0] < (better - worse).interval[1] < 0.025
