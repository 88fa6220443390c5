import numpy as np
import pytest
from hypothesis import given

from casekin_indexing.descriptors.spokes import Spokes, spoke_ends, spoke_series
from tests.support.shapes import arch, blob, described, moved, region_of, small_masks

SERIES = Spokes(length=None)


def test_every_spoke_crosses_an_arch_for_its_thickness():
    series = described(SERIES, arch(70, 100))
    assert len(series) == 100 + 200 + 100
    assert np.abs(series - 30).max() < 1.2  # Each end may lie half a pixel's diagonal off.
    assert series.mean() == pytest.approx(30, abs=0.1)


def test_spokes_of_a_filled_box_reach_its_edge():
    expected = np.hypot([1.5, 1.5, 1, 0, 1, 1.5, 1.5], [0.5, 1.5, 2, 2, 2, 1.5, 0.5])
    assert spoke_series(np.ones((2, 3), bool)) == pytest.approx(expected)


@given(small_masks)
def test_lengths_match_a_fine_walk_along_each_spoke(mask):
    height, width = mask.shape
    right, up = spoke_ends(height, width)
    steps = (np.arange(4000)[:, None] + 0.5) / 4000
    inside = mask[(height - steps * up).astype(int), (width / 2 + steps * right).astype(int)]
    assert spoke_series(mask) == pytest.approx(inside.mean(axis=0) * np.hypot(right, up), abs=0.02)


def test_the_series_ignores_position_and_is_reversed_by_mirroring():
    series = described(SERIES, blob())
    assert np.array_equal(described(SERIES, moved(blob())), series)
    assert described(SERIES, np.fliplr(blob())) == pytest.approx(series[::-1])


def test_a_shrunken_region_keeps_its_size():
    vector = Spokes(length=32).describe(region_of(arch(70, 100), shrink=4), {})
    assert vector == pytest.approx(np.full(32, 120), abs=5)


def test_only_the_unresampled_spokes_are_a_series():
    assert SERIES.is_series
    assert not Spokes().is_series
