from dataclasses import replace

import numpy as np
import pytest
from skimage.feature import graycomatrix, graycoprops

from casekin_indexing.descriptors.glcm import Cooccurrence
from casekin_indexing.imaging.region import Region
from tests.support.textures import ellipse, textured, transformed


def test_the_statistics_are_scikit_images_for_pairs_inside_the_region():
    mask = ellipse()
    grey = np.digitize(textured().pixels, np.linspace(100, 180, 7))
    matrices = graycomatrix(np.where(mask, grey, 8), [1], np.arange(4) * np.pi / 4, 9, True)[:8, :8]
    names = ("ASM", "entropy", "contrast", "variance", "correlation", "homogeneity")
    table = np.array([graycoprops(matrices, name)[0] for name in names])
    values = Cooccurrence(levels=8).describe(Region(pixels=grey.astype(np.float32), mask=mask), {})
    np.testing.assert_allclose(values, [*table.mean(axis=1), *table.var(axis=1)], rtol=1e-5)


@pytest.mark.parametrize("change", [np.rot90, np.fliplr, np.transpose])
def test_flips_and_quarter_turns_make_no_difference(change):
    before, after = textured(), transformed(textured(), change)
    np.testing.assert_allclose(
        *(Cooccurrence().describe(r, {}) for r in (before, after)), rtol=1e-5
    )


def test_what_lies_outside_makes_no_difference():
    region = textured()
    blanked = replace(region, pixels=region.pixels * region.mask)
    np.testing.assert_array_equal(*(Cooccurrence().describe(r, {}) for r in (region, blanked)))
