import numpy as np
import pytest
from scipy import stats

from casekin_indexing.retrieval.friedman import rank_test


@pytest.mark.parametrize("places", [1, 6])
def test_friedman_agrees_with_scipy_with_and_without_ties(places):
    scores = (np.random.default_rng(0).random((9, 4)) + np.arange(4) / 8).round(places)
    expected, found = stats.friedmanchisquare(*scores.T), rank_test(scores)
    assert (found.statistic, found.p_value) == pytest.approx(tuple(expected))


def test_four_methods_on_five_sets_have_the_tabulated_critical_difference():
    found = rank_test(np.tile([0.9, 0.8, 0.7, 0.6], (5, 1)))
    assert found.mean_ranks.tolist() == [1, 2, 3, 4]
    assert found.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / 30), abs=1e-3)
    assert found.pair_p_values[0, 3] < 0.05 < found.pair_p_values[0, 2]


def test_two_methods_give_the_sign_test_in_its_normal_form():
    found = rank_test(np.array([[1, 0]] * 8 + [[0, 1]]))
    expected = 2 * stats.norm.sf(7 / 3)
    assert (found.p_value, found.pair_p_values[0, 1]) == pytest.approx((expected, expected))


def test_equal_scores_show_no_difference():
    assert rank_test(np.ones((3, 3))).p_value == 1
