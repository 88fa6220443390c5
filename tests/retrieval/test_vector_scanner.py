import numpy as np
import pytest

from casekin_indexing.retrieval import vector_scanner
from casekin_indexing.retrieval.vector_scanner import VectorScanner

PARTS = (slice(0, 2), slice(2, 6))


def by_hand(vectors, query, emphasis, admitted):
    squares = (vectors.astype(float) - query) ** 2
    distances = emphasis * squares[:, :2].sum(1) + (1 - emphasis) * squares[:, 2:6].sum(1)
    order = np.flatnonzero(admitted)[np.argsort(distances[admitted])][:10]
    return order, distances[order]


@pytest.fixture
def vectors():
    return np.random.default_rng(0).normal(size=(30_000, 8)).astype(np.float32)


def filled(vectors):
    scanner = VectorScanner(PARTS, lambda emphasis: (emphasis, 1 - emphasis))
    scanner.add(vectors[:25_000])
    scanner.arrange()
    scanner.add(vectors[25_000:])
    return scanner


@pytest.fixture
def divided(vectors, monkeypatch):
    for name, value in ("EXACT_ROWS", 1000), ("COMPARED_ROWS", 5000), ("_ROWS_PER_CELL", 100):
        monkeypatch.setattr(vector_scanner, name, value)
    return filled(vectors)


@pytest.mark.parametrize("emphasis", [0.05, 0.5, 0.9])
def test_each_query_weighs_the_parts_as_it_likes(vectors, emphasis):
    query, admitted = vectors[0] + 0.5, np.arange(len(vectors)) % 3 > 0
    positions, distances = filled(vectors).nearest(query, 10, admitted, emphasis)
    expected = by_hand(vectors, query, emphasis, admitted)
    assert positions.tolist() == expected[0].tolist()
    np.testing.assert_allclose(distances, expected[1], rtol=1e-6)


def test_cells_find_nearly_all_the_true_neighbours(vectors, divided):
    admitted, found = np.arange(len(vectors)) % 10 > 0, 0
    for query in vectors[:50] + 0.1:
        positions, _ = divided.nearest(query, 10, admitted, 0.6)
        found += len(set(positions) & set(by_hand(vectors, query, 0.6, admitted)[0]))
    assert found >= 495


def test_a_narrow_filter_is_exact_even_if_it_admits_only_distant_rows(vectors, divided):
    query, admitted = np.full(8, -2, np.float32), vectors[:, 2] > 2.5
    positions, _ = divided.nearest(query, 10, admitted, 0.5)
    assert positions.tolist() == by_hand(vectors, query, 0.5, admitted)[0].tolist()
