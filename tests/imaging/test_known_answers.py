"""Public files from other projects' test sets, against answers found with other tools."""

import numpy as np
import pydicom
import pytest

from casekin_indexing.imaging.dicom.strip import strip
from tests.support.files import lesion, lesions, picture, refused, shown, zipped

CT = "dcmqi/ct-3slice"
HEAD = "pydicom/dicomdirtests/77654033/CT2"
LIVER = {0: 36233, 1: 35645, 2: 35220}


@pytest.fixture(scope="module")
def files(real_data):
    return real_data / "formats"


def areas(found):
    return {section.number: section.mask.sum() for section in found.sections}


def largest(found):
    return found.described[0], areas(found)[found.described[0]]


@pytest.mark.parametrize(
    ("name", "voxels", "section", "mean", "cubic_mm"),
    [("brain1", 4137, (16, 984), 825.2354, 16412.66), ("breast1", 143, (9, 82), 131.1259, 132.43)],
)
def test_pyradiomics_baselines(files, name, voxels, section, mean, cubic_mm):
    found = lesion(*(files / f"pyradiomics/{name}_{part}.nrrd" for part in ("image", "label")))
    assert (found.voxels, largest(found)) == (voxels, section)
    assert found.mean_intensity == pytest.approx(mean, abs=1e-4)
    assert 1000 * found.volume_ml == pytest.approx(cubic_mm, abs=0.01)


def test_a_real_outline_survives_jpeg(files):
    label = shown(files / "pyradiomics/brain1_label.nrrd", slice=16)[0].astype(np.uint8)
    image = files / "pyradiomics/brain1_image.nrrd"
    assert lesion(image, picture(label * 255, "jpeg"), slice=16).voxels == 984


def test_fragmented_labels(files):
    stem = f"{files}/pyradiomics/prostate_phantom_subvolume"
    found = lesions(files / f"{stem}.nrrd", files / f"{stem}-label.nrrd")
    expected = [("1", 168, 1), ("7", 170, 11), ("8", 2997, 12), ("9", 9088, 0)]
    assert [(each.name, each.voxels, each.described[0]) for each in found] == expected


@pytest.mark.parametrize(
    "mask",
    ["dcmqi/liver.dcm", "dcmqi/liver_seg.nrrd"]
    + [f"pydicom-data/liver_{form}.dcm" for form in ("deflate", "j2k", "rle", "nonbyte_aligned")],
)
def test_one_liver_in_every_encoding(files, mask):
    found = lesion(files / CT, files / mask)
    assert (found.voxels, areas(found), found.calibrated) == (107098, LIVER, True)
    assert found.mean_intensity == pytest.approx(37.33, abs=0.005)
    assert (
        found.identifiers["instance_uid"] == pydicom.dcmread(files / CT / "03.dcm").SOPInstanceUID
    )


@pytest.mark.parametrize(
    ("mask", "region", "voxels", "section"),
    [
        ("spine_seg", "2", 12439, (1, 4200)),
        ("spine_seg_label5", "5", 12439, (1, 4200)),
        ("liver_spine_seg", "2", 12439, (1, 4200)),
        ("liver_spine_gapped_seg", "5", 12439, (1, 4200)),
        ("heart_seg", "3", 41449, (0, 15494)),
    ],
)
def test_label_maps_on_a_dicom_series(files, mask, region, voxels, section):
    found = lesion(files / CT, files / f"dcmqi/{mask}.nrrd", regions=(region,))
    assert (found.voxels, largest(found)) == (voxels, section)


def test_overlapping_segments_equal_their_label_maps(files):
    found = lesions(files / CT, files / "dcmqi/partial_overlaps.dcm")
    assert [each.voxels for each in found] == [9602, 11888, 10743, 6693, 4713]
    assert [each.described[0] for each in found] == [1, 1, 2, 0, 0]
    for number, (segment, file) in enumerate(zip(found, (1, 2, 3, 1, 1), strict=True), 1):
        mask = files / f"dcmqi/partial_overlaps-{file}.nrrd"
        reference = lesion(files / CT, mask, regions=(str(number),))
        np.testing.assert_equal(
            [s.mask for s in segment.sections], [s.mask for s in reference.sections]
        )


@pytest.mark.parametrize("image", ["image", "multiframe"])
@pytest.mark.parametrize("mask", ["seg/label.seg", "nrrd/label.nrrd"])
def test_frames_of_an_odd_size(files, image, mask):
    folder = files / "dcmqi/23x38x3"
    assert areas(lesion(folder / image, folder / mask)) == {0: 4, 1: 314, 2: 4}


@pytest.mark.parametrize(
    ("image", "mask", "expected"),
    [
        (HEAD, "ct_binary", [{1: 127, 2: 256, 3: 255}]),
        (HEAD, "ct_binary_fractional", [{1: 127, 2: 256, 3: 255}]),
        (HEAD, "ct_binary_overlap", [dict.fromkeys(range(4), 16), dict.fromkeys(range(4), 4)]),
        ("highdicom/ct_image.dcm", "ct_binary_single_frame", [{0: 1832}]),
        ("pydicom/dicomdirtests/77654033/CR1/6154", "cr_binary", [{0: 151}]),
    ],
)
def test_highdicom_segmentations(files, image, mask, expected):
    path = files / f"highdicom/seg_image_{mask}.dcm"
    for source in (path, strip(path)):
        assert list(map(areas, lesions(files / image, source))) == expected


def test_structure_sets(files):
    folder = files / "rt-utils/mock_data"
    series = zipped([path.read_bytes() for path in folder.glob("ct_*")])
    assert areas(lesion(series, folder / "rt.dcm")) == {0: 1443}
    for name in ("non_existent_reference_rt.dcm", "invalid_reference_rt.dcm"):
        found = lesions(series, folder / name)
        expected = [(3010, 1966), (1415, 2282), (2747, 1772), (2419, 4535)]
        assert [tuple(areas(each).values()) for each in found] == expected
        assert [each.described[0] for each in found] == [0, 1, 0, 1]
    for orphan in ("pydicom/rtstruct.dcm", "dcmqi/sr-example/seg.dcm"):
        with refused("outline_of_other_images"):
            lesions(series, files / orphan)


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("pydicom/MR_small*", 7),
        ("pydicom-data/emri_small*", 4),
        ("pydicom-data/color-p?.dcm", 2),
        ("pydicom/SC_[ry][gb][br]_[jf]*", 2),
        ("*/[Cc][Tt]_[si]m*.dcm", 2),
    ],
)
def test_encodings_of_one_image_are_equal(files, pattern, count):
    first, *others = map(shown, files.glob(pattern))
    assert len(others) == count - 1
    for other in others:
        np.testing.assert_array_equal(other, first)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("pydicom/CT_small.dcm", 128 - 1024, 2191 - 1024),
        ("pydicom/MR_small.dcm", 127, 2145),
        ("pydicom-data/JLSL_16_15_1_1F.dcm", -16384, 16383),
        ("nibabel/dicom/decimal_rescale.dcm", -4096, -4096),
    ],
)
def test_ranges_of_values(files, name, low, high):
    pixels = shown(files / name)
    assert (pixels.min(), pixels.max()) == (low, high)


def test_a_signed_header_over_an_unsigned_stream(files):
    path = files / "pydicom/J2K_pixelrep_mismatch.dcm"
    stored = pydicom.dcmread(path).pixel_array
    assert (stored.min(), stored.max()) == (-2000, 1896)
    np.testing.assert_array_equal(shown(path)[0], np.where(stored == -2000, np.nan, stored))


def test_an_enhanced_cts_intercept_is_found(files):
    path = files / "pydicom-data/eCT_Supplemental.dcm"
    assert lesion(path).mean_intensity == pytest.approx(
        pydicom.dcmread(path).pixel_array.mean() - 1024
    )


@pytest.mark.parametrize(
    "name", ["highdicom/dx_image.dcm", "pydicom/dicomdirtests/77654033/CR2/6247"]
)
def test_radiographs_are_inverted_once(files, name):
    stored = pydicom.dcmread(files / name).pixel_array
    assert np.corrcoef(stored.ravel(), shown(files / name).ravel())[0, 1] == pytest.approx(-1)


@pytest.mark.parametrize(
    ("name", "shape", "spacing"),
    [
        ("pydicom/JPGExtended.dcm", (1024, 256), 2.26),
        ("pydicom-data/RG1_J2KI.dcm", (1955, 1841), None),
        ("rt-utils/one_slice_data/0.dcm", (70, 100), 2.5),
        ("nibabel/standard.nii.gz", (14, 4), 1),
    ],
)
def test_sizes_and_spacings(files, name, shape, spacing):
    found = lesion(files / name)
    assert (found.sections[0].pixels.shape, found.spacing_mm) == (shape, spacing)


def test_a_headerless_file_is_read_once_its_stray_byte_is_gone(files):
    headerless = (files / "pydicom/no_meta.dcm").read_bytes()[1:]
    np.testing.assert_array_equal(shown(headerless), shown(files / "pydicom/CT_small.dcm"))


@pytest.mark.parametrize(
    ("folder", "volumes"), [("98892001/CT2N", 2), ("98892003/MR2", 7), ("98892003/MR700", 7)]
)
def test_localisers_and_projections_are_not_volumes(files, folder, volumes):
    with refused("frame_required", f"{volumes} volumes"):
        shown(files / "pydicom/dicomdirtests" / folder)
    assert len(shown(files / "pydicom/dicomdirtests" / folder, frame=volumes - 1)) == 1
