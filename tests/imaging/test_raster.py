import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from tests.support.files import lesion, picture, refused, shown, tiff

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(0, 256, (12, 20), np.uint8)
DEEP = RANDOM.integers(0, 65536, (12, 20), np.uint16)
COLOUR = RANDOM.integers(0, 256, (12, 20, 3), np.uint8)
SIGNED = (DEEP - 2**15).astype(np.int16)
FLOATS = DEEP.astype(np.float32) / 7


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (picture(GREY), GREY),
        (picture(GREY, "bmp"), GREY),
        (picture(DEEP), DEEP),
        (imagecodecs.png_encode(np.dstack([DEEP] * 3)), DEEP),
        (tiff(SIGNED, compression="lzw"), SIGNED),
        (tiff(DEEP, byteorder=">"), DEEP),
        (tiff(FLOATS, bigtiff=True), FLOATS),
        (tiff(~GREY, photometric="miniswhite"), GREY),
    ],
    ids=["png", "bmp", "16-bit", "48-bit", "signed", "big-endian", "float", "white is zero"],
)
def test_pictures_keep_their_depth(file, expected):
    [pixels] = shown(file)
    assert pixels.dtype == expected.dtype
    np.testing.assert_array_equal(pixels, expected)


@pytest.mark.parametrize("kind", ["png", "tiff"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA"])
def test_colour_becomes_one_grey_slice(mode, kind):
    image = Image.fromarray(COLOUR).convert(mode)
    [pixels] = shown(picture(image, kind))
    np.testing.assert_allclose(pixels, image.convert("L"), atol=1)


def test_colour_planes_are_not_slices():
    [pixels] = shown(tiff(np.moveaxis(COLOUR, 2, 0), photometric="rgb", planarconfig="separate"))
    np.testing.assert_allclose(pixels, Image.fromarray(COLOUR).convert("L"), atol=1)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff"])
def test_exif_rotation_is_applied_once(orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = picture(GREY, kind, exif=exif)
    np.testing.assert_array_equal(
        shown(file)[0], ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    )


def test_tiff_pages_are_slices():
    stack = np.array([GREY, GREY[::-1], GREY // 2, GREY // 3, GREY // 4])
    page_by_page = io.BytesIO()
    with tifffile.TiffWriter(page_by_page) as writer:
        for page in stack:
            writer.write(page)
    for file in (tiff(stack), page_by_page.getvalue()):
        np.testing.assert_array_equal(shown(file), stack)
    assert lesion(tiff(stack), tiff((stack > 100).view(np.uint8))).voxels == (stack > 100).sum()


def test_a_hyperstack_needs_its_frame():
    stack = np.array([[GREY, GREY // 2], [GREY // 3, GREY // 4]])
    file = tiff(stack, imagej=True, metadata={"axes": "TZYX"})
    with refused("frame_required"):
        shown(file)
    np.testing.assert_array_equal(shown(file, frame=1), stack[1])


def test_values_that_are_not_numbers_are_left_out_of_the_mean():
    pixels = np.full((4, 4), 3, np.float32)
    pixels[0, :2] = np.nan, np.inf
    assert lesion(tiff(pixels)).mean_intensity == 3
    assert lesion(tiff(pixels * np.nan)).mean_intensity == 0


def test_a_picture_has_no_spacing_whatever_its_dots_per_inch():
    assert lesion(picture(GREY, dpi=(300, 300))).spacing_mm is None


@pytest.mark.parametrize("kind", ["png", "jpeg", "bmp"])
def test_a_picture_cut_short_is_refused(kind):
    with refused("corrupt_file", kind.upper()):
        shown(picture(GREY, kind)[:-60])
