"""What holds for every linear metric."""

import numpy as np
import pytest

from casekin_indexing.retrieval import linear
from casekin_indexing.retrieval.cfml import LinearCfml
from casekin_indexing.retrieval.euclidean import Euclidean
from casekin_indexing.retrieval.metric import Training
from casekin_indexing.retrieval.polynomial import Polynomial
from casekin_indexing.storage.model_files import dump, load, rebuild
from tests.support.cohorts import Cohort, cohort

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

METRICS = [
    LinearCfml(),
    LinearCfml(standardise=True),
    Euclidean(),
    Euclidean(selection="tree"),
    Euclidean(standardise=True, selection="f-test", dimensions=3),
    Polynomial(features=3, steps=5),
    Polynomial(criterion="bhattacharyya", optimiser="annealing", features=3, steps=5),
    Polynomial(criterion="j4", optimiser="genetic", features=3, steps=5),
    Polynomial(criterion="j1"),
]


def identical(count, width):
    return Cohort([np.full((count, width), 0.1)], np.arange(count) % 2, np.arange(count))


AWKWARD = {
    "one case": cohort([0], slices=1),
    "one label": cohort([0] * 4),
    "no labels": cohort([-1] * 4),
    "two cases": cohort([0, 1], slices=1),
    "a label each": cohort(range(30), slices=1),
    "partly labelled": cohort([0, -1, 1, -1, 0]),
    "one patient": Cohort(cohort([0, 1]).features, np.arange(6) % 2, np.zeros(6, int)),
    "duplicates": identical(12, 3),
    "wide duplicates": identical(12, 100),
    "one feature": Cohort([np.arange(12.0)[:, None]], np.arange(12) % 3, np.arange(12)),
    "half precision": Cohort([np.eye(6, 90, dtype=np.float16)], np.arange(6) % 2, np.arange(6)),
}


@pytest.mark.parametrize("metric", METRICS, ids=str)
@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_collection_gives_a_space_that_can_be_stored(metric, name):
    cases = AWKWARD[name]
    space = metric.fit(cases.training)
    vectors = space.project(cases.features)
    assert vectors.dtype == np.float32 and vectors.size and np.isfinite(vectors).all()
    stored = rebuild(metric.space, load(dump(space)))
    np.testing.assert_array_equal(stored.project(cases.features), vectors)


@pytest.mark.parametrize("metric", METRICS, ids=str)
def test_new_patients_lie_nearest_to_their_own_label(metric):
    past, new = (cohort([0, 1, 2] * 10, signal=4, seed=seed) for seed in (0, 1))
    space = metric.fit(past.training)
    distances = space.distances(space.project(new.features), space.project(past.features))
    assert np.mean(past.labels[distances.argmin(axis=1)] == new.labels) > 0.7


def test_a_huge_collection_is_sampled_with_its_rare_label_whole():
    labels = (np.arange(400_000) % 10_000 == 7).astype(int)
    training = Training(
        read=lambda rows: [rows[:, None]], labels=labels, groups=labels, aspects=["shape"]
    )
    sample = linear.draw_sample(training, np.arange(len(labels)), standardise=False)
    assert len(sample.rows) == linear.MAX_CASES
    assert sample.labels.sum() == 40
