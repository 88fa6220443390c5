import numpy as np
from hypothesis import given
from skimage.measure import grid_points_in_poly

from casekin_indexing.imaging.outline import MAX_RINGS, rings, trace
from tests.support.shapes import blob, moved, small_masks


def filled(polygons, shape):
    return sum(grid_points_in_poly(shape, ring[:, ::-1]) for ring in polygons) % 2 == 1


def test_trace_runs_clockwise_from_the_top_left():
    mask = np.zeros((6, 8), bool)
    mask[1:3, 4:7] = True
    assert trace(mask).tolist() == [[4, 1], [5, 1], [6, 1], [6, 2], [5, 2], [4, 2]]


def test_trace_follows_the_piece_with_most_pixels_even_inside_a_hole():
    mask = np.ones((30, 30), bool)
    mask[1:-1, 1:-1] = False
    mask[5:25, 5:25] = True
    mask[10, 10] = False
    points = trace(mask)
    assert (points.min(), points.max(), len(points)) == (5, 24, 76)


@given(small_masks)
def test_traced_pixels_are_in_the_mask_and_touch_in_turn(mask):
    points = trace(mask).astype(int)
    assert mask[points[:, 1], points[:, 0]].all()
    assert np.abs(points - np.roll(points, 1, axis=0)).max() <= 1


@given(small_masks)
def test_rings_fill_back_to_the_mask(mask):
    assert np.array_equal(filled(rings(mask), mask.shape), mask)


def test_rings_have_fewer_points_than_the_boundary_has_pixels():
    mask = moved(blob(120))
    (ring,) = rings(mask)
    assert len(ring) < len(trace(mask)) / 2
    assert np.array_equal(filled([ring], mask.shape), mask)


def test_a_speckled_mask_keeps_its_largest_rings():
    mask = np.zeros((200, 200), bool)
    mask[::3, ::3] = mask[150:, 150:] = True
    found = rings(mask)
    assert len(found) == MAX_RINGS
    assert found[0].min() == 149.5


def test_an_empty_mask_has_no_rings():
    assert rings(np.zeros((3, 3), bool)) == []
