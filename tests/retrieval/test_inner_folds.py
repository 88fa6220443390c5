import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from casekin_indexing.retrieval.inner_folds import inner_folds


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1, max_size=40))
def test_no_group_is_on_both_sides_and_every_scored_label_was_learnt(cases):
    labels, groups = np.transpose(cases)
    for learnt, scored in inner_folds(labels, groups, 3):
        assert set(groups[learnt]).isdisjoint(groups[scored])
        assert set(labels[scored]) <= set(labels[learnt])


def test_each_label_is_spread_over_the_folds():
    labels = np.array([0, 1, 1] * 3)
    folds = inner_folds(labels, np.arange(9), 3)
    assert [sorted(labels[scored]) for _, scored in folds] == [[0, 1, 1]] * 3
