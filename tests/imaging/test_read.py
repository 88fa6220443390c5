import pickle
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.selection import Prompt
from tests.support.files import (
    lesion,
    lesions,
    nifti,
    nrrd_file,
    picture,
    refused,
    shown,
    tiff,
    zipped,
)
from tests.support.scans import (
    AFFINE,
    LARGEST_SLICE,
    LESION,
    VOXELS,
    ct_series,
    encoded,
    segmentation,
    structure_set,
)

SERIES = ct_series()
DICOM = zipped(map(encoded, SERIES))
SEG = encoded(segmentation({"Tumour": LESION}, SERIES))
GREY = VOXELS[2].clip(0, 255).astype(np.uint8)
TURN = np.array([[1, 0, 0, 0], [0, 0.96, -0.28, 0], [0, 0.28, 0.96, 0], [0, 0, 0, 1]])
AFFINES = {
    "axial": AFFINE,
    "oblique": TURN @ AFFINE,
    "tilted gantry": np.column_stack([(TURN @ AFFINE)[:, :2], AFFINE[:, 2:]]),
    "coronal": np.array([[0.75, 0, 0, 1], [0, 0, 2.5, 2], [0, -0.75, 0, 3], [0, 0, 0, 1]]),
    "sagittal": np.array([[0, 0, 2.5, 1], [0.75, 0, 0, 2], [0, -0.75, 0, 3], [0, 0, 0, 1]]),
}


def assert_is_the_phantom(found):
    assert found.described[0] == LARGEST_SLICE
    assert found.voxels == LESION.sum()
    assert found.mean_intensity == pytest.approx(VOXELS[LESION].mean())
    assert (found.spacing_mm, found.calibrated, found.warnings) == (0.75, True, ())
    assert [section.number for section in found.sections] == [1, 2, 3, 4]
    for section in found.sections:
        np.testing.assert_array_equal(section.pixels, VOXELS[section.number])
        np.testing.assert_array_equal(section.mask, LESION[section.number])


@pytest.mark.parametrize("affine", AFFINES.values(), ids=AFFINES)
def test_one_lesion_is_the_same_in_every_format(affine):
    images = [
        zipped(map(encoded, ct_series(affine=affine))),
        nrrd_file(VOXELS, affine, space="RAS", flips=(1,)),
        nifti(VOXELS, affine, order=(2, 0, 1), flips=(0, 2), compress=True),
    ]
    masks = [
        encoded(segmentation({"Tumour": LESION}, affine=affine)),
        nrrd_file(LESION, affine, order=(1, 2, 0)),
        nifti(LESION.astype(float), affine, flips=(1, 2)),
    ]
    volume = LESION.sum() * abs(np.linalg.det(affine)) / 1000
    for image in images:
        for mask in masks:
            assert_is_the_phantom(found := lesion(image, mask))
            assert found.volume_ml == pytest.approx(volume, rel=1e-4)


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("flips", [(), (0,), (1,), (2,), (0, 1, 2)])
def test_the_order_and_direction_of_a_files_axes_change_nothing(order, flips):
    assert_is_the_phantom(lesion(nifti(VOXELS, AFFINE, order=order, flips=flips), SEG))
    image = nrrd_file(VOXELS, AFFINE)
    assert_is_the_phantom(lesion(image, nifti(LESION, AFFINE, order=order, flips=flips)))


def test_dicom_stored_upside_down_is_shown_upright():
    affine = AFFINE[:, [1, 0, 2, 3]].copy()
    affine[:, 3] += affine[:, 0] * (VOXELS.shape[1] - 1)
    affine[:, 0] *= -1
    stored = VOXELS.transpose(0, 2, 1)[:, :, ::-1]
    assert_is_the_phantom(lesion(zipped(map(encoded, ct_series(stored, affine))), SEG))


def test_a_folder_is_read_as_a_series_and_its_strays_are_passed_over(tmp_path):
    for number, instance in enumerate(SERIES):
        (tmp_path / f"{-number}").write_bytes(encoded(instance))
    (tmp_path / "notes.txt").write_text("Exported on Monday")
    (tmp_path / "again").write_bytes(encoded(SERIES[0]))
    assert_is_the_phantom(pickle.loads(pickle.dumps(lesion(tmp_path, SEG))))


def test_a_named_slice_is_the_only_one_described():
    found = lesion(DICOM, SEG, slice=4)
    assert found.described == (4,)
    assert found.identifiers["instance_uid"] == SERIES[4].SOPInstanceUID
    with refused("empty_slice", "1 to 4"):
        lesion(DICOM, SEG, slice=6)
    with refused("slice_out_of_range", "0 to 6"):
        lesion(DICOM, SEG, slice=7)


def test_a_box_on_a_volume_needs_its_slice():
    box = Prompt(box=(25, 10, 34, 22))
    with refused("slice_required", "0 to 6"):
        lesion(DICOM, prompt=box)
    found = lesion(DICOM, prompt=box, slice=2)
    assert (found.voxels, found.volume_ml) == (9 * 12, None)
    assert found.mean_intensity == pytest.approx(VOXELS[2, 10:22, 25:34].mean())


def test_a_flat_mask_on_a_volume_needs_its_slice():
    flipped = nifti(VOXELS, AFFINE, order=(1, 0, 2), flips=(0,))
    for image in (DICOM, flipped):
        with refused("slice_required"):
            lesion(image, picture(LESION[2]))
        found = lesion(image, picture(LESION[2]), slice=2)
        assert found.mean_intensity == pytest.approx(VOXELS[2][LESION[2]].mean())


def test_a_mask_and_a_box_together_are_refused():
    with refused("ambiguous_region"):
        lesion(picture(GREY), picture(LESION[2]), prompt=Prompt(box=(1, 1, 5, 5)))


def test_without_a_mask_the_region_is_the_whole_image():
    found = lesion(DICOM)
    assert (found.whole_image, found.voxels, found.described) == (True, VOXELS.size, (3, 1, 5))
    assert found.mean_intensity == pytest.approx(VOXELS.mean())
    np.testing.assert_array_equal(shown(DICOM), VOXELS)
    np.testing.assert_array_equal(shown(DICOM, slice=5), VOXELS[5:6])


def test_tall_pixels_are_made_square_but_counted_as_stored():
    found = lesion(picture(GREY), picture(LESION[2]), spacing_mm=(1.0, 0.5))
    [section] = found.sections
    assert (found.spacing_mm, found.voxels, section.pixels.shape) == (
        0.5,
        LESION[2].sum(),
        (80, 48),
    )
    np.testing.assert_array_equal(section.mask, LESION[2].repeat(2, axis=0))
    boxed = lesion(picture(GREY), spacing_mm=(1.0, 0.5), prompt=Prompt(box=(0, 20, 5, 30)))
    assert boxed.mean_intensity == pytest.approx(GREY[10:15, :5].mean())


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "empty_file"),
        (b"<html>Log in</html>", "unknown_format"),
        (zipped([b"x"]), "not_an_image"),
    ],
)
def test_what_is_no_image_is_refused_with_its_cause(content, code):
    with refused(code):
        lesion(content)


def test_an_error_holds_no_path(tmp_path):
    (tmp_path / "cut").write_bytes(tiff(GREY)[:-900])
    for name, code in (("gone", "missing_file"), ("cut", "corrupt_file")):
        with refused(code) as caught:
            lesion(tmp_path / name)
        assert tmp_path.name not in caught.value.message


PAIRS = [
    (picture(GREY, "jpeg"), picture(LESION[2])),
    (tiff(VOXELS[2], compression="lzw"), picture(LESION[2], "bmp")),
    (nifti(VOXELS, AFFINE), nrrd_file(LESION, AFFINE)),
    (encoded(SERIES[2]), SEG),
    (DICOM, encoded(structure_set([(2, [(1, 1), (9, 1), (5, 8)])]))),
]


@settings(max_examples=300)
@given(
    st.sampled_from(PAIRS),
    st.booleans(),
    st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 255)), max_size=3),
    st.none() | st.integers(0, 3000),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(pair, in_mask, changes, length):
    files = list(pair)
    damaged = bytearray(files[in_mask])
    for place, value in changes:
        damaged[place % len(damaged)] = value
    files[in_mask] = bytes(damaged[:length])
    try:
        found = lesions(*files)
    except CasekinError:
        return
    assert all(np.isfinite(each.mean_intensity) and each.voxels for each in found)


def test_a_picture_is_read_without_loading_a_dicom_library(tmp_path):
    (tmp_path / "image").write_bytes(PAIRS[0][0])
    script = (
        "import pathlib, sys; from casekin_indexing.imaging import read;"
        "read.read_lesions(pathlib.Path('image'), None, read.Selection());"
        "sys.exit(bool({'pydicom', 'nibabel', 'tifffile'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
