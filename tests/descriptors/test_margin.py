import numpy as np

from casekin_indexing.descriptors.margin import unroll_margin
from casekin_indexing.imaging.region import Region

ROWS, COLUMNS = np.indices((101, 121), np.float32)
RADIUS = np.hypot(ROWS - 50, COLUMNS - 70)


def margin_of(pixels):
    return unroll_margin(Region(pixels=pixels, mask=RADIUS <= 30.5), reach=15)


def test_profiles_run_outwards_along_a_disks_radii():
    strip = margin_of(RADIUS).strip
    assert np.abs(strip - np.arange(15, 46)).max() < 0.7


def test_quadrants_go_by_rows_from_the_upper_left():
    x, y = (margin_of(pixels).strip[:, 15] for pixels in (COLUMNS, ROWS))
    quadrants = margin_of(RADIUS).quadrants
    np.testing.assert_array_equal(quadrants, 2 * (y > 50) + (x > 70))
