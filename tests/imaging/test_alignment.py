import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from tests.support.files import lesion, nifti, picture, refused
from tests.support.scans import AFFINE, LESION, VOXELS

IMAGE = nifti(VOXELS, AFFINE)


def moved(*voxels, zoom=(1, 1, 1)):
    change = np.diag([*zoom, 1.0])
    change[:3, 3] = voxels
    return AFFINE @ change


def whole_mask(found):
    mask = np.zeros_like(LESION)
    for section in found.sections:
        mask[section.number] = section.mask
    return mask


def test_a_cropped_mask_lands_where_it_was_cut_from():
    found = lesion(IMAGE, nifti(LESION[1:5, 8:25, 20:45], moved(20, 8, 1)))
    np.testing.assert_array_equal(whole_mask(found), LESION)


def test_a_finer_mask_is_sampled_at_the_images_voxels():
    fine = LESION.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    found = lesion(IMAGE, nifti(fine, moved(-0.25, -0.25, -0.25, zoom=(0.5, 0.5, 0.5))))
    np.testing.assert_array_equal(whole_mask(found), LESION)


def test_a_coarser_mask_keeps_its_volume_when_every_other_voxel_is_a_tie():
    coarse = LESION[::2, ::2, ::2]
    assert lesion(IMAGE, nifti(coarse, moved(0, 0, 0, zoom=(2, 2, 2)))).voxels == 8 * coarse.sum()


@given(st.tuples(*[st.floats(-180, 180)] * 3))
def test_a_rotated_mask_agrees_with_scipy(angles):
    block = np.zeros((20, 20, 20), np.uint8)
    block[3:15, 5:18, 2:12] = 1
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * 1.13
    affine[:3, 3] = (AFFINE @ [24, 20, 3, 1])[:3] - affine[:3, :3] @ [9.71, 9.71, 9.71]
    mapping = np.linalg.inv(affine) @ AFFINE
    expected = ndimage.affine_transform(block.T, mapping, output_shape=LESION.T.shape, order=0).T
    found = whole_mask(lesion(IMAGE, nifti(block, affine)))
    # Not exactly, as the two round a centre that is nearly on a boundary differently.
    assert (found != expected).sum() <= 0.03 * expected.sum()


def test_a_mask_outside_its_image_is_refused_with_both_extents():
    with refused("mask_outside_image", r"z 360\.0 to 375\.0.*z 110\.0 to 125\.0"):
        lesion(IMAGE, nifti(LESION, moved(0, 0, 100)))


def test_a_mask_partly_outside_is_cut_and_says_so():
    found = lesion(IMAGE, nifti(LESION, moved(0, 0, 4)))
    assert found.voxels == LESION[:3].sum()
    assert [notice.code for notice in found.warnings] == ["outline_incomplete"]


def test_another_size_without_geometry_is_refused_with_both_sizes():
    with refused("mask_size_mismatch", "40 x 48 pixels and the image 48 x 40 pixels"):
        lesion(picture(VOXELS[2].astype(np.uint8)), picture(LESION[2].T))


def test_a_mask_without_geometry_follows_the_images_own_axes():
    image = nifti(VOXELS, AFFINE, order=(2, 0, 1), flips=(2,))
    stored = nibabel.Nifti1Image.from_bytes(nifti(LESION, AFFINE, order=(2, 0, 1), flips=(2,)))
    found = lesion(image, nibabel.Nifti1Image(np.asarray(stored.dataobj), None).to_bytes())
    assert found.mean_intensity == pytest.approx(VOXELS[LESION].mean())


def test_a_mask_saved_with_an_identity_affine_is_not_misplaced():
    overlapping = np.diag([-1.5, -1.5, 2, 1])
    with refused("mask_outside_image", "identity"):
        lesion(nifti(VOXELS, overlapping), nifti(LESION, np.diag([-1.0, -1, 1, 1])))
