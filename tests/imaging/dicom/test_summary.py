from pydicom import uid

from casekin_indexing.imaging.dicom.summary import MANUFACTURER, summarise
from tests.support.files import picture, refused
from tests.support.scans import (
    LESION,
    PATIENT_ID,
    SERIES,
    STUDY,
    ct_series,
    encoded,
    instance,
    segmentation,
)

SLICES = ct_series()


def test_an_image_is_summarised_without_its_pixels():
    summary = summarise(encoded(SLICES[0])[:-1000])
    assert (summary.kind, summary.study_uid, summary.series_uid) == ("image", STUDY, SERIES)
    assert (summary.patient, summary.accession, summary.by_casekin) == (PATIENT_ID, "A77", False)
    assert summary.identifies("QUIBBLE_Z") and not summary.identifies("glioma")
    assert PATIENT_ID.lower() not in repr(summary).lower()


def test_an_outline_names_the_images_that_it_needs():
    summary = summarise(encoded(segmentation({"Tumour": LESION}, SLICES)))
    assert (summary.kind, summary.referenced_series) == ("outline", (SERIES,))
    assert set(summary.referenced_instances) == {each.SOPInstanceUID for each in SLICES[1:5]}


def test_casekins_own_report_is_known_and_has_a_reason_to_be_skipped():
    summary = summarise(encoded(instance(uid.ComprehensiveSRStorage, Manufacturer=MANUFACTURER)))
    assert (summary.kind, summary.by_casekin) == ("other", True)
    assert "Comprehensive SR" in summary.reason


def test_another_format_is_refused():
    with refused("unknown_format", "PNG"):
        summarise(picture(LESION[2]))
