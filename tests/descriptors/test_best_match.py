import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekin_indexing.descriptors.best_match import best_rows


@given(st.integers(1, 40), st.integers(1, 125), st.integers(0, 100), st.integers(-6, 6))
def test_the_chosen_row_has_the_largest_product(rows, depth, count, magnitude):
    random = np.random.default_rng(rows)
    table = random.normal(size=(rows, depth)) * 10.0**magnitude
    points = random.normal(size=(depth, count)) / 10.0**magnitude
    products = table @ points
    shortfall = products.max(axis=0) - products[best_rows(table, points), np.arange(count)]
    longest = np.linalg.norm(table, axis=1).max() * np.linalg.norm(points, axis=0)
    assert np.all(shortfall <= 1e-4 * longest)


def test_parallel_and_opposite_vectors_do_not_overflow():
    table = np.array([-np.ones(122), np.ones(122), np.eye(122)[0] * 11])
    assert best_rows(table, table.T).tolist() == [0, 1, 2]


def test_ties_go_to_the_first_row():
    table = np.array([[0, 1.0], [1, 0], [1, 0]])
    assert best_rows(table, np.array([[1.0, 0], [0, 0]])).tolist() == [1, 0]


def test_points_of_another_length_are_refused():
    with pytest.raises(ValueError, match="3 values"):
        best_rows(np.ones((2, 3)), np.ones((4, 5)))
