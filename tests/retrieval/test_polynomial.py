import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from casekin_indexing.retrieval.optimisers import annealing, genetic_search, random_search
from casekin_indexing.retrieval.polynomial import Polynomial
from casekin_indexing.retrieval.separability import Separability
from tests.support.cohorts import Cohort, cohort


def hidden_difference():
    """Two values that move together. Only their difference tells the label."""
    random = np.random.default_rng(0)
    labels = np.arange(120) % 2
    rows = random.normal(size=(120, 1)) + random.normal(0, 0.05, (120, 2))
    rows[:, 0] += 0.4 * labels
    return Cohort([rows], labels, np.arange(120))


def test_accuracy_is_that_of_the_nearest_neighbour_with_each_patient_left_out():
    cases = cohort([0, 1] * 6, signal=0.3)
    rows, labels, groups = cases.features[0], cases.labels, cases.groups
    scores = cross_val_score(
        KNeighborsClassifier(1), rows, labels, groups=groups, cv=LeaveOneGroupOut()
    )
    assert Separability(labels, groups).accuracy(rows) == pytest.approx(scores.mean())


def test_the_other_criteria_match_their_formulas():
    # Means 0 and 6 with variances 1 and 4, beside a feature of variance 1 that tells nothing.
    rows = np.column_stack([[-1, -1, 1, 1, 4, 4, 8, 8], [-1, 1] * 4]).astype(float)
    cases = Separability(np.repeat([0, 1], 4), np.arange(8))
    assert cases.bhattacharyya(rows) == pytest.approx(36 / 8 / 2.5 + np.log(2.5 / 2) / 2, rel=1e-4)
    assert cases.j1(rows) == pytest.approx(11.5 / 2.5 + 1, rel=1e-4)
    assert cases.j4(rows) == pytest.approx(12.5 / 3.5, rel=1e-4)


@pytest.mark.parametrize("search", [random_search, genetic_search, annealing])
def test_an_optimiser_nears_the_peak_and_stays_in_the_cube(search):
    best = search(lambda x: -np.sum((x - [0.3, 2]) ** 2), 2, 200, np.random.default_rng(0))
    np.testing.assert_allclose(best, [0.3, 1], atol=0.2)
    assert best[1] <= 1


@pytest.mark.parametrize("criterion", ["accuracy", "bhattacharyya", "j1", "j4"])
@pytest.mark.parametrize("optimiser", ["random", "genetic", "annealing"])
def test_the_combination_that_tells_the_label_is_found(criterion, optimiser):
    cases = hidden_difference()
    space = Polynomial(criterion=criterion, optimiser=optimiser, features=1).fit(cases.training)
    feature = space.project(cases.features)[:, 0]
    assert abs(np.corrcoef(feature, cases.labels)[0, 1]) > 0.75
    assert feature.std() == pytest.approx(1, rel=1e-3)


def test_j1_gives_the_linear_discriminant_and_ordering_drops_the_rest():
    cases = hidden_difference()
    [feature] = Polynomial(criterion="j1").fit(cases.training).project(cases.features).T
    expected = LinearDiscriminantAnalysis().fit_transform(cases.features[0], cases.labels)[:, 0]
    assert abs(np.corrcoef(feature, expected)[0, 1]) == pytest.approx(1, abs=1e-5)
