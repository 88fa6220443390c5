import numpy as np
import pytest

from casekin_indexing.descriptors.gabor import Gabor
from casekin_indexing.imaging.region import Region
from tests.support.textures import ellipse

AS_GIVEN = {"median": np.array([0.5]), "window": np.array([0.0, 1.0])}


def responses(frequency, degrees):
    """(scale, orientation, mean or deviation) for a grating of amplitude 2."""
    rows, columns = np.indices((128, 128))
    along = columns * np.cos(np.radians(degrees)) - rows * np.sin(np.radians(degrees))
    pixels = (5 + 2 * np.cos(2 * np.pi * frequency * along)).astype(np.float32)
    region = Region(pixels=pixels, mask=ellipse((128, 128), (64, 64)), calibrated=True)
    return Gabor().describe(region, AS_GIVEN).reshape(4, 6, 2)


@pytest.mark.parametrize(("scale", "orientation"), [(0, 1), (1, 0), (2, 5), (3, 3)])
def test_a_grating_passes_whole_through_its_own_filter(scale, orientation):
    values = responses(0.4 / 2**scale, 30 * orientation)
    assert values[..., 0].argmax() == 6 * scale + orientation
    np.testing.assert_allclose(values[scale, orientation], [1, 0], atol=0.03)


def test_neighbouring_scales_meet_at_half_their_peaks():
    np.testing.assert_allclose(responses(0.2 * 2 / 3, 0)[1:3, 0, 0], 0.5, atol=0.01)


def test_neighbouring_orientations_meet_at_half_their_peaks():
    # The half-peak ellipses touch on the ray between them, a little inside the centre frequency.
    np.testing.assert_allclose(
        responses(0.2 * 8 / 9 / np.cos(np.pi / 12), 15)[1, :2, 0], 0.5, atol=0.01
    )
