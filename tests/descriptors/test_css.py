import numpy as np
import pytest

from casekin_indexing.descriptors.css import PEAKS, CurvatureScaleSpace
from tests.support.shapes import blob, described, disk, flower


def parts(mask):
    values = described(CurvatureScaleSpace(), mask)
    return values[0], values[1], values[2 : 2 + PEAKS], values[2 + PEAKS :]


def test_a_disk_is_round_and_has_no_dents_but_those_of_the_pixel_grid():
    circularity, eccentricity, heights, _ = parts(disk(60))
    assert (circularity, eccentricity) == pytest.approx((1, 1), abs=0.01)
    assert heights.max() < 0.02


def test_a_rectangle_has_its_own_proportions_and_no_peaks():
    circularity, eccentricity, heights, _ = parts(np.ones((101, 201), bool))
    assert circularity == pytest.approx(4 * np.pi * 100 * 200 / 600**2, abs=0.03)
    # The variance along side a of a frame with sides a and b is a²(a + 3b) / 12(a + b).
    assert eccentricity == pytest.approx(2 * np.sqrt(5 / 7), abs=0.01)
    assert not heights.any()


@pytest.mark.parametrize("petals", [3, 5, 7])
def test_a_flower_has_an_equal_peak_between_each_two_petals(petals):
    _, _, heights, places = parts(flower(petals, radius=100))
    assert heights[:petals] == pytest.approx(heights[0], rel=0.12)
    assert heights[petals:].max() < heights[0] / 4
    assert np.sort(places[:petals]) == pytest.approx(np.arange(petals) / petals, abs=0.015)


def test_deeper_dents_give_higher_peaks():
    shallow, deep = (parts(flower(4, depth=depth))[2][0] for depth in (0.15, 0.4))
    assert deep > 1.2 * shallow > 0


def test_size_and_rotation_are_ignored():
    expected, found = parts(blob(80)), parts(blob(150, turn=2.1))
    assert found[:2] == pytest.approx(expected[:2], rel=0.02)
    assert found[2][:2] == pytest.approx(expected[2][:2], rel=0.06)
    assert found[3][:2] == pytest.approx(expected[3][:2], abs=0.015)
