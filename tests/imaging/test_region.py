import numpy as np
import pytest

from casekin_indexing.imaging.lesion import Section
from casekin_indexing.imaging.region import MAX_CONTEXT_SIDE, MAX_REGION_SIDE, on_grid


def square(side, top, size):
    mask = np.zeros((side, side), bool)
    mask[top : top + size, top : top + size] = True
    return Section(0, np.where(mask, 900, 100).astype(np.int16), mask)


def test_zoom_scales_the_pixels_and_the_mask_alike():
    region = on_grid(square(100, 20, 30), zoom=2)
    assert (region.bounds, region.shrink) == ((slice(40, 100), slice(40, 100)), 1)
    assert ((region.pixels > 500) == region.mask).mean() > 0.999


def test_a_large_region_is_shrunk_to_the_budget_and_says_by_how_much():
    region = on_grid(square(3000, 0, 3000))
    assert region.mask.shape == (MAX_REGION_SIDE, MAX_REGION_SIDE)
    assert region.mask.sum() * region.shrink**2 == pytest.approx(3000**2)


@pytest.mark.parametrize("top", [0, 1500, 2990])
def test_a_small_region_of_a_large_image_keeps_its_size(top):
    region = on_grid(square(3000, top, 10))
    assert region.pixels.shape == (MAX_CONTEXT_SIDE, MAX_CONTEXT_SIDE)
    assert region.pixels[region.mask].tolist() == [900] * 100


def test_a_speck_survives_shrinking_and_padding_becomes_the_darkest_value():
    section = square(100, 50, 1)
    pixels = section.pixels.astype(np.float32)
    pixels[:10] = np.nan
    region = on_grid(Section(0, pixels, section.mask), zoom=0.1)
    assert (region.mask.sum(), region.pixels.min()) == (1, pytest.approx(100))
