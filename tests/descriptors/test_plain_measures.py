"""Size, the zones of brightness, and the map of the surroundings."""

from dataclasses import replace

import numpy as np
import pytest

from casekin_indexing.descriptors.size import Size
from casekin_indexing.descriptors.surroundings import Surroundings
from casekin_indexing.descriptors.zones import Zones
from casekin_indexing.imaging.region import Region
from tests.support.textures import awkward_regions, ellipse, textured, transformed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_size_is_the_area_before_any_shrinking():
    [value] = Size().describe(replace(textured(), shrink=2.0), {})
    assert np.exp(value) == pytest.approx(4 * np.pi * 14 * 19, rel=0.02)


def test_zones_tell_a_dark_core_from_its_rim_and_the_tissue_around():
    mask, core = ellipse(radii=(20, 20)), ellipse(radii=(11, 11))
    pixels = np.select([core, mask], [10, 200], 40).astype(np.float32)
    values = Zones().describe(Region(pixels=pixels, mask=mask, calibrated=True), {})
    medians = 100 * np.sinh(values.reshape(4, -1)[:, 3])
    assert medians == pytest.approx([10, 200, 40, 40], rel=1e-3)


def test_surroundings_that_mirror_each_other_have_no_differences():
    pixels = np.abs(np.arange(113, dtype=np.float32) - 56) * np.ones((96, 1), np.float32)
    region = Region(pixels=pixels, mask=ellipse((96, 113), centre=(46, 56)), calibrated=True)
    sums, differences = Surroundings().describe(region, {}).reshape(2, -1)
    assert sums.max() > 1
    assert differences.max() < 1e-3


def test_surroundings_ignore_left_and_right_but_not_up_and_down():
    plain, mirrored, upended = (
        Surroundings().describe(replace(transformed(textured(grain=6), turn), calibrated=True), {})
        for turn in (np.copy, np.fliplr, np.flipud)
    )
    np.testing.assert_allclose(plain, mirrored, atol=1e-3)
    assert np.abs(plain - upended).max() > 0.1


@pytest.mark.parametrize("descriptor", [Zones(), Surroundings()], ids=["zones", "surroundings"])
def test_brightness_and_contrast_make_no_difference(descriptor):
    region = textured()
    scaled = replace(region, pixels=region.pixels * 16 - 300)
    np.testing.assert_allclose(*(descriptor.describe(r, {}) for r in (region, scaled)), atol=1e-3)


@pytest.mark.parametrize("descriptor", [Size(), Zones(), Surroundings()], ids=str)
def test_awkward_regions_are_described(descriptor):
    values = np.stack([descriptor.describe(region, {}) for region in awkward_regions().values()])
    assert np.isfinite(values).all()
