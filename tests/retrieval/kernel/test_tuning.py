import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from casekin_indexing.retrieval.kernel.nystrom import one_hot
from casekin_indexing.retrieval.kernel.patients import rows_by_patient
from casekin_indexing.retrieval.kernel.tuning import held_out_error
from tests.support.cohorts import cohort

CASES = cohort([0, 1] * 5, signal=0.4)
DISTANCES = np.stack([cdist(x, x, "sqeuclidean") / x.var(axis=0).sum() for x in CASES.features])
TARGETS, PATIENTS = one_hot(CASES.labels, 2), rows_by_patient(CASES.groups)
LOGS = st.lists(st.floats(-3, 0), min_size=3, max_size=3).map(np.array)


@given(LOGS)
def test_the_error_is_that_of_refitting_without_each_patient(logs):
    kernel = np.exp(-np.tensordot(np.exp(logs[:2]), DISTANCES, 1))
    total = 0
    for own in PATIENTS:
        rest = np.delete(np.arange(len(kernel)), own)
        inner = kernel[np.ix_(rest, rest)] + np.exp(logs[2]) * np.eye(len(rest))
        ones = np.ones((len(rest), 1))
        bordered = np.block([[inner, ones], [ones.T, 0]])
        solution = np.linalg.solve(bordered, np.vstack([TARGETS[rest], [0, 0]]))
        predicted = kernel[np.ix_(own, rest)] @ solution[:-1] + solution[-1]
        total += ((predicted - TARGETS[own]) ** 2).sum()
    assert held_out_error(logs, DISTANCES, TARGETS, PATIENTS)[0] == pytest.approx(total)


@given(LOGS)
def test_the_gradient_matches_finite_differences(logs):
    numeric = approx_fprime(logs, lambda x: held_out_error(x, DISTANCES, TARGETS, PATIENTS)[0])
    slopes = held_out_error(logs, DISTANCES, TARGETS, PATIENTS)[1]
    np.testing.assert_allclose(slopes, numeric, rtol=1e-3, atol=1e-3)
