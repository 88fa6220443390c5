import gzip
import io

import nibabel
import nrrd
import numpy as np
import pytest

from tests.support.files import lesion, lesions, nifti, nrrd_file, refused, shown
from tests.support.scans import AFFINE, LESION, VOXELS

IMAGE = nifti(VOXELS, AFFINE)
RAS = np.diag([-1, -1, 1, 1]) @ AFFINE


def plain_nrrd(data, **header):
    out = io.BytesIO()
    nrrd.write(out, data, header)
    return out.getvalue()


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
def test_every_nrrd_encoding_gives_the_same_voxels(encoding):
    np.testing.assert_array_equal(shown(nrrd_file(VOXELS, AFFINE, encoding=encoding)), VOXELS)


@pytest.mark.parametrize("field", ["data file", "datafile"])
def test_an_nrrd_that_names_another_file_is_refused(field, tmp_path):
    (tmp_path / "other").write_bytes(bytes(4))
    header = "NRRD0004\ntype: uint8\ndimension: 2\nsizes: 2 2\nencoding: raw\n"
    header += f"{field}: {tmp_path}/other\n"
    with refused("detached_data"):
        shown(header.encode())


def test_a_flat_nrrd_has_its_spacing_or_none():
    assert lesion(plain_nrrd(VOXELS[2].T, spacings=[0.5, 0.5])).spacing_mm == 0.5
    assert lesion(plain_nrrd(VOXELS[2].T)).spacing_mm is None
    np.testing.assert_array_equal(shown(plain_nrrd(VOXELS[2].T))[0], VOXELS[2])


def test_colours_in_an_nrrd_are_not_frames():
    grey = VOXELS[2].astype(np.uint8)
    file = plain_nrrd(np.array([grey.T] * 3), kinds=["RGB-color", "domain", "domain"])
    np.testing.assert_array_equal(shown(file), [grey])


def test_slicers_layers_give_named_regions_that_may_overlap():
    first = LESION.astype(np.uint8)
    first[6, :3, :3] = 2
    header = {
        "kinds": ["list", "domain", "domain", "domain"],
        "Segment0_Name": "Tumour",
        "Segment0_Layer": "0",
        "Segment0_LabelValue": "1",
        "Segment1_Name": "Node",
        "Segment1_Layer": "0",
        "Segment1_LabelValue": "2",
        "Segment2_Name": "Margin",
        "Segment2_Layer": "1",
        "Segment2_LabelValue": "1",
        "Segment3_Name": "Unused",
        "Segment3_Layer": "1",
        "Segment3_LabelValue": "2",
    }
    mask = nrrd_file(np.array([first, np.roll(LESION, 2, axis=1)]), AFFINE, **header)
    found = {each.name: each.voxels for each in lesions(IMAGE, mask)}
    assert found == {"Tumour": LESION.sum(), "Node": 9, "Margin": LESION.sum()}
    assert lesion(IMAGE, mask, regions=("node",)).described == (6,)
    with refused("empty_mask", "Unused"):
        lesion(IMAGE, mask, regions=("Unused",))


@pytest.mark.parametrize("write", [nifti, nrrd_file])
def test_four_dimensions_need_a_frame(write):
    file = write(np.array([VOXELS, VOXELS + 5]), AFFINE)
    with refused("frame_required") as caught:
        shown(file)
    assert caught.value.choices == ("0", "1")
    np.testing.assert_array_equal(shown(file, frame=1), VOXELS + 5)
    with refused("frame_out_of_range"):
        shown(file, frame=2)


def test_scaled_nifti_values_and_labels_are_restored():
    image = nibabel.Nifti1Image(VOXELS.T / 3, RAS, dtype=np.int16)
    labels = nibabel.Nifti1Image(np.where(LESION, 3.0, VOXELS == -1000).T, RAS, dtype=np.int16)
    air, tumour = lesions(image.to_bytes(), labels.to_bytes())
    assert (air.name, tumour.name) == ("1", "3")
    assert tumour.mean_intensity == pytest.approx(VOXELS[LESION].mean() / 3, abs=0.01)


def test_nifti_in_metres_is_reported_in_millimetres():
    image = nibabel.Nifti1Image(VOXELS.T, np.diag([0.001, 0.001, 0.001, 1]) @ RAS)
    image.header.set_xyzt_units("meter")
    found = lesion(image.to_bytes(), nifti(LESION, AFFINE))
    assert (found.spacing_mm, found.voxels) == (0.75, LESION.sum())


@pytest.mark.parametrize("depth", [0.5, 0.75])
def test_thin_and_cubic_voxels_are_sliced_as_they_were_scanned(depth):
    affine = np.diag([0.75, 0.75, depth, 1])
    np.testing.assert_array_equal(shown(nifti(VOXELS, affine, order=(2, 1, 0))), VOXELS)


def test_a_ct_is_known_by_its_air_and_loses_its_padding():
    ct = VOXELS.copy()
    ct[:, -3:] = -3024
    found = lesion(nifti(ct, AFFINE))
    assert found.calibrated
    assert found.mean_intensity == pytest.approx(ct[:, :-3].mean())
    phase = np.random.default_rng(0).integers(-4096, 4096, VOXELS.shape, np.int16)
    for other in (phase, VOXELS + 1000):
        assert not lesion(nifti(other, AFFINE)).calibrated


def test_an_nrrds_own_units_settle_whether_it_is_a_ct():
    assert lesion(nrrd_file(VOXELS + 1000, AFFINE, **{"sample units": "HU"})).calibrated
    assert not lesion(nrrd_file(VOXELS, AFFINE, **{"sample units": "counts"})).calibrated


@pytest.mark.parametrize("file", [IMAGE, gzip.compress(IMAGE), nrrd_file(VOXELS, AFFINE)], ids=len)
def test_a_volume_cut_short_is_refused_even_past_the_lesion(file):
    with refused("corrupt_file"):
        lesion(file[:-20], nifti(LESION, AFFINE))


def test_a_gzip_of_something_else_is_refused():
    with refused("unknown_format", "gzipped"):
        shown(gzip.compress(bytes(1000)))
