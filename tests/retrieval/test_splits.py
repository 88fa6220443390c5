from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from casekin_indexing.retrieval.splits import (
    count_split,
    numbered,
    shuffled_between,
    stratified_folds,
)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 11)), min_size=1, max_size=60))
def test_folds_keep_groups_whole_and_none_is_empty(cases):
    labels, groups = np.array(cases).T
    count = min(5, len(set(groups)))
    folds = stratified_folds(labels, groups, count)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(count))


def test_every_fold_gets_its_share_of_each_label_and_a_rare_one_is_spread():
    of_patients = np.repeat([0, 1, 2], [60, 30, 2])
    groups = np.repeat(np.arange(92), np.random.default_rng(0).integers(1, 20, 92))
    labels = of_patients[groups]
    folds = stratified_folds(labels, groups, 5)
    for label in (0, 1):
        sizes = np.bincount(folds[labels == label])
        assert np.ptp(sizes) < 0.1 * sizes.mean()
    assert len(set(folds[labels == 2])) == 2


def test_split_groups_are_counted():
    assert count_split(numbered("aabbbc"), np.array([0, 0, 0, 1, 2, 1])) == 1


def test_shuffling_keeps_a_patients_slices_together_and_forgets_their_label():
    groups = np.tile(np.arange(300), 3)
    labels = groups // 100
    shuffled = shuffled_between(labels, groups, folds := groups % 5)
    assert count_split(groups, shuffled) == 0
    assert Counter(zip(folds, shuffled, strict=True)) == Counter(zip(folds, labels, strict=True))
    assert 0.25 < np.mean(shuffled == labels) < 0.42


def test_labels_are_shuffled_even_where_each_fold_has_only_one():
    groups = np.arange(300)
    assert np.mean(shuffled_between(groups % 3, groups, groups % 6) == groups % 3) < 0.42
