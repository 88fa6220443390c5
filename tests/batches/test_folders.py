import io

import pytest

from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.plan import plan_batch
from tests.support.files import refused, zipped


def plan(*names, **contents):
    return plan_batch(
        Archive(io.BytesIO(zipped(dict.fromkeys(names, "x") | contents))), BatchOptions()
    )


@pytest.mark.parametrize("wrapper", ["", "Export/2020/"])
@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}/x.png", "{}/x_mask.png"),
        ("{}/X.JPG", "{}/x-seg.png"),
        ("{}/images/x.jpg", "{}/masks/x.png"),
        ("images/{}/x.png", "masks/{}/x_mask.png"),
        ("{}/x_image.nii.gz", "{}/x_label.seg.nrrd"),
        ("{}/imagesTr/x_0000.nii.gz", "{}/labelsTr/x.nii.gz"),
        ("{}/x.dcm", "{}/x_mask.png"),
    ],
)
def test_masks_are_paired_by_name_and_folders_are_labels(wrapper, image, mask):
    pairs = {label: (wrapper + image.format(label), wrapper + mask.format(label)) for label in "ab"}
    planned = plan(*pairs["a"], *pairs["b"])
    assert {item.label: (item.image[0].name, item.mask[0].name) for item in planned.items} == pairs
    assert not (planned.rejected or planned.loose_dicom)


def test_a_folder_under_a_label_is_a_patient_and_a_split_is_not_a_label():
    planned = plan("train/glioma/007/1.png", "test/cyst/unknown/1.png")
    assert [(item.label, item.patient, item.metadata) for item in planned.items] == [
        ("cyst", None, {"split": "test"}),
        ("glioma", "007", {"split": "train"}),
    ]


def test_a_folder_called_after_a_patient_is_not_a_label():
    planned = plan("patient01/image.nii", "patient01/mask.nii", "sub-02/t1.nii")
    assert [(i.label, i.patient) for i in planned.items] == [(None, "patient01"), (None, "sub-02")]


def test_numbered_masks_give_an_item_each():
    planned = plan("scan (1).png", "scan (1)_mask.png", "scan (1)_mask_1.png")
    assert (
        len({item.name for item in planned.items})
        == len({item.mask for item in planned.items})
        == 2
    )


def test_a_file_without_its_partner_is_not_taken_for_a_whole_image():
    planned = plan("a/1.png", "a/1_mask.png", "a/2.png", "a/3_mask.png")
    assert [(omission.item, omission.code) for omission in planned.rejected] == [
        ("a/2.png", "missing_mask"),
        ("a/3_mask.png", "missing_image"),
    ]


@pytest.mark.parametrize("mask", ["{}/ct_mask.nrrd", "{}/ct/mask.nrrd"])
def test_a_folder_of_slices_is_paired_with_a_mask_in_another_format(mask):
    names = [name.format(label) for label in "ab" for name in ("{}/ct/1.dcm", "{}/ct/2.dcm", mask)]
    assert [(item.label, len(item.image)) for item in plan(*names).items] == [("a", 2), ("b", 2)]


def test_dicom_takes_a_label_from_its_folder_unless_an_export_named_that():
    planned = plan("glioma/1.dcm", "glioma/seg.dcm", "DOE^JO/1.dcm", "PAT00017/1.dcm", "DICOMDIR")
    assert [loose.label for loose in planned.loose_dicom] == [None, None, "glioma", "glioma"]
    assert [omission.item for omission in planned.skipped] == ["DICOMDIR"]


def test_files_without_extensions_are_known_by_content():
    planned = plan("notes", "scores.csv", scan=b"\x89PNG\r\n", IM1=bytes(128) + b"DICM")
    assert [item.name for item in planned.items] == ["scan"]
    assert (len(planned.loose_dicom), len(planned.skipped)) == (1, 2)


def test_a_batch_of_no_images_is_refused():
    with refused("empty_batch"):
        plan("notes.txt")
