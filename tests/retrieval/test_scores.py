from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, precision_recall_curve

from casekin_indexing.retrieval.scores import CUTOFFS, RECALLS, score_rankings


def test_scores_agree_with_scikit_learn_across_blocks():
    rng = np.random.default_rng(0)
    asked, offered = rng.integers(3, size=12), rng.integers(3, size=30_000)
    distances = rng.normal(size=(12, 30_000)) + (asked[:, None] != offered)
    scores = score_rankings(distances, asked, offered)
    for query, row in enumerate(distances):
        relevant = offered == asked[query]
        assert scores.average_precision[query] == pytest.approx(
            average_precision_score(relevant, -row)
        )
        precision, recall, _ = precision_recall_curve(relevant, -row)
        first_reached = [precision[recall >= level - 1e-12][-1] for level in RECALLS]
        assert scores.curve[query] == pytest.approx(first_reached)
        order = np.argsort(row)
        assert scores.precision_at[query] == pytest.approx(
            [relevant[order[:k]].mean() for k in CUTOFFS]
        )
        assert scores.nearest[query][:10].tolist() == order[:10].tolist()


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=5))
def test_tied_cases_score_the_mean_of_all_their_orders(cases):
    distances, relevant = map(np.array, zip(*cases, (1, True), strict=True))
    orders = [o for o in map(list, permutations(range(len(relevant)))) if _rises(distances[o])]
    ranks = np.arange(1, len(relevant) + 1)
    expected = np.mean([(relevant[o].cumsum() / ranks)[relevant[o]].mean() for o in orders])
    scores = score_rankings(distances[None].astype(float), np.array([1]), relevant.astype(int))
    assert scores.average_precision[0] == pytest.approx(expected)
    assert scores.precision_at[0, 0] == pytest.approx(np.mean([relevant[o[0]] for o in orders]))


def _rises(values):
    return (np.diff(values) >= 0).all()


def test_cases_sorted_by_label_gain_nothing_from_equal_distances():
    scores = score_rankings(np.zeros((2, 400)), np.array([0, 1]), np.repeat([0, 1], [100, 300]))
    assert scores.precision_at == pytest.approx(np.array([[0.25] * 4, [0.75] * 4]))
    assert scores.average_precision == pytest.approx([0.25, 0.75], abs=0.011)


def test_a_query_with_nothing_to_find_has_no_score():
    scores = score_rankings(np.array([[1.0, 2], [1, 2]]), np.array([7, 1]), np.array([0, 1]))
    assert np.isnan([scores.average_precision[0], *scores.precision_at[0], *scores.curve[0]]).all()
    assert scores.average_precision[1] == 0.5
    assert scores.precision_at[1].tolist() == [0, 0.5, 0.5, 0.5]
