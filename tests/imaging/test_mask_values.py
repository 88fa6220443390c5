import io

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.support.files import lesion, lesions, picture, refused, tiff

ROWS, COLUMNS = np.indices((96, 96))
NOISE = np.random.default_rng(0).integers(0, 25, ROWS.shape)
PIXELS = (ROWS + COLUMNS + NOISE).astype(np.uint8)
IMAGE = picture(PIXELS)
DISK = np.hypot(ROWS - 40, COLUMNS - 55) < 18
SQUARE = (ROWS > 70) & (ROWS < 85) & (COLUMNS < 20)
WHITE = DISK * np.uint8(255)
BLURRED = cv2.GaussianBlur(WHITE, (0, 0), 1.5)


def painted(background, *layers):
    canvas = np.full((*DISK.shape, len(background)), background, np.uint8)
    for mask, colour in layers:
        canvas[mask] = colour
    return canvas


def indexed(indices, palette, **options):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(palette)
    return picture(image, **options)


def masks_of(file, **selection):
    return {each.name: each.sections[0].mask for each in lesions(IMAGE, file, **selection)}


ONE_REGION = {
    "ones": picture(DISK.astype(np.uint8)),
    "255": picture(WHITE),
    "one bit": picture(DISK),
    "one bit tiff": picture(DISK, "tiff"),
    "white is zero": tiff(DISK, photometric="miniswhite"),
    "white is the region": tiff(~DISK, photometric="miniswhite"),
    "0.004": tiff(DISK * np.float32(0.004)),
    "nan outside": tiff(np.where(DISK, 1, np.nan)),
    "16 bits": picture(DISK * np.uint16(300)),
    "darkest blue": picture(painted((0, 0, 0), (DISK, (0, 0, 1)))),
    "red on white": picture(painted((255, 255, 255), (DISK, (255, 0, 0)))),
    "opaque": picture(painted((0, 0, 0, 255), (DISK, (255, 255, 255, 255)))),
    "black on transparency": picture(painted((0, 0, 0, 0), (DISK, (0, 0, 0, 255)))),
    "alpha alone": picture(painted((255, 255, 255, 0), (DISK, (255, 255, 255, 90)))),
    "grey and alpha": picture(painted((0, 0), (DISK, (0, 255)))),
    "palette with a bright 0": indexed(DISK, [255, 255, 255, 0, 0, 0]),
    "optimised palette": picture(Image.fromarray(WHITE).convert("RGB").quantize(2)),
    "transparent index": indexed(~DISK, [9, 9, 9, 9, 9, 9], transparency=1),
    "jpeg": picture(WHITE, "jpeg", quality=75),
    "jpeg saved again as png": picture(Image.open(io.BytesIO(picture(WHITE, "jpeg")))),
}


@pytest.mark.parametrize("file", ONE_REGION.values(), ids=ONE_REGION)
def test_one_region_is_found_however_it_was_saved(file):
    np.testing.assert_equal(masks_of(file), {"region": DISK})


SOFT = {
    "grey": picture(BLURRED),
    "probability": tiff(BLURRED / np.float32(255)),
    "red": picture(np.dstack([BLURRED, 0 * BLURRED, 0 * BLURRED])),
    "alpha": picture(np.dstack([0 * BLURRED] * 3 + [BLURRED])),
    "palette": picture(Image.fromarray(BLURRED).convert("P")),
}


@pytest.mark.parametrize("file", SOFT.values(), ids=SOFT)
def test_a_soft_edge_is_cut_at_half(file):
    np.testing.assert_equal(masks_of(file), {"region": BLURRED >= 128})


def test_an_edge_of_a_few_shades_is_not_several_labels():
    halved = cv2.resize(np.roll(WHITE.repeat(2, 0).repeat(2, 1), (1, 1), (0, 1)), (96, 96))
    assert len(np.unique(halved)) == 5
    np.testing.assert_equal(masks_of(picture(halved)), {"region": halved >= 128})


@pytest.mark.parametrize(
    ("file", "names"),
    [
        (picture((DISK + 2 * SQUARE).astype(np.uint8)), ("1", "2")),
        (picture((128 * DISK + 255 * SQUARE).astype(np.uint8)), ("128", "255")),
        (picture((256 * DISK + 300 * SQUARE).astype(np.uint16)), ("256", "300")),
        (indexed(DISK + 2 * SQUARE, [0, 0, 0, 255, 0, 0, 0, 130, 0]), ("1", "2")),
        (
            picture(painted((0, 0, 0), (DISK, (0, 130, 0)), (SQUARE, (255, 0, 0)))),
            ("#008200", "#ff0000"),
        ),
    ],
    ids=["small", "spread", "above 255", "palette of one grey", "colours of one grey"],
)
def test_each_label_is_a_region(file, names):
    np.testing.assert_equal(masks_of(file), dict(zip(names, (DISK, SQUARE), strict=True)))
    np.testing.assert_equal(masks_of(file, regions=names[1:]), {names[1]: SQUARE})
    with refused("unknown_region") as caught:
        masks_of(file, regions=("7",))
    assert caught.value.choices == names


def test_many_labels_are_not_taken_for_a_picture():
    assert len(masks_of(picture((ROWS // 12 * 8 + COLUMNS // 12).astype(np.uint8)))) == 63


def test_the_only_region_answers_to_its_value():
    assert lesion(IMAGE, picture(WHITE), regions=("255",)).voxels == DISK.sum()


@pytest.mark.parametrize(
    "mask",
    [(ROWS == 0) & (COLUMNS == 95), ROWS == 3, ROWS >= 0, ~DISK, DISK | SQUARE],
    ids=["a pixel", "a line", "everything", "a hole", "pieces"],
)
def test_odd_regions_are_measured(mask):
    found = lesion(IMAGE, picture(mask))
    assert (found.voxels, found.mean_intensity) == (mask.sum(), pytest.approx(PIXELS[mask].mean()))


@pytest.mark.parametrize(
    "photograph",
    [
        IMAGE,
        picture(PIXELS, "jpeg"),
        picture((NOISE * 10).astype(np.uint8)),
        picture((NOISE // 3 + 200 * DISK).astype(np.uint8) + 40),
        picture((50 + 150 * DISK).astype(np.uint8)),
        picture(np.dstack([PIXELS, PIXELS.T, PIXELS[::-1]])),
    ],
    ids=["png", "jpeg", "noise", "bright lesion", "flat shades", "colour"],
)
def test_a_swapped_image_and_mask_are_refused(photograph):
    with refused("not_a_mask", "swapped"):
        lesions(picture(WHITE), photograph)


def test_one_outline_may_be_both_image_and_mask():
    for file in (picture(DISK), ONE_REGION["jpeg"], ONE_REGION["alpha alone"]):
        found = lesion(file, file)
        assert found.voxels == DISK.sum()
        assert found.mean_intensity > 240


@pytest.mark.parametrize("kind", ["png", "jpeg"])
def test_an_empty_mask_is_refused(kind):
    with refused("empty_mask"):
        lesions(IMAGE, picture(0 * WHITE, kind))
