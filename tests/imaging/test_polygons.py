import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from casekin_indexing.imaging.polygons import fill


def square(low, high):
    return [(low, low), (high, low), (high, high), (low, high)]


@given(seed=st.integers(0, 10_000), corners=st.sampled_from([3, 4, 9, 600]))
def test_agrees_with_scikit_image_on_tangled_polygons_that_leave_the_image(seed, corners):
    ring = np.random.default_rng(seed).uniform(-8, 30, (corners, 2))
    centres = np.indices((17, 23))[::-1].reshape(2, -1).T
    assert np.array_equal(fill([ring], (17, 23)).ravel(), points_in_poly(centres, ring))


def test_a_rectangle_includes_its_first_row_and_column_and_not_its_last():
    expected = np.zeros((8, 9), bool)
    expected[2:5, 1:7] = True
    assert np.array_equal(fill([[(1, 2), (7, 2), (7, 5), (1, 5)]], (8, 9)), expected)


def test_a_ring_inside_another_is_a_hole_and_one_inside_that_an_island():
    mask = fill([square(0, 10), square(2, 8), square(4, 6)], (12, 12))
    assert mask.sum() == 100 - 36 + 4
    assert mask[5, :7].tolist() == [True, True, False, False, True, True, False]


def test_polygons_that_share_an_edge_share_no_pixel():
    upper = fill([[(0, 0), (9, 0), (9, 9)]], (9, 9))
    lower = fill([[(0, 0), (9, 9), (0, 9)]], (9, 9))
    assert (upper ^ lower).all()


def test_points_and_lines_enclose_nothing():
    assert not fill([[], [(3, 3)], [(0.1, 0.3), (7.7, 6.9)]], (9, 9)).any()
