import numpy as np
import pytest

from casekin_indexing.descriptors.wavelet import Wavelet
from casekin_indexing.imaging.region import Region
from tests.support.textures import ellipse

AS_GIVEN = {"median": np.array([0.5]), "window": np.array([0.0, 1.0])}
ROWS, COLUMNS = np.indices((160, 160), np.float32)


def named(descriptor, pixels):
    region = Region(pixels=pixels, mask=ellipse((160, 160), (80, 80)), calibrated=True)
    values = descriptor.describe(region, AS_GIVEN)
    return dict(zip(descriptor.feature_names(AS_GIVEN), values, strict=True))


@pytest.mark.parametrize(("pixels", "direction"), [(ROWS, "horizontal"), (COLUMNS, "vertical")])
def test_the_finest_stripes_fall_in_one_band(pixels, direction):
    values = named(Wavelet(), 3 + (-1) ** pixels)
    assert len(values) == 20
    # An orthonormal transform doubles the amplitude at each level, as it quarters the samples.
    assert values.pop(f"mean {direction} wavelet detail at level 1") == pytest.approx(2, rel=1e-5)
    assert values.pop("mean wavelet approximation") == pytest.approx(24, rel=1e-5)
    assert max(values.values()) < 1e-4


@pytest.mark.parametrize(("moments", "is_seen"), [(1, True), (2, False)])
def test_two_vanishing_moments_are_blind_to_a_ramp(moments, is_seen):
    values = named(Wavelet(moments=moments), COLUMNS / 100)
    assert (values["mean vertical wavelet detail at level 3"] > 1e-4) == is_seen
