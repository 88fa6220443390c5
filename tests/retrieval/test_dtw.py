import numpy as np
import pytest

from casekin_indexing.retrieval.dtw import TimeWarping
from casekin_indexing.retrieval.warping import MAX_LENGTH
from tests.support.shapes import training_of


@pytest.fixture(scope="module")
def walks():
    rng = np.random.default_rng(0)
    series = [rng.normal(size=n).cumsum().astype(np.float32) for n in rng.integers(1, 120, 600)]
    return series + series[:40]


@pytest.mark.parametrize("band", [0, 0.1, 1])
@pytest.mark.parametrize(("k", "share"), [(1, 1), (10, 1), (10, 0.3), (100, 1), (50, 0.02), (5, 0)])
def test_the_top_k_is_that_of_a_full_scan(walks, band, k, share):
    space = TimeWarping(band=band).fit(training_of(walks))
    scanner = space.scanner()
    for batch in walks[:1], [], walks[1:500], walks[500:501], walks[501:]:
        scanner.add(batch)
    admitted = np.random.default_rng(1).random(len(walks)) < share
    queries = [*walks[:4], *(walk[::-1] + 1 for walk in walks[50:58])]
    for query, distances in zip(queries, space.distances(queries, walks), strict=True):
        ranking = np.argsort(distances, kind="stable")
        expected = ranking[admitted[ranking]][:k]
        positions, found = scanner.nearest(query, k, admitted)
        assert positions.tolist() == expected.tolist()
        assert found.tolist() == distances[expected].tolist()


def test_an_empty_scanner_finds_nothing(walks):
    scanner = TimeWarping().fit(training_of(walks[:1])).scanner()
    positions, distances = scanner.nearest(walks[0], 3, np.zeros(0, bool))
    assert len(positions) == len(distances) == 0


def test_a_query_of_several_slices_takes_the_first_series_and_the_mean_vector():
    features = [[np.array([1, 2, 3.0]), np.array([9.0])], np.array([[0, 2], [2, 4.0]])]
    space = TimeWarping().fit(training_of(*features))
    assert space.read(features).vector.tolist() == [1, 2, 3, 1, 3]


def test_a_long_vector_is_averaged_down():
    features = [np.arange(2 * MAX_LENGTH, dtype=np.float16)[None]]
    (series,) = TimeWarping().fit(training_of(*features)).project(features)
    assert series.dtype == np.float32
    assert series.tolist() == (2 * np.arange(MAX_LENGTH) + 0.5).tolist()
