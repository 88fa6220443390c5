import numpy as np
from hypothesis import given

from casekin_indexing.descriptors.autocovariance import Autocovariance
from casekin_indexing.imaging.region import Region
from tests.support.shapes import small_masks
from tests.support.textures import textured, transformed, whole

LAGS = [(0, 0), (0, 1), (0, 2), *((down, right) for down in (1, 2) for right in range(-2, 3))]


@given(small_masks)
def test_each_lag_is_the_mean_product_over_pairs_inside_the_region(mask):
    pixels = np.random.default_rng(0).normal(size=mask.shape).astype(np.float32)
    inside = pixels[mask].astype(np.float64)
    standard = (inside - inside.mean()) / (inside.std() or 1)
    scores = dict(zip(map(tuple, np.argwhere(mask)), standard, strict=True))
    expected = [
        np.mean(
            [
                z * scores[y + dy, x + dx]
                for (y, x), z in scores.items()
                if (y + dy, x + dx) in scores
            ]
            or 0
        )
        for dy, dx in LAGS
    ]
    values = Autocovariance().describe(Region(pixels=pixels, mask=mask), {})
    np.testing.assert_allclose(values, expected, atol=1e-6)


def test_a_chessboard_alternates():
    values = Autocovariance().describe(whole(np.indices((8, 8)).sum(axis=0) % 2), {})
    np.testing.assert_allclose(values, [(-1) ** sum(lag) for lag in LAGS])


def test_a_half_turn_makes_no_difference():
    regions = textured(), transformed(textured(), np.flip)
    np.testing.assert_allclose(*(Autocovariance().describe(r, {}) for r in regions), atol=1e-6)
