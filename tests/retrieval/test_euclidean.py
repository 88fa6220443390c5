import numpy as np
import pytest
from scipy.stats import f_oneway
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from casekin_indexing.retrieval.euclidean import Euclidean
from tests.support.cohorts import Cohort, cohort

LABELS = np.arange(90) % 3


def fitted(metric, rows):
    return metric.fit(Cohort([rows], LABELS, np.arange(90)).training)


def noise(width):
    return np.random.default_rng(0).normal(5, np.arange(1, width + 1), (90, width))


def test_one_descriptor_keeps_its_units_and_its_names():
    space = fitted(Euclidean(), noise(2))
    np.testing.assert_allclose(space.project([noise(2)]), noise(2), rtol=1e-6)
    assert space.coordinate_names(["a", "b"]) == ["a", "b"]


def test_several_descriptors_weigh_the_same():
    cases = cohort([0, 1] * 9)
    variances = Euclidean().fit(cases.training).project(cases.features).var(axis=0)
    np.testing.assert_allclose([variances[:24].sum(), variances[24:].sum()], 1, rtol=1e-4)


def test_standardised_components_are_those_of_scikit_learn():
    space = fitted(Euclidean(standardise=True, dimensions=3), noise(8))
    expected = PCA(3).fit_transform(scale(noise(8)))
    np.testing.assert_allclose(space.project([noise(8)]), expected, atol=1e-3)


def test_a_standardised_features_name_says_how_to_read_it():
    space = fitted(Euclidean(standardise=True), 10 + 4.0 * (np.arange(90)[:, None] % 2))
    assert space.coordinate_names(["age"]) == ["age (less 12, over 2)"]


@pytest.mark.parametrize("selection", ["tree", "f-test"])
def test_selection_keeps_one_of_two_copies_of_the_telling_feature(selection):
    rows = np.column_stack([np.arange(90) // 3, LABELS, np.ones(90), 2 * LABELS])
    space = fitted(Euclidean(selection=selection), rows)
    assert space.coordinate_names(["noise", "sign", "constant", "sign"]) == ["sign"]


def test_the_f_test_agrees_with_scipy():
    rows = noise(60) + LABELS[:, None] * 4
    significant = f_oneway(*(rows[code == LABELS] for code in range(3))).pvalue < 0.05
    assert 5 < significant.sum() < 55
    kept = fitted(Euclidean(selection="f-test"), rows).kept
    np.testing.assert_array_equal(kept, np.flatnonzero(significant))


def test_rounding_error_in_a_constant_feature_is_not_standardised_into_a_signal():
    rows = np.column_stack([1 + 1e-7 * LABELS, 1e-7 * LABELS])
    deviations = fitted(Euclidean(standardise=True), rows).project([rows]).std(axis=0)
    np.testing.assert_allclose(deviations, [0, 1], atol=1e-5)
