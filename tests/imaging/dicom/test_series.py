import numpy as np
import pytest
from pydicom import uid

from tests.support.files import lesion, refused, shown, zipped
from tests.support.scans import (
    AFFINE,
    LESION,
    PATIENT_ID,
    SERIES,
    STUDY,
    VOXELS,
    ct_series,
    dataset,
    encoded,
    image,
    instance,
    segmentation,
)

SEG = encoded(segmentation({"Tumour": LESION}))


def series_of(*instances):
    return zipped(map(encoded, instances))


def test_a_localiser_and_a_report_beside_the_slices_are_left_out():
    scouts = ct_series(
        VOXELS[:2], AFFINE[[0, 2, 1, 3]], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]
    )
    file = series_of(*scouts, instance(uid.BasicTextSRStorage), *ct_series()[::-1])
    np.testing.assert_array_equal(shown(file), VOXELS)


def test_a_gap_moves_no_slice_and_is_reported():
    slices = ct_series()
    found = lesion(series_of(*slices[:3], *slices[4:]), SEG)
    kept = np.delete(LESION, 3, axis=0)
    assert found.mean_intensity == pytest.approx(np.delete(VOXELS, 3, axis=0)[kept].mean())
    assert found.volume_ml == pytest.approx(kept.sum() * 0.75**2 * 2.5 / 1000)
    assert {notice.code for notice in found.warnings} == {"uneven_slices", "outline_incomplete"}


@pytest.mark.parametrize("tag", ["AcquisitionNumber", "EchoNumbers", "InstanceNumber"])
def test_repeated_positions_are_volumes_to_choose_from(tag):
    early, late = ct_series(**{tag: 1}), ct_series(VOXELS + 50, **{tag: 2})
    file = series_of(*late, *early)
    with refused("frame_required") as caught:
        shown(file)
    assert caught.value.choices == ("0: 7 axial slices of 48 x 40", "1: 7 axial slices of 48 x 40")
    np.testing.assert_array_equal(shown(file, frame=0), VOXELS)
    np.testing.assert_array_equal(shown(file, frame=1), VOXELS + 50)
    drawn_on_late = encoded(segmentation({"Tumour": LESION}, late))
    assert lesion(file, drawn_on_late).mean_intensity == pytest.approx(VOXELS[LESION].mean() + 50)


def test_phases_that_cover_different_lengths_are_not_mixed():
    early, late = ct_series(AcquisitionNumber=1), ct_series(VOXELS + 50, AcquisitionNumber=2)
    np.testing.assert_array_equal(shown(series_of(*early[:5], *late[3:]), frame=0), VOXELS[:5])


def test_one_damaged_slice_spoils_the_series():
    files = [encoded(each) for each in ct_series()]
    with refused("corrupt_file"):
        lesion(zipped([*files[1:], files[0][:500]]), SEG)


def test_pixel_spacing_is_between_rows_and_then_columns():
    found = lesion(encoded(image(VOXELS[2], PixelSpacing=[1.5, 0.5])))
    assert (found.sections[0].pixels.shape, found.spacing_mm) == ((120, 48), 0.5)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, None),
        ({"PixelSpacing": [0, 0]}, None),
        ({"PixelAspectRatio": [2, 1]}, None),
        ({"ImagerPixelSpacing": [0.1, 0.1]}, 0.1),
    ],
)
def test_spacing_is_none_unless_the_header_measures_it(attributes, expected):
    assert lesion(encoded(image(VOXELS[2], **attributes))).spacing_mm == expected


def test_ultrasound_takes_its_spacing_from_its_region():
    region = dataset(
        RegionSpatialFormat=1,
        PhysicalUnitsXDirection=3,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaX=0.02,
        PhysicalDeltaY=0.02,
    )
    file = encoded(image(VOXELS[2], Modality="US", SequenceOfUltrasoundRegions=[region]))
    assert lesion(file).spacing_mm == 0.2


def test_the_headers_facts_become_metadata():
    slices = ct_series(BodyPartExamined="LIVER", SeriesDescription="Portal", PatientSex="F")
    found = lesion(series_of(*slices), SEG)
    assert found.metadata == {
        "modality": "CT",
        "body_part": "LIVER",
        "sequence": "Portal",
        "plane": "axial",
        "sex": "F",
        "age": 62,
    }
    assert found.patient == PATIENT_ID
    assert found.identifiers == {
        "study_uid": STUDY,
        "series_uid": SERIES,
        "instance_uid": slices[2].SOPInstanceUID,
        "accession": "A77",
    }


@pytest.mark.parametrize(("written", "age"), [("006M", 0.5), ("097Y", 90), ("000Y", None)])
def test_age_is_in_years_and_stops_at_ninety(written, age):
    assert lesion(encoded(image(VOXELS[2], PatientAge=written))).metadata.get("age") == age
