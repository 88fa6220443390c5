import io

import numpy as np
import pytest
from PIL import Image

from casekin_indexing.imaging.pictures import mask_png, render, robust_window
from tests.support.files import lesion, picture
from tests.support.scans import AFFINE, LESION, VOXELS, ct_series, encoded


def opened(file):
    return np.asarray(Image.open(io.BytesIO(file)))


def test_a_window_maps_its_ends_to_black_and_white():
    pixels = np.array([[-500, -100, 0, 300, 900, np.nan]], np.float32)
    assert opened(render(pixels, window=(-100, 300))).tolist() == [[0, 0, 64, 255, 255, 0]]


def test_the_default_window_ignores_padding_and_a_hot_pixel():
    pixels = np.tile(np.linspace(100, 200, 50, dtype=np.float32), (50, 1))
    pixels[0, :2] = np.nan, 1e6
    assert robust_window(pixels) == pytest.approx((100, 200))


@pytest.mark.parametrize("value", [7, np.nan])
def test_a_constant_slice_is_black(value):
    assert not opened(render(np.full((5, 5), value, np.float32))).any()


def test_the_outline_surrounds_the_region_and_hides_none_of_it():
    mask = np.zeros(VOXELS[0].shape, bool)
    mask[10:20, 10:20] = True
    coloured = np.ptp(opened(render(VOXELS[2], mask=mask)), axis=2) > 0
    assert coloured.sum() == coloured[9:21, 9:21].sum() == 12 * 12 - 10 * 10
    assert not coloured[mask].any()


def test_a_slice_is_shrunk_to_fit_and_a_crop_is_enlarged():
    pixels = np.zeros((400, 800), np.uint8)
    pixels[300:320, 700:720] = 255
    assert opened(render(pixels, max_side=100, encoding="jpeg")).shape == (50, 100)
    assert opened(render(pixels, max_side=1000)).shape == (400, 800)
    crop = opened(render(pixels, mask=pixels > 0, outline=False, crop=True, max_side=200))
    assert (crop.shape, crop[100, 100], crop[0, 0]) == ((200, 200), 255, 0)


def test_casekins_own_mask_lands_where_it_was_shown_and_another_where_it_is_stored():
    upside_down = encoded(ct_series(VOXELS[2:3, ::-1], AFFINE * [1, -1, 1, 1])[0])
    own = lesion(upside_down, mask_png(LESION[2]))
    other = lesion(upside_down, picture(LESION[2, ::-1]))
    assert own.mean_intensity == other.mean_intensity == VOXELS[2][LESION[2]].mean()
    assert [notice.code for notice in own.warnings + other.warnings] == ["mask_turned"]
