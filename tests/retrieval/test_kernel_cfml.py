import numpy as np
import pytest

from casekin_indexing.retrieval.kernel_cfml import KernelCfml
from casekin_indexing.retrieval.metric import UNLABELLED, Forgotten
from tests.support.cohorts import Cohort, cohort

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def readings(space, cases):
    return [space.read(cases.read([row])) for row in range(len(cases.labels))]


def nearest_labels(space, known, asked):
    placed = space.place(space.project(known.features), known.labels)
    labelled = known.labels != UNLABELLED
    distances = space.distances(space.project(asked.features), placed[labelled])
    return known.labels[labelled][distances.argmin(axis=1)]


@pytest.mark.parametrize(
    "patient_labels",
    [[0, 1] * 15, list(range(200)) * 4, [0, 1] * 30 + [2, 2], [0, 1] * 10 + [UNLABELLED] * 80],
    ids=["two labels", "200 labels", "a rare label", "partly labelled"],
)
def test_new_patients_find_their_label(patient_labels):
    known = cohort(patient_labels, slices=1, signal=2)
    asked = cohort(range(max(patient_labels) + 1), signal=2, seed=1)
    found = nearest_labels(KernelCfml().fit(known.training), known, asked)
    assert (found == asked.labels).mean() >= 0.95


def test_the_weight_goes_to_the_descriptor_that_tells_the_label():
    cases = cohort([0, 1] * 100, signal=0.5, slices=1)
    swapped = Cohort(cases.features[::-1], cases.labels, cases.groups)
    (a, b), (c, d) = (
        KernelCfml().fit(each.training).summary()["descriptor_weights"] for each in (cases, swapped)
    )
    assert a / b > 5 * c / d


def test_probabilities_are_as_sure_as_they_are_right():
    space = KernelCfml().fit(cohort([0, 1, 2] * 100, signal=0.3).training)
    asked = cohort([0, 1, 2] * 300, signal=0.3, slices=1, seed=1)
    probabilities = np.stack([each.probabilities for each in readings(space, asked)])
    accuracy = (probabilities.argmax(axis=1) == asked.labels).mean()
    assert 0.5 < accuracy < 0.9
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_without_a_signal_the_probabilities_stay_near_the_prevalence():
    space = KernelCfml().fit(cohort([0, 0, 0, 1] * 40, signal=0).training)
    asked = cohort([0] * 50, signal=0, slices=1, seed=1)
    shares = np.array([each.probabilities[0] for each in readings(space, asked)])
    assert np.abs(shares - 0.75).mean() < 0.08


def test_few_patients_give_no_probabilities_however_many_their_slices():
    cases = cohort([0, 1] * 4, slices=30)
    assert KernelCfml().fit(cases.training).read(cases.read([0])).probabilities is None


def test_a_forgotten_patient_does_not_read_back_a_wrong_label():
    cases = cohort([0, 1] * 20, slices=8, signal=0.8)
    own = cases.groups == 0
    cases.labels[own] = 1
    space = KernelCfml().fit(cases.training)
    query, patient = cases.read([0]), Forgotten(cases.read(own), cases.labels[own])
    assert space.read(query, patient).probabilities[1] < 0.5 < space.read(query).probabilities[1]


def test_a_query_off_the_collections_directions_is_unfamiliar():
    def padded(cases, spread=0.0):
        extra = np.random.default_rng(0).normal(0, spread, (len(cases.labels), 40))
        return Cohort(
            [np.hstack([cases.features[0], extra]), cases.features[1]], cases.labels, cases.groups
        )

    space = KernelCfml().fit(padded(cohort([0, 1] * 60)).training)
    asked = cohort([0, 1] * 50, slices=1, seed=1)
    usual, foreign = (
        np.mean([each.unfamiliar for each in readings(space, padded(asked, spread))])
        for spread in (0, 1)
    )
    assert (usual <= 0.05, foreign) == (True, 1)


@pytest.mark.parametrize("patient_labels", [[0], [0] * 5, [UNLABELLED] * 5])
def test_without_two_labels_cases_are_ranked_by_appearance(patient_labels):
    cases = cohort(patient_labels, slices=1)
    space = KernelCfml().fit(cases.training)
    later = cohort([0] * 6, slices=2, seed=1)
    vectors = space.project(later.features)
    distances = space.distances(vectors[::2], vectors[1::2])
    assert space.emphasis(1) is None
    assert distances.argmin(axis=1).tolist() == list(range(6))
