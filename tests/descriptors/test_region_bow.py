from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_erosion

from casekin_indexing.descriptors.region_bow import RegionBagOfWords
from casekin_indexing.imaging.region import Region
from tests.support.textures import ellipse, noise, textured

SMALL = RegionBagOfWords(region_words=20, margin_words=8, reach=5, patch=3)


@pytest.fixture(scope="module")
def vocabulary():
    return SMALL.fit([replace(textured(grain), calibrated=True) for grain in (0.5, 3)])


def frequencies(region, vocabulary, descriptor=SMALL):
    """Of the region's words, the margin's and each quadrant's."""
    values = descriptor.describe(replace(region, calibrated=True), vocabulary)
    inner, margin, quadrants = np.split(values**2, [20, 28])
    return inner, margin, quadrants.reshape(4, 8)


def test_the_papers_settings_give_2500_values():
    descriptor = RegionBagOfWords()
    assert descriptor.describe(textured(), descriptor.fit([textured()])).shape == (2500,)


def test_every_pixel_of_the_region_has_one_word(vocabulary):
    counts = frequencies(textured(), vocabulary)[0] * ellipse().sum()
    np.testing.assert_allclose(counts, np.rint(counts), atol=1e-3)
    assert np.rint(counts).sum() == ellipse().sum()


def test_the_quadrants_add_up_to_the_margin(vocabulary):
    _, margin, quadrants = frequencies(textured(), vocabulary)
    np.testing.assert_allclose(quadrants.sum(axis=0), margin, atol=1e-6)
    np.testing.assert_allclose(quadrants.sum(axis=1), 0.25, atol=0.03)


def test_a_change_deep_inside_leaves_the_margin_alone(vocabulary):
    region = textured()
    core = binary_erosion(region.mask, iterations=9)
    changed = replace(region, pixels=np.where(core, noise(grain=0.3), region.pixels))
    before, after = frequencies(region, vocabulary), frequencies(changed, vocabulary)
    assert not np.array_equal(before[0], after[0])
    np.testing.assert_array_equal(before[2], after[2])


def test_a_change_outside_the_upper_right_shows_in_that_quadrant_alone(vocabulary):
    region = textured()
    pixels = region.pixels.copy()
    pixels[28:33, 72:78] = pixels[30:35, 74:78] = 400
    before = frequencies(region, vocabulary)
    after = frequencies(Region(pixels=pixels, mask=region.mask), vocabulary)
    np.testing.assert_array_equal(before[0], after[0])
    assert (before[2] != after[2]).any(axis=1).tolist() == [False, True, False, False]


def test_a_longer_stride_estimates_the_same_frequencies(vocabulary):
    dense = frequencies(textured(), vocabulary)[0]
    sparse = frequencies(textured(), vocabulary, replace(SMALL, stride=2))[0]
    assert 0 < np.abs(dense - sparse).max() < 0.05
