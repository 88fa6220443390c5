from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh
from scipy.spatial.distance import pdist

from casekin_indexing.retrieval.cfml import LinearCfml
from tests.support.cohorts import Cohort, cohort


def by_definition(rows, labels, ridge):
    pairs = {True: [], False: []}
    for i, j in permutations(range(len(rows)), 2):
        pairs[labels[i] == labels[j]].append(np.outer(rows[i] - rows[j], rows[i] - rows[j]))
    alike, unlike = (np.mean(pairs[same], axis=0) for same in (True, False))
    gains, vectors = eigh(unlike, alike + ridge * np.eye(len(alike)))
    return (vectors * np.sqrt(np.abs(gains)))[:, 1 - len(set(labels)) :]


@pytest.mark.parametrize("width", [6, 40], ids=["few features", "more features than cases"])
@given(st.lists(st.integers(1, 6), min_size=1, max_size=3), st.sampled_from([0.01, 1.0, 30.0]))
def test_distances_match_the_pair_sum_definition(width, sizes, strength):
    labels = np.repeat(np.arange(len(sizes) + 1), [7, *sizes])
    random = np.random.default_rng(sum(sizes))
    rows = random.normal(size=(len(labels), width)) + random.normal(size=(4, width))[labels]
    training = Cohort([rows], labels, np.arange(len(labels))).training
    space = LinearCfml(regularisation=strength).fit(training)

    mean_variance = rows.var(axis=0).sum() / min(width, len(rows) - 1)
    axes = by_definition(rows, labels, strength * mean_variance)
    queries = random.normal(size=(8, width))
    expected = pdist(queries @ axes)
    np.testing.assert_allclose(
        pdist(space.project([queries])), expected, atol=1e-3 * expected.max()
    )


def test_the_features_scale_makes_no_difference():
    cases = cohort([0, 1, 2] * 8, signal=0.5)
    plain, scaled = (
        LinearCfml().fit(Cohort([rows], cases.labels, cases.groups).training).project([rows])
        for rows in (cases.features[0], cases.features[0] * 1000)
    )
    np.testing.assert_allclose(pdist(plain), pdist(scaled), atol=1e-2)


def test_lambda_is_chosen_on_other_patients_not_on_other_slices():
    # The label shows in one strong feature. The faint ones tell only which patient it is.
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 5)
    labels = groups % 2
    patients = random.normal(size=(40, 38)) * 0.05
    rows = np.column_stack([random.normal(labels * 2.0), patients[groups]])
    by_patient, by_slice = (
        LinearCfml().fit(Cohort([rows], labels, held).training).summary()["regularisation"]
        for held in (groups, np.arange(200))
    )
    assert by_patient >= 10 * by_slice


def test_unlabelled_cases_play_no_part():
    cases = cohort([0, 1] * 6 + [-1] * 5)
    labelled = Cohort(cases.read(np.arange(36)), cases.labels[:36], cases.groups[:36])
    np.testing.assert_array_equal(*(LinearCfml().fit(c.training).axes for c in (cases, labelled)))


@pytest.mark.parametrize("label", [0, -1], ids=["one label", "no labels"])
def test_without_two_labels_cases_are_ranked_by_appearance(label):
    cases = cohort([label] * 12)
    rows = cases.features[0]
    space = LinearCfml().fit(Cohort([rows], cases.labels, cases.groups).training)
    np.testing.assert_allclose(pdist(space.project([rows])), pdist(rows), rtol=1e-3)
