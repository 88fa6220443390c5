import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from casekin_indexing.retrieval.kernel.fusion import fit_basis, fuse
from casekin_indexing.retrieval.kernel.nystrom import Kernel, fit_ridge, one_hot
from casekin_indexing.retrieval.kernel.patients import rows_by_patient
from tests.support.cohorts import cohort

WEIGHTS = np.array([0.7, 0.2])
TRAINING, QUERIES = cohort([0, 1, 2] * 6), cohort([0, 1, 2], seed=1)
BASES = [fit_basis(rows, 64) for rows in TRAINING.features]
CASES, ASKED = (fuse(BASES, each.features) for each in (TRAINING, QUERIES))
KERNEL = Kernel(CASES[np.arange(0, len(CASES), 2)], WEIGHTS)


def fitted(rows, penalty=0.1, batches=1):
    parts = [(CASES[part], TRAINING.labels[part]) for part in np.array_split(rows, batches)]
    return fit_ridge(KERNEL, parts, 3, penalty)


def test_the_kernel_weighs_descriptors_of_equal_variance():
    exponent = sum(
        weight * cdist(asked, known[::2], "sqeuclidean") / known.var(axis=0).sum()
        for weight, asked, known in zip(WEIGHTS, QUERIES.features, TRAINING.features, strict=True)
    )
    np.testing.assert_allclose(KERNEL(ASKED), np.exp(-exponent), atol=1e-5)


@given(st.sampled_from([0.01, 0.1, 3.0]), st.integers(1, 5))
def test_it_is_ridge_regression_on_nystrom_features(penalty, batches):
    values, vectors = np.linalg.eigh(KERNEL(KERNEL.landmarks))
    whitening = vectors / np.sqrt(values + 1e-3)
    reference = Ridge(penalty).fit(KERNEL(CASES) @ whitening, one_hot(TRAINING.labels, 3))
    np.testing.assert_allclose(
        fitted(np.arange(len(CASES)), penalty, batches).scores(ASKED),
        reference.predict(KERNEL(ASKED) @ whitening),
        atol=1e-3,
    )


@pytest.mark.parametrize("patient", [0, 7, 17])
def test_leaving_a_patient_out_equals_fitting_without_them(patient):
    own = TRAINING.groups == patient
    everyone, others = fitted(np.arange(len(CASES))), fitted(np.flatnonzero(~own))
    forgetful = everyone.scores_without(ASKED, CASES[own], TRAINING.labels[own])
    np.testing.assert_allclose(forgetful, others.scores(ASKED), atol=1e-3)
    held_out = everyone.held_out_scores(CASES, TRAINING.labels, rows_by_patient(TRAINING.groups))
    np.testing.assert_allclose(held_out[own], others.scores(CASES[own]), atol=1e-3)
